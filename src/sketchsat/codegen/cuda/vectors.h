#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::cuda {

// CUDA has no arithmetic on vectors, but loads and stores them. This prints those of a mapVec
// before and after its lanes, which then work on registers, and which `print_lanes` is to print. An
// address in shared memory is proved to be aligned, and one in global memory is tested, unless
// `is_aligned`.
void PrintVectorLoop(const Stmt& loop, const gpu::Kernel& kernel, bool is_aligned, Printer& printer,
                     absl::FunctionRef<void(const Stmt&)> print_lanes);

// A test under which all the vectors of a block are aligned in global memory, and which is the same
// for all threads. Empty if there is none.
std::string VectorAlignmentTest(const Block& block, const gpu::Kernel& kernel, Printer& printer);

// Names and declares a private array of small elements that are only passed on, so that they stay
// packed. `turns` are its further dimensions. Empty for any other array.
std::string PackedDeclaration(const BufferRef& array, const std::string& turns,
                              const gpu::Kernel& kernel, Printer& printer);

}  // namespace sketchsat::ir::cuda
