#pragma once

#include <string>
#include <vector>

#include "sketchsat/search/planner/draft.h"

// The changes to the steps of loops that are worth predicting, at the search's sizes.
namespace sketchsat::autoloops {

// Fuses the nests that each go through one array which no cache holds. Says whether there were any.
bool FuseReadersOfLargeArrays(planner::Draft& draft);

// Sketches of the outer loops of tiles in time, for a state that no cache holds, and of wavefronts,
// for folds of updates that are long enough for threads.
std::vector<std::string> ReshapedNests(const planner::Draft& draft);

}  // namespace sketchsat::autoloops
