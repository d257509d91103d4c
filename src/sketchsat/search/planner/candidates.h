#pragma once

#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Programs equal to `program` that satisfy the stage's loop sketch. If earlier stages have shaped
// its loops, `unscheduled` is the body from before them, and else null. If there are none,
// `obstacle` says why.
std::vector<Draft> FindCandidates(const StageContext& context, const Program& program,
                                  const Term& unscheduled, const Stage& stage, Obstacle& obstacle);

}  // namespace sketchsat::planner
