#include "sketchsat/search/failure.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

using egraph::StopReason;

constexpr size_t kBusiestRules = 3;
constexpr size_t kLongestNest = 1000;

std::string BusiestRules(std::vector<egraph::RuleReport> rules) {
  std::erase_if(rules, [](const egraph::RuleReport& rule) { return rule.applications == 0; });
  std::ranges::stable_sort(rules, std::greater(), &egraph::RuleReport::applications);
  rules.resize(std::min(rules.size(), kBusiestRules));
  return absl::StrJoin(rules, ", ", [](std::string* out, const egraph::RuleReport& rule) {
    absl::StrAppend(out, rule.name, " (", rule.applications, ")");
  });
}

std::string LimitReached(StopReason stop, const egraph::Limits& limits) {
  switch (stop) {
    case StopReason::kTimeLimit:
      return absl::StrCat("the time limit of ", limits.seconds, " s");
    case StopReason::kNodeLimit:
      return absl::StrCat("the limit of ", limits.nodes, " e-nodes");
    case StopReason::kMemoryLimit:
      return "the memory limit";
    default:
      return absl::StrCat("the limit of ", limits.iterations, " iterations");
  }
}

}  // namespace

absl::Status StageFailure(const Stage& stage, const StageReport& report, const Obstacle& obstacle,
                          const egraph::Limits& limits) {
  if (report.stop == StopReason::kCancelled) {
    return absl::CancelledError(absl::StrCat("cancelled in stage '", stage.name, "'"));
  }
  std::string cause = obstacle.cause;
  std::string fix = obstacle.fix;
  const bool cut_short = report.stop > StopReason::kImpossible;
  if (cut_short && stage.strategy) {
    cause = absl::StrCat("the strategy reached ", LimitReached(report.stop, limits));
    fix = "raise that limit, or see that what it repeats fails in the end";
  } else if (cut_short) {
    cause = absl::StrCat("the search reached ", LimitReached(report.stop, limits));
    fix = absl::StrCat(
        report.stop == StopReason::kIterationLimit ? "use fewer rules" : "raise that limit",
        ", or put a stage on the way");
  } else if (cause.empty()) {
    cause = stage.rules.empty() ? "the rules saturated the e-graph without it"
                                : "the rules after `using` saturated the e-graph without it";
    if (!stage.rules.empty()) fix = "add rules, or leave out `using` to let Sketchsat pick them";
  }
  const Span& place = obstacle.place.source ? obstacle.place : stage.place;
  std::string text(absl::StripSuffix(
      Diagnostic(place,
                 absl::StrCat("stage '", stage.name,
                              stage.strategy ? "' failed: " : "' was not reached: ", cause),
                 fix),
      "\n"));
  if (const std::string rules = BusiestRules(report.runs.rules); cut_short && !rules.empty()) {
    absl::StrAppend(&text, "\nthe rules that added most: ", rules);
  }
  for (const std::string& cap : report.caps) absl::StrAppend(&text, "\nnote: ", cap);
  const std::string nest =
      obstacle.nest.empty() ? NestText(ToIndexForm(report.reached)) : obstacle.nest;
  absl::StrAppend(&text, stage.strategy ? "\nthe nest so far: " : "\nthe closest nest: ",
                  nest.substr(0, kLongestNest), nest.size() > kLongestNest ? " ..." : "");
  return absl::NotFoundError(text);
}

Obstacle HoldsForNoSizes(const Stage& stage, const absl::Status& why) {
  return {
      .place = stage.sketch->place,
      .cause = absl::StrCat("the program that was reached holds for no sizes: ", why.message())};
}

}  // namespace sketchsat
