#pragma once

#include <utility>
#include <vector>

#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat::planner {

// The guesses at what the stores that name no array are about, the likeliest first. Each is the
// term with those arrays named, and the nest with those names in its stores.
std::vector<std::pair<Term, WantedNest>> NameStoredArrays(StageContext& context,
                                                          const Term& unfused, WantedNest wanted);

}  // namespace sketchsat::planner
