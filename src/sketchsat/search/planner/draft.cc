#include "sketchsat/search/planner/draft.h"

#include <memory>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/extract/extract.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/rewrite/explanation.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/sketches/cost.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

egraph::Rule BindToRoot(const TermRule& rule, TermGraph& graph) {
  std::vector<egraph::Operator> ops(kOpCount);
  std::iota(ops.begin(), ops.end(), 0);
  const auto seen = std::make_shared<absl::flat_hash_set<TermId>>();
  const auto apply = [&rule, &graph, seen](egraph::EGraph& egraph, const egraph::Match& match) {
    if (egraph.Find(match.eclass) != graph.root()) return;
    const TermId id = graph.TermOf(egraph.node(match.node));
    if (!seen->insert(id).second) return;
    const Term term = graph.Read(id);
    Fresh fresh(term);
    for (const Term& equal : rule.rewrite(term, fresh))
      graph.Merge(match.eclass, id, graph.pool().FromTerm(equal), rule.name);
  };
  return egraph::Rule::ForEachNode(rule.name, std::move(ops), apply);
}

}  // namespace

egraph::RunReport Draft::Saturate(TermGraph& graph, std::span<const TermRule> rules,
                                  const egraph::RunOptions& options) const {
  std::vector<egraph::Rule> bound;
  bound.reserve(rules.size());
  for (const TermRule& rule : rules) {
    bound.push_back(rule.ops.empty() ? BindToRoot(rule, graph) : Bind(rule, graph));
  }
  return egraph::Run(graph.egraph(), bound, context_->budget, options);
}

bool Draft::Reach(const Sketch& guide, std::span<const TermRule> rules, const TermCost& cost) {
  if (context_->stopped()) return false;
  TermGraph graph(term_,
                  {.pool = &context_->pool, .cost = cost, .explain = context_->options.explain});
  // Extraction costs little more than the test for satisfaction, which it then saves. The term
  // that the graph begins with is not tested: there is a move to make.
  Term next;
  bool has_moved = false;
  egraph::RunOptions options = context_->RunOptions();
  options.goal = [&](const egraph::EGraph& /*graph*/) {
    if (!std::exchange(has_moved, true)) return false;
    next = Extract(graph, guide, cost ? cost : SizeCost(), {.budget = &context_->budget});
    return next != nullptr;
  };
  context_->Record(Saturate(graph, rules, options));
  if (!context_->options.guides) context_->Inspect(graph);
  if (!next) return false;
  Take(graph, std::move(next));
  if (context_->options.guides) guided_.push_back(term_);
  return true;
}

bool Draft::Apply(const TermRule& rule) {
  if (context_->stopped()) return false;
  TermGraph graph(term_, {.pool = &context_->pool, .explain = context_->options.explain});
  const egraph::EGraph& egraph = graph.egraph();
  const size_t first_new = egraph.id_bound();
  bool has_moved = false;
  egraph::RunOptions options = context_->RunOptions();
  options.goal = [&](const egraph::EGraph& /*graph*/) { return std::exchange(has_moved, true); };
  const egraph::RunReport run = Saturate(graph, {&rule, 1}, options);
  context_->Record(run);
  if (run.applications == 0 || context_->stopped()) return false;
  const auto newest = [&](const egraph::IndexedNode& node, std::span<const double> children) {
    constexpr double kOutdated = 1e9;
    const bool outdated = node.id < first_new && egraph.Nodes(node.eclass).size() > 1;
    return egraph::TermSize(node, children) + (outdated ? kOutdated : 0);
  };
  const std::optional<egraph::Extraction> found = egraph::Extract(egraph, graph.root(), newest);
  if (found) Take(graph, graph.Read(found->term));
  return found.has_value();
}

bool Draft::Normalize(std::string name, std::function<Term(const Term&)> form) {
  const auto rewrite = [form = std::move(form)](const Term& term, Fresh& /*fresh*/) {
    return std::vector<Term>{form(term)};
  };
  return Apply({.name = std::move(name), .ops = {}, .rewrite = rewrite});
}

void Draft::SimplifyIndices() {
  Normalize("simplifyIndices",
            [&](const Term& term) { return sketchsat::SimplifyIndices(term, conditions_); });
}

void Draft::Take(const TermGraph& graph, Term next) {
  if (context_->options.explain) {
    const std::vector<RewriteStep> whole = {{.rule = "rewrite", .result = next}};
    for (RewriteStep& step : Explain(graph, term_, next).value_or(whole)) {
      derivation_.push_back(std::move(step));
    }
  }
  term_ = std::move(next);
}

std::vector<std::string> Draft::Guides() const {
  std::vector<std::string> guides;
  guides.reserve(guided_.size());
  for (const Term& term : guided_) guides.push_back(NestText(term));
  return guides;
}

}  // namespace sketchsat::planner
