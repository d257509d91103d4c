#pragma once

#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::opencl {

// Prints the first `trips` steps of a kVec loop of simple statements as operations on vectors.
void PrintVectors(const Stmt& loop, int64_t trips, Printer& printer);

}  // namespace sketchsat::ir::opencl
