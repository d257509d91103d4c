#pragma once

#include <vector>

#include "sketchsat/search/auto/proposal.h"

namespace sketchsat::autoloops {

// Tries places for the program's arrays, one change at a time, and keeps each that is predicted to
// pay once the loops are arranged. An array may be fused, kept whole or in line buffers, computed
// at each use, or computed by tiles. Gives the proposals for all that it tried, the fastest first.
//
// `asked` has the loops that the stage's sketch spells out. For `unscheduled`, see PlanNests.
std::vector<Proposal> ProposeSketches(const planner::Draft& asked, const Term& unscheduled);

// The few placements that are worth a try on a GPU: the arrays fused, then each nest with maps of
// its own, then with cheap arrays computed at each use.
std::vector<Placement> GpuPlacements(const planner::Draft& asked, const Term& unscheduled);

// The goal that a written sketch stands for, with values in place of its params; null if it cannot
// be read.
Sketch GoalOf(const WrittenSketch& written, const SearchState& search);

// A place for the arrays at which externs find most to do: each long fold has its own nest, and
// whole arrays to read.
Placement PlacementForCalls(const planner::Draft& asked, const Term& unscheduled);

}  // namespace sketchsat::autoloops
