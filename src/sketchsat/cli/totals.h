#pragma once

#include <algorithm>
#include <vector>

#include "sketchsat/search/search.h"

namespace sketchsat::cli {

// The runs of a stage as one: their iterations end to end, and their phases and rules added up.
inline egraph::RunReport Totals(const StageReport& stage) {
  egraph::RunReport total;
  for (const egraph::RunReport& run : stage.runs) {
    total.phases.match += run.phases.match;
    total.phases.apply += run.phases.apply;
    total.phases.rebuild += run.phases.rebuild;
    total.phases.goal += run.phases.goal;
    total.iterations.insert(total.iterations.end(), run.iterations.begin(), run.iterations.end());
    for (const egraph::RuleReport& rule : run.rules) {
      auto sum = std::ranges::find(total.rules, rule.name, &egraph::RuleReport::name);
      if (sum == total.rules.end()) sum = total.rules.insert(sum, {.name = rule.name});
      sum->matches += rule.matches;
      sum->applications += rule.applications;
      sum->match_seconds += rule.match_seconds;
      sum->apply_seconds += rule.apply_seconds;
    }
  }
  return total;
}

}  // namespace sketchsat::cli
