#pragma once

#include <optional>
#include <vector>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Makes the moves that split, lower and order a chain of loops as a plan says.
std::optional<Obstacle> Arrange(Draft& draft, const Plan& plan);

// Splits these loops, which stand one within the other, off all nests that do not stand in the last
// of them. Says whether that changed anything.
bool Unshare(Draft& draft, std::span<const LoopId> loops);

// Whether the term has the planned loops already.
bool IsArranged(const Term& term, const Plan& plan);

// The order for the pieces of folds while all are still folds. A piece that is to hold partial
// results goes outside the steps that those are to last through, up to the first plain map above
// them, so that they are combined only once. The first `fixed` pieces stay where they are.
std::vector<LoopId> FoldOrder(const Plan& plan, size_t fixed = 0);

}  // namespace sketchsat::planner
