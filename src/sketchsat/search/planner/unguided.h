#pragma once

#include <optional>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Reaches the planned loops by saturation rather than move by move: all the moves that the plan
// calls for run as rules in the stage's e-graph. So do the stores of `wanted`, if all are new
// copies of inputs.
std::optional<Obstacle> ArrangeBySaturation(Draft& draft, const Plan& plan,
                                            const WantedNest& wanted, const Scope& scope);

}  // namespace sketchsat::planner
