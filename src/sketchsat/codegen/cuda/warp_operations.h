#pragma once

#include <string>

#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

// Prints what the lanes of a warp do together: see gpu::IsByWholeWarp.
namespace sketchsat::ir::cuda {

void PrintShuffle(const Stmt& shuffle, Printer& printer);
void PrintTileOperation(const Stmt& nest, Printer& printer);

// The type of an element of a buffer that holds fragments; empty for any other buffer.
std::string FragmentType(const Buffer& buffer);

// If the block loads a tile straight from an array, the test of whether tensor cores can: they need
// its start aligned to 32 bytes, and its rows to 16. Empty for any other block.
std::string AlignmentTest(const Block& block, Printer& printer);

}  // namespace sketchsat::ir::cuda
