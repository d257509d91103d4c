#pragma once

#include "sketchsat/codegen/ir/ir.h"

// Moves a loop below the loops in its body, for the passes that run its steps side by side.
namespace sketchsat::ir {

// Whether the steps are independent, and all take the same way through the loops and conditions in
// the body.
bool CanDistribute(const Stmt& loop);

// The loop's body, with a copy of the loop around each run of simple statements and kVec loops. A
// buffer that the body declares and that outlives a run gets a dimension for the steps, of which
// there are at most `width`: the last for a kVec loop, and otherwise the first.
Block Distribute(Stmt loop, const Size& width);

}  // namespace sketchsat::ir
