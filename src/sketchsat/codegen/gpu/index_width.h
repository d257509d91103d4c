#pragma once

#include <string>

#include "sketchsat/codegen/gpu/plan.h"
#include "sketchsat/codegen/print/printer.h"

// A GPU takes two registers and several instructions for each index of 64 bits. So kernels have
// their index type as a parameter, and the host picks 32 bits at the sizes that allow it.
namespace sketchsat::ir::gpu {

// A C condition on the function's sizes, as `printer` names them. Where it holds, every index that
// the kernels compute fits in 32 bits, and so does each part of one. It may be `true` or `false`.
std::string IndicesFit(const Plan& plan, Printer& printer);

}  // namespace sketchsat::ir::gpu
