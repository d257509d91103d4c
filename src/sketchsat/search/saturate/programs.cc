#include "sketchsat/search/saturate/programs.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/extract/extract.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/sharing.h"

namespace sketchsat {
namespace {

// The search ends after this many programs, or this many nodes in all of them.
constexpr size_t kMostPrograms = 128;
constexpr int64_t kMostProgramNodes = 200'000;
// A rule that feeds itself can nest loops without end, and proofs about their indices grow slow.
constexpr int kMostAddedLoops = 6;

int LoopDepth(const Term& term) {
  int depth = 0;
  for (const Term& arg : term->args) {
    depth = std::max(depth, LoopDepth(arg) + (IsLoop(term->op) && arg->op == Op::kLambda ? 1 : 0));
  }
  return depth;
}

// Tries the rewrites in combination, always going on from the cheapest program so far.
class ProgramFinder {
 public:
  ProgramFinder(StageContext& context, const Rewrites& rewrites,
                absl::FunctionRef<bool(const Node&)> stored)
      : context_(context),
        graph_(context.graph),
        pool_(graph_.pool()),
        rewrites_(rewrites),
        stored_(stored) {
    for (const Term& spelling : rewrites.spellings) {
      most_loops_ = std::max(most_loops_, LoopDepth(spelling) + kMostAddedLoops);
    }
    graph_.egraph().Rebuild();
    for (const TermId result : rewrites.results) results_[graph_.ClassOf(result)].push_back(result);
  }

  std::vector<Program> Find() && {
    // What needs a rebuilt e-graph comes first.
    const std::vector<TermId> extracted = Extracted();
    for (const Term& spelling : rewrites_.spellings) seen_.insert(pool_.FromTerm(spelling));
    for (const Term& spelling : rewrites_.spellings) {
      Offer(WithAllRewrites(pool_.FromTerm(spelling)));
    }
    for (const Term& spelling : rewrites_.spellings) OfferNeighbours(pool_.FromTerm(spelling));
    for (const TermId term : extracted) Offer(term);
    while (!frontier_.empty() && !is_cut_) {
      OfferNeighbours(frontier_.extract(frontier_.begin()).mapped());
    }
    if (is_cut_) {
      context_.NoteCap(absl::StrCat("the rules lead to many programs; only ", offered_,
                                    " of them were compared"),
                       true);
    }
    std::vector<Program> programs;
    for (auto& [cost, program] : programs_) programs.push_back(std::move(program));
    return programs;
  }

 private:
  std::optional<egraph::Extraction> Extract(const egraph::Sketch& sketch) const {
    const auto cost = [&](const egraph::IndexedNode& node, std::span<const double> arguments) {
      return context_.cost(graph_.head(node), arguments);
    };
    return egraph::Extract(graph_.egraph(), graph_.root(), cost, sketch, &context_.search.budget);
  }

  // The cheapest term, for the rules on scalars; and a term through each result that only other
  // rules, such as the library's, lead to.
  std::vector<TermId> Extracted() {
    std::vector<TermId> terms;
    const std::optional<egraph::Extraction> cheapest = Extract({});
    const auto costs_more = [&](const Term& x) {
      return CostOf(x, context_.cost) > cheapest->cost;
    };
    if (cheapest && std::ranges::all_of(rewrites_.spellings, costs_more)) {
      terms.push_back(graph_.TermOf(cheapest->term));
    }
    absl::flat_hash_set<TermId> near;
    for (const Term& spelling : rewrites_.spellings) AddSubterms(pool_.FromTerm(spelling), near);
    absl::flat_hash_set<egraph::ClassId> near_classes;
    for (const TermId term : near) near_classes.insert(graph_.ClassOf(term));
    for (const TermId result : rewrites_.results) {
      if (near_classes.contains(graph_.ClassOf(result)) || terms.size() > kMostPrograms) continue;
      const HeadId head = pool_.head_of(result);
      std::vector<egraph::ClassId> children(pool_.arity(result));
      for (size_t i = 0; i < children.size(); ++i)
        children[i] = graph_.ClassOf(pool_.child(result, i));
      egraph::Sketch through;
      through.Contains(through.Node(OperatorOf(pool_.op(head)), [&](const egraph::Node& node) {
        return node.payload() == head && std::ranges::equal(node, children);
      }));
      if (const auto found = Extract(through)) terms.push_back(graph_.TermOf(found->term));
    }
    return terms;
  }

  void AddSubterms(TermId term, absl::flat_hash_set<TermId>& subterms,
                   std::vector<TermId>* in_order = nullptr) const {
    if (!subterms.insert(term).second) return;
    if (in_order != nullptr) in_order->push_back(term);
    for (size_t i = 0; i < pool_.arity(term); ++i)
      AddSubterms(pool_.child(term, i), subterms, in_order);
  }

  std::span<const TermId> ResultsFor(TermId term) const {
    const auto found = results_.find(graph_.ClassOf(term));
    return found == results_.end() ? std::span<const TermId>() : found->second;
  }

  // `term` with its outermost subterms replaced for which `replace` gives one.
  TermId Replaced(TermId term, absl::FunctionRef<TermId(TermId)> replace) {
    if (const TermId other = replace(term); other != kNoTerm) return other;
    std::vector<TermId> children(pool_.arity(term));
    for (size_t i = 0; i < children.size(); ++i)
      children[i] = Replaced(pool_.child(term, i), replace);
    return pool_.Make(pool_.head_of(term), children);
  }

  TermId WithAllRewrites(TermId term) {
    return Replaced(term,
                    [&](TermId x) { return ResultsFor(x).empty() ? kNoTerm : ResultsFor(x)[0]; });
  }

  // Offers the terms that differ from this one by one rewrite.
  void OfferNeighbours(TermId term) {
    absl::flat_hash_set<TermId> distinct;
    std::vector<TermId> subterms;
    AddSubterms(term, distinct, &subterms);
    for (const TermId old : subterms) {
      for (const TermId result : ResultsFor(old)) {
        if (is_cut_) return;
        Offer(Replaced(term, [&](TermId x) { return x == old ? result : kNoTerm; }));
      }
    }
  }

  void Offer(TermId term) {
    if (!seen_.insert(term).second) return;
    is_cut_ |= offered_ == kMostPrograms || nodes_ > kMostProgramNodes;
    if (is_cut_) return;
    ++offered_;
    const Term spelled = graph_.Read(term);
    if (LoopDepth(spelled) > most_loops_) {
      context_.NoteCap(absl::StrCat("programs with loops more than ", most_loops_,
                                    " deep, to which the rules lead, were left out"));
      return;
    }
    graph_.Merge(graph_.Add(term), term, pool_.FromTerm(spelled), "beta");
    nodes_ += spelled->nodes;
    Program program = context_.from.program;
    absl::StatusOr<std::vector<Condition>> conditions = context_.ConditionsOf(spelled, program);
    if (!conditions.ok()) return;
    program.conditions = *std::move(conditions);
    const Term indexed = ToUnfusedIndexForm(LabelLoops(spelled, context_.search.loops));
    program.body = loops::ReadComputedArrays(indexed);
    program.body = WithSharedArrays(context_, program, stored_);
    const double cost = CostOf(FuseArrays(program.body), context_.cost);
    frontier_.emplace(cost, term);
    if (!distinct_.insert(pool_.FromTerm(program.body)).second) return;
    const bool shares = program.body->nodes != indexed->nodes;
    context_.Join(spelled, program.body,
                  {{shares ? "shareArrays" : "toIndexForm", true, program.body}});
    programs_.emplace(cost, std::move(program));
  }

  StageContext& context_;
  TermGraph& graph_;
  TermPool& pool_;
  const Rewrites& rewrites_;
  absl::FunctionRef<bool(const Node&)> stored_;
  absl::flat_hash_map<egraph::ClassId, std::vector<TermId>> results_;

  absl::flat_hash_set<TermId> seen_;
  absl::flat_hash_set<TermId> distinct_;    // the bodies of the programs
  std::multimap<double, TermId> frontier_;  // the terms whose neighbours have not been offered
  std::multimap<double, Program> programs_;
  int most_loops_ = 0;  // around one another
  size_t offered_ = 0;
  int64_t nodes_ = 0;
  bool is_cut_ = false;
};

}  // namespace

Term WithSharedArrays(StageContext& context, const Program& program,
                      absl::FunctionRef<bool(const Node&)> stored) {
  Term shared = loops::ShareArrays(program.body, stored);
  if (shared == program.body) return shared;
  const absl::StatusOr<std::vector<Condition>> needs = context.ConditionsOf(shared, program);
  if (!needs.ok() || needs->size() > program.conditions.size()) return program.body;
  shared = ToUnfusedIndexForm(shared);
  VerifyStep(shared, "shareArrays");
  return shared;
}

std::vector<Program> RewrittenPrograms(StageContext& context, const Rewrites& rewrites,
                                       absl::FunctionRef<bool(const Node&)> stored) {
  return ProgramFinder(context, rewrites, stored).Find();
}

}  // namespace sketchsat
