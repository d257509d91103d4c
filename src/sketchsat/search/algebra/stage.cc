#include "sketchsat/search/algebra/stage.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/sharing.h"
#include "sketchsat/search/algebra/rule_choice.h"
#include "sketchsat/search/algebra/steps.h"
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
// The graph in which the closest result is still worth a few more passes, whatever the limits.
constexpr size_t kDiagnosedNodes = 200'000;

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
  if (HasNamedLet(body)) {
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
  if (HasLowering(body)) saturation.Add(book.Library("erasure"));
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

}  // namespace sketchsat
