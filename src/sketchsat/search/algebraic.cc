#include "sketchsat/search/algebraic.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/extract/extract.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rules/saturation.h"
#include "sketchsat/rules/sharing.h"
#include "sketchsat/search/algebraic_rules.h"
#include "sketchsat/sketches/cost.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {
namespace {

using egraph::StopReason;

// How far a set of rules may grow the graph before more rules join it, or a search for something
// better than what was found gives up.
constexpr size_t kFirstRoundNodes = 2'000;
constexpr size_t kRoundNodes = 20'000;
constexpr size_t kImprovingNodes = 3'000;
constexpr size_t kImprovingIterations = 8;
constexpr size_t kAlternativeNodes = 2'000;
constexpr size_t kAlternativeIterations = 8;
// The graph in which the closest result is still worth a few more passes, whatever the limits.
constexpr size_t kDiagnosedNodes = 200'000;

TermCost CostFor(const Stage& stage, const AlgebraOptions& options) {
  return options.cost && stage.cost != "size" ? options.cost
                                              : NamedCost(stage.cost, options.params);
}

absl::StatusOr<std::vector<RuleInstance>> NamedRules(const Stage& stage, const RuleBook& book) {
  const std::vector<Size> sizes = SplitSizes(stage.sketch);
  std::vector<RuleInstance> rules;
  for (const RuleUse& use : stage.rules) {
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<RuleInstance> found,
                               book.Find(use.name, use.sizes, use.place));
    const std::vector<RuleInstance> sized = ChooseSizes(found, sizes);
    if (sized.empty()) {
      return ErrorAt(use.place,
                     absl::StrCat("'", use.name, "' needs a size, and the sketch shows none"),
                     absl::StrCat("give it one, as in ", use.name, "(32)"));
    }
    rules.insert(rules.end(), sized.begin(), sized.end());
  }
  return rules;
}

// Without `using`, bounds keep rules that can always be applied again from doing so for ever.
Bounds BoundsFor(const Stage& stage, const TermGraph& graph) {
  if (!stage.rules.empty()) return {stage.max_size, stage.max_rank};
  const TermId program = graph.representative(graph.root());
  const int64_t splits = std::ssize(SplitSizes(stage.sketch));
  return {stage.max_size.value_or(4 * int64_t{graph.pool().size(program)} + 200),
          stage.max_rank.value_or(graph.pool().rank(program) + 2 + 2 * splits)};
}

// The rules that make a program's loops fewer. They saturate quickly, even on a long pipeline.
std::vector<RuleInstance> Simplifying(const RuleBook& book) {
  std::vector<RuleInstance> rules;
  for (const char* name : {"fusion", "cancellation", "pairs"}) {
    std::ranges::move(book.Library(name), std::back_inserter(rules));
  }
  for (const char* name : {"zipMapLeft", "zipMapRight", "zipSlides"}) {
    rules.push_back(book.Library(name).at(0));
  }
  return rules;
}

// Brings rules in by rounds, so that those which grow the graph most cost nothing unless they are
// needed. Returns a part of the sketch that none of them can reach, if it sees one.
Sketch RunChosenRules(Saturation& saturation, const Term& body, const Stage& stage,
                      const RuleBook& book) {
  // A sketch that holds already needs no library.
  if (!saturation.Run()) return nullptr;
  std::vector<RuleInstance> all = ChooseSizes(book.UserRules(), SplitSizes(stage.sketch));
  std::ranges::move(RulesCalledFor(stage.sketch, book), std::back_inserter(all));
  saturation.Add(all);
  saturation.Add(Simplifying(book));
  if (Any(body, IsShared)) saturation.Add(InlineSharedRule());
  if (!saturation.RunFor(kFirstRoundNodes)) return nullptr;
  if (Any(body, [](const Node& node) { return node.op == Op::kLet && !node.name.empty(); })) {
    saturation.Add(book.Library("inlineLet"));
    if (!saturation.RunFor(kRoundNodes)) return nullptr;
  }
  for (const char* name : {"algebra", "interchange"}) {
    std::ranges::move(book.Library(name), std::back_inserter(all));
  }
  if (Sketch unreachable = UnreachablePart(stage.sketch, body, all)) return unreachable;
  saturation.Add(book.Library("algebra"));
  if (!saturation.RunFor(kRoundNodes)) return nullptr;
  saturation.Add(all);
  saturation.Add(ShareInvariantRule());
  saturation.Run();
  return nullptr;
}

// The first program to satisfy a sketch is seldom the best. And the user's rules are there to
// improve the program, even where the sketch holds without them.
void LookFurther(Saturation& saturation, const Stage& stage, const RuleBook& book) {
  if (saturation.report().applications > 0) saturation.Add(book.Library("algebra"));
  saturation.Add(ChooseSizes(book.UserRules(), SplitSizes(stage.sketch)));
  saturation.Add(ShareInvariantRule());
  saturation.ForgetGoal();
  saturation.RunFor(kImprovingNodes, kImprovingIterations);
}

absl::StatusOr<Rewritten> Finish(const Program& program, Term body, const TermGraph& graph,
                                 const AlgebraOptions& options) {
  Rewritten result = {program};
  SKETCHSAT_ASSIGN_OR_RETURN(result.program.conditions, SizeConditions(body, program.conditions));
  if (options.explain) {
    result.steps = Explain(graph, program.body, body).value_or(std::vector<RewriteStep>());
  }
  result.program.body = std::move(body);
  return result;
}

std::string CauseOfSaturation(const Stage& stage, bool pruned) {
  const auto name = [](std::string* out, const RuleUse& use) { *out += use.name; };
  const std::string rules =
      stage.rules.empty()
          ? "the library's algebra and the rules given lead"
          : absl::StrCat("`using ", absl::StrJoin(stage.rules, ", ", name), "` leads");
  if (pruned) {
    return absl::StrCat(rules,
                        " to no such program within the bounds on size and rank; "
                        "`within size N, rank N` sets them");
  }
  return absl::StrCat(
      rules, " to no such program; ",
      stage.rules.empty() ? "--rules FILE adds rules" : "name more rules, or leave `using` out");
}

// Fills in the closest result and the part of the sketch that was not met.
void Diagnose(AlgebraicResult& result, const TermGraph& graph, const Stage& stage,
              const AlgebraOptions& options) {
  result.unmet = stage.sketch;
  const StopReason stop = result.report.stop;
  if (stop == StopReason::kCancelled || stop == StopReason::kMemoryLimit ||
      graph.egraph().node_count() > kDiagnosedNodes) {
    return;
  }
  const NearMiss miss = FindNearMiss(graph, stage.sketch);
  result.unmet = miss.unmet;
  if (Term closest = Extract(graph, miss.reached, CostFor(stage, options))) {
    result.result.program.body = std::move(closest);
  }
}

// The cheapest term of the root that goes through this node.
Term CheapestThrough(const TermGraph& graph, const egraph::IndexedNode& wanted,
                     const TermCost& cost, egraph::Budget& budget) {
  egraph::Sketch through;
  through.Contains(through.Node(
      wanted.op(), [&](const egraph::IndexedNode& node) { return node.id == wanted.id; }));
  const auto node_cost = [&](const egraph::IndexedNode& node, std::span<const double> arguments) {
    return cost(graph.head(node), arguments);
  };
  const std::optional<egraph::Extraction> found =
      egraph::Extract(graph.egraph(), graph.root(), node_cost, through, &budget);
  return found ? graph.Read(found->term) : nullptr;
}

}  // namespace

absl::StatusOr<AlgebraicResult> RunAlgebraicStage(const Program& program, const Stage& stage,
                                                  const RuleBook& book, egraph::Budget& budget,
                                                  const AlgebraOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<RuleInstance> named, NamedRules(stage, book));
  TermGraph graph(program.body, {.explain = options.explain});
  egraph::RunOptions run = options.run;
  run.goal = [&](const egraph::EGraph&) {
    return Satisfies(graph, stage.sketch, {.budget = &budget});
  };
  Saturation saturation(graph, BoundsFor(stage, graph), budget, run);
  if (options.lockstep) saturation.RunInLockstep();
  Sketch unreachable;
  if (stage.rules.empty()) {
    if (options.unscheduled) graph.MergeIntoRoot(options.unscheduled, "undoStages");
    unreachable = RunChosenRules(
        saturation, options.unscheduled ? options.unscheduled : program.body, stage, book);
  } else {
    saturation.Add(named);
    saturation.Run();
  }

  const bool found = saturation.found();
  const TermCost cost = CostFor(stage, options);
  Term body = found ? Extract(graph, stage.sketch, cost, {.budget = &budget}) : nullptr;
  if (body && stage.rules.empty() &&
      (book.has_user_rules() || saturation.report().applications > 0)) {
    LookFurther(saturation, stage, book);
    if (Term better = Extract(graph, stage.sketch, cost, {.budget = &budget})) body = better;
  }
  if (options.inspect) options.inspect(graph);

  AlgebraicResult result = {.result = {program}, .report = saturation.report()};
  if (!body) {
    if (found) result.report.stop = budget.exhausted().value_or(StopReason::kSaturated);
    if (result.report.stop == StopReason::kSaturated) {
      result.cause = CauseOfSaturation(stage, saturation.pruned());
    }
    Diagnose(result, graph, stage, options);
    if (unreachable) {
      result.report.stop = StopReason::kImpossible;
      result.unmet = unreachable;
      result.cause = absl::StrCat("the program has no `", std::string(OpName(unreachable->op)),
                                  "`, and no rule brings one in; --rules FILE adds rules");
    } else if (options.unscheduled && !stage.rules.empty()) {
      result.cause +=
          " (an earlier stage's loop nest is in index form, where rules on `map` and `reduce` "
          "match nothing)";
    }
    return result;
  }
  absl::StatusOr<Rewritten> finished = Finish(program, body, graph, options);
  result.report.stop = finished.ok() ? StopReason::kFound : StopReason::kImpossible;
  if (finished.ok()) {
    result.result = *std::move(finished);
  } else {
    result.unmet = stage.sketch;
    result.cause = absl::StrCat("the program that was reached holds for no sizes: ",
                                finished.status().message());
  }
  return result;
}

Alternatives FindAlternatives(const Program& program, const Stage& stage, const RuleBook& book,
                              egraph::Budget& budget, const AlgebraOptions& options, size_t most) {
  TermGraph graph(program.body, {.explain = options.explain});
  egraph::RunOptions run = options.run;
  run.goal = nullptr;
  Saturation saturation(graph, BoundsFor(stage, graph), budget, run);
  saturation.Add(ChooseSizes(book.UserRules(), SplitSizes(stage.sketch)));
  if (Any(program.body, IsShared)) saturation.Add(InlineSharedRule());
  saturation.Add(ShareInvariantRule());
  saturation.RunFor(kAlternativeNodes, kAlternativeIterations);

  const TermCost cost = CostFor(stage, options);
  std::vector<std::pair<double, Term>> bodies;
  absl::flat_hash_set<TermId> seen = {graph.pool().FromTerm(program.body)};
  const auto offer = [&](const Term& body) {
    if (body && seen.insert(graph.pool().FromTerm(body)).second) {
      bodies.emplace_back(CostOf(body, cost), body);
    }
  };
  offer(Extract(graph, std::make_shared<SketchNode>(), cost, {.budget = &budget}));
  // A node that is alone in its class is no choice. The oldest are the fewest rewrites away.
  std::vector<egraph::IndexedNode> choices;
  for (const egraph::IndexedNode& node : graph.egraph().AllNodes()) {
    if (graph.egraph().Nodes(node.eclass).size() > 1) choices.push_back(node);
  }
  std::ranges::sort(choices, {}, &egraph::IndexedNode::id);
  choices.resize(std::min(choices.size(), 8 * most));
  for (const egraph::IndexedNode& node : choices) offer(CheapestThrough(graph, node, cost, budget));
  std::ranges::stable_sort(bodies, {}, &std::pair<double, Term>::first);

  Alternatives alternatives = {.programs = {}, .report = saturation.report()};
  for (const auto& [body_cost, body] : bodies) {
    if (alternatives.programs.size() == most) break;
    absl::StatusOr<Rewritten> finished = Finish(program, body, graph, options);
    if (finished.ok()) alternatives.programs.push_back(*std::move(finished));
  }
  return alternatives;
}

}  // namespace sketchsat
