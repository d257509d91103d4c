#pragma once

#include <optional>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// The plain maps that make the first dimensions of a computed array.
std::vector<LoopId> MakersOf(const Term& term, const ArrayName& array);

// The move that stages the store's array at an anchor of `term`, in the layout that the producer's
// maps ask for. If there is no such move, `obstacle` says why.
std::optional<moves::Stage> ChooseLayout(StageContext& context, const Term& term,
                                         const WantedStore& store, const Anchor& anchor,
                                         Obstacle& obstacle);

}  // namespace sketchsat::planner
