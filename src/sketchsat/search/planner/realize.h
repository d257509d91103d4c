#pragma once

#include <vector>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Drafts that have the wanted loops and stores: one if the sketch leaves nothing open, and else a
// few, the likeliest first. Each store must name its array, which must be reserved; `where` says
// which of its readers compute it for themselves. What gets in the way goes to the stage's
// obstacle.
// With an anchor, the nest is looked for only there.
std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted, moves::Inline::Where where,
                           const Anchor& within = {});

}  // namespace sketchsat::planner
