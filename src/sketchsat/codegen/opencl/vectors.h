#pragma once

#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::opencl {

// Prints the first `trips` steps of a kVec loop of simple statements as operations on vectors.
void PrintVectors(const Stmt& loop, int64_t trips, const gpu::Kernel& kernel, Printer& printer);

// The widest vector that the kernel aligns the buffer for; 1 if it does not lay it out itself.
int AlignedLanes(const gpu::Kernel& kernel, const BufferRef& buffer);

}  // namespace sketchsat::ir::opencl
