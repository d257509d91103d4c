#pragma once

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// Makes a loop that begins at 0 a plain one over pieces, each a loop of this width and kind.
void CutIntoPieces(Stmt& stmt, int64_t width, LoopKind kind, VarId inner);

}  // namespace sketchsat::ir
