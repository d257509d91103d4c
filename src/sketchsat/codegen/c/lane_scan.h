#pragma once

#include "sketchsat/codegen/c/vector_loop.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir {

// Prints a loop that ends a full piece of a scan (see StepOfLaneScan) as vector code: each vector
// is scanned within its register, in as many steps as its lanes have bits. False, with nothing
// printed, for any other loop.
bool PrintLaneScan(const Stmt& loop, const VectorContext& context, Printer& printer);

}  // namespace sketchsat::ir
