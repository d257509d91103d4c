#pragma once

#include <cstddef>
#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Drafts that have the wanted loops and stores: one if the sketch leaves nothing open, and else up
// to `most`, the likeliest first. Each store must name its array, which must be marked. If there
// are none, `obstacle` says why, unless it already tells of an attempt that came further.
std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted, size_t most,
                           Obstacle& obstacle);

// Keeps the further of two obstacles in `furthest`.
void NoteObstacle(Obstacle& furthest, Obstacle obstacle, const Term& closest);

}  // namespace sketchsat::planner
