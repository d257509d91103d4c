#pragma once

#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/search/algebra/stage.h"

// What algebraic stages, the search for alternatives and proofs share.
namespace sketchsat {

TermCost CostFor(const Stage& stage, const AlgebraOptions& options);

// Those of `within`. Without `using` there are always bounds, which grow with the program.
Bounds BoundsFor(const Stage& stage, const TermGraph& graph);

bool HasNamedLet(const Term& body);
// Whether it has a lowered loop, or storage.
bool HasLowering(const Term& body);

// `program` with a body that the graph shows equal to its own. An error if no sizes suit that body.
absl::StatusOr<Rewritten> Finish(const Program& program, Term body, const TermGraph& graph,
                                 const AlgebraOptions& options);

}  // namespace sketchsat
