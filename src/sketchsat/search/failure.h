#pragma once

#include "absl/status/status.h"
#include "sketchsat/search/planner/plan.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

// The report of a stage that was not reached: the place, the cause, and the closest nest.
absl::Status StageFailure(const Stage& stage, const StageReport& report,
                          const planner::Obstacle& obstacle, const egraph::Limits& limits);

}  // namespace sketchsat
