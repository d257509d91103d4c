#pragma once

#include <string>

#include "sketchsat/codegen/print/code.h"
#include "sketchsat/codegen/print/helpers.h"

// Conversions of f16 and bf16, which kernels hold as their bits. They need no extension.
namespace sketchsat::ir::opencl {

// Defines the function that converts so many lanes to or from f32.
std::string UseHalfFunction(Helpers& helpers, Scalar from, Scalar to, int lanes);
// A vector converted to or from f32, or from f64.
Code ConvertHalves(Helpers& helpers, const Code& x, Scalar from, Scalar to, int lanes);

}  // namespace sketchsat::ir::opencl
