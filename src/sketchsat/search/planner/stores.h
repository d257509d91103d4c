#pragma once

#include <optional>
#include <span>
#include <string>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/plan.h"

// Places the buffers of a nest whose loops are arranged.
namespace sketchsat::planner {

// The top of a loop's body, or of a store's value, or of the whole program.
struct Anchor {
  Origin loop = 0;
  Origin producer = 0;  // a loop of that store
};

// Where a store of the nest goes.
Anchor AnchorOf(const WantedStore& store, const Plan& plan, const Scope& scope);

// `term` with the lets and the reads of these arrays marked by their ReadLabel.
Term MarkArrays(const Term& term, std::span<const std::string> arrays);

// Moves an array's definition out of the loops that its store is to stand outside. Comes before the
// loops are split, so that it keeps whole dimensions.
void HoistDefinition(Draft& draft, const WantedStore& store, const Plan& plan);

// A loop of a buffer at the anchor that could be the one wanted and is not `taken`, or 0.
Origin FindStore(const Term& term, const WantedStore& store, const Anchor& anchor,
                 std::span<const Origin> taken);

// The rule that stages the array at the anchor, where `ready` says so. Its loops are numbered from
// `first`. The store and the obstacle must outlive it.
TermRule StageRule(const WantedStore& store, const Anchor& anchor, Origin first,
                   std::function<bool(const Term& scope)> ready, Obstacle& obstacle);

// Stages the array at the anchor and, if the program computes it, computes it there. Gives the
// first loop of the buffer.
std::optional<Origin> PlaceStore(Draft& draft, const WantedStore& store, const Anchor& anchor,
                                 Obstacle& obstacle);

// The sketch of a buffer whose first loop is `first`, above `reader`.
Sketch StoreGuide(const WantedStore& store, Origin first, Sketch reader);

}  // namespace sketchsat::planner
