#pragma once

#include "absl/status/status.h"
#include "sketchsat/search/obstacle.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

// The report of a stage that was not reached: the place, the cause, and the closest nest.
absl::Status StageFailure(const Stage& stage, const StageReport& report, const Obstacle& obstacle,
                          const egraph::Limits& limits);

// For a result whose conditions on the sizes cannot be met.
Obstacle HoldsForNoSizes(const Stage& stage, const absl::Status& why);

}  // namespace sketchsat
