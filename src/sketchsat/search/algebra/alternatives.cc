// The programs that the user's rules offer to a loop sketch.

#include <algorithm>
#include <utility>

#include "sketchsat/extract/extract.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/sharing.h"
#include "sketchsat/search/algebra/rule_choice.h"
#include "sketchsat/search/algebra/steps.h"
#include "sketchsat/sketches/cost.h"

namespace sketchsat {
namespace {

// The bounds of each round.
constexpr size_t kNodes = 1'000;
constexpr size_t kIterations = 8;
// Many rewrites lead to the same program, so this many are looked at for each that is wanted.
constexpr size_t kTriesForEach = 4;

// The cheapest term of the root that goes through the outermost node of `term`.
Term CheapestThrough(const TermGraph& graph, TermId term, const TermCost& cost,
                     egraph::Budget& budget) {
  const TermPool& pool = graph.pool();
  const HeadId head = pool.head_of(term);
  std::vector<egraph::ClassId> children(pool.arity(term));
  for (size_t i = 0; i < children.size(); ++i) children[i] = graph.ClassOf(pool.child(term, i));
  egraph::Sketch through;
  through.Contains(
      through.Node(static_cast<egraph::Operator>(pool.op(head)), [&](const egraph::Node& node) {
        return node.payload() == head && std::ranges::equal(node, children);
      }));
  const auto node_cost = [&](const egraph::IndexedNode& node, std::span<const double> arguments) {
    return cost(graph.head(node), arguments);
  };
  const std::optional<egraph::Extraction> found =
      egraph::Extract(graph.egraph(), graph.root(), node_cost, through, &budget);
  return found ? graph.Read(found->term) : nullptr;
}

// What the rules have rewritten terms to, oldest first.
std::vector<TermId> ResultsOf(std::span<const RuleInstance> rules, const TermGraph& graph) {
  std::vector<TermId> results;
  for (const TermGraph::Equation& equation : graph.equations()) {
    const auto made_it = [&](const RuleInstance& rule) { return NameOf(rule) == equation.rule; };
    if (std::ranges::any_of(rules, made_it)) results.push_back(equation.to);
  }
  return results;
}

// The terms to go through. The library joins in only if the user's rules match nothing without it.
std::vector<TermId> Grow(Saturation& saturation, const TermGraph& graph, const Term& body,
                         std::span<const RuleInstance> rules, const RuleBook& book) {
  saturation.Add(rules);
  if (Any(body, IsShared)) saturation.Add(InlineSharedRule());
  const auto is_stuck = [&] {
    return saturation.RunFor(kNodes, kIterations) && ResultsOf(rules, graph).empty();
  };
  bool stuck = is_stuck();
  if (stuck && HasNamedLet(body)) {
    saturation.Add(book.Library("inlineLet"));
    stuck = is_stuck();
  }
  if (stuck) {
    saturation.Add(book.Library("algebra"));
    is_stuck();
  }
  return ResultsOf(rules, graph);
}

// A rule's right side holds each variable wherever it is used, also inside loops. This computes
// such values once, where that is cheaper.
void ShareInvariants(Rewritten& alternative, const TermCost& cost, egraph::Budget& budget,
                     bool explain) {
  Term& body = alternative.program.body;
  // Of equals, a row of lets is best: a sketch's stores stand in a row too.
  const auto flat = [&](const Head& head, std::span<const double> arguments) {
    return cost(head, arguments) + (head.op == Op::kLet ? 1e-6 * arguments[0] : 0);
  };
  TermGraph graph(body, {.cost = flat, .explain = explain});
  Saturation saturation(graph, {}, budget, {});
  saturation.Add(ShareInvariantRule());
  saturation.RunFor(kNodes, kIterations);
  Term shared = graph.Read(graph.representative(graph.root()));
  for (RewriteStep& step : Explain(graph, body, shared).value_or(std::vector<RewriteStep>())) {
    alternative.steps.push_back(std::move(step));
  }
  body = std::move(shared);
}

}  // namespace

Alternatives FindAlternatives(const Program& program, const Stage& stage, const RuleBook& book,
                              egraph::Budget& budget, const AlgebraOptions& options, size_t most) {
  TermGraph graph(program.body, {.explain = true});
  egraph::RunOptions run = options.run;
  run.goal = nullptr;
  Saturation saturation(graph, BoundsFor(stage, graph), budget, run);
  std::vector<TermId> results = Grow(saturation, graph, program.body,
                                     ChooseSizes(book.UserRules(), SplitSizes(stage.sketch)), book);
  results.resize(std::min(results.size(), kTriesForEach * most));

  Alternatives alternatives = {.programs = {}, .report = saturation.report()};
  const TermCost cost = CostFor(stage, options);
  absl::flat_hash_set<TermId> seen = {graph.pool().FromTerm(program.body)};
  for (const TermId result : results) {
    const Term body = CheapestThrough(graph, result, cost, budget);
    if (!body || !seen.insert(graph.pool().FromTerm(body)).second) continue;
    absl::StatusOr<Rewritten> finished = Finish(program, body, graph, options);
    if (!finished.ok()) continue;
    ShareInvariants(*finished, cost, budget, options.explain);
    alternatives.programs.push_back(*std::move(finished));
  }
  std::ranges::stable_sort(alternatives.programs, {}, [&](const Rewritten& alternative) {
    return CostOf(alternative.program.body, cost);
  });
  alternatives.programs.resize(std::min(alternatives.programs.size(), most));
  return alternatives;
}

}  // namespace sketchsat
