#pragma once

#include <optional>
#include <span>

#include "sketchsat/search/planner/plan.h"

// Places the buffers of a nest whose loops are arranged.
namespace sketchsat::planner {

// Where a store of the nest goes.
Anchor AnchorOf(const WantedStore& store, const Plan& plan, const Scope& scope);

// Moves an array's definition out of the loops that its store is to stand outside. Comes before the
// loops are split, so that it keeps whole dimensions.
void HoistDefinition(Draft& draft, const WantedStore& store, const Plan& plan);

// A loop of a buffer at the anchor that could be the one wanted and is not `taken`, or none.
LoopId FindStore(const Draft& draft, const WantedStore& store, const Anchor& anchor,
                 std::span<const LoopId> taken);

// If `fill`, the first loop of a new buffer or null, holds lets that have loops, moves those out as
// far as they can go. Says whether it holds any.
bool HoistFromFill(Draft& draft, const Term& fill);

// Stages the array at the anchor and, if the program computes it, computes it there and wherever
// else `where` says. Gives the first loop of the buffer.
std::optional<LoopId> PlaceStore(Draft& draft, const WantedStore& store, const Anchor& anchor,
                                 moves::Inline::Where where, Obstacle& obstacle);

}  // namespace sketchsat::planner
