#pragma once

#include <vector>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Drafts that have the wanted loops and stores: one if the sketch leaves nothing open, and else a
// few, the likeliest first. Each store must name its array, which must be reserved; `where` says
// which of its readers compute it for themselves. What gets in the way goes to the stage's
// obstacle.
std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted,
                           moves::Inline::Where where);

}  // namespace sketchsat::planner
