#pragma once

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir {

// The bytes of the widest element that the kVec loops in `block` hold in vectors; at least 1.
int WidestVectorElement(std::span<const Stmt> block);

// Writes a kVec loop of simple statements as a loop over vectors of the machine's width. `widest`
// is that of the whole function, so that all its loops cut an accumulator into the same vectors.
void PrintVectorLoop(const Stmt& loop, int widest, Printer& printer);

}  // namespace sketchsat::ir
