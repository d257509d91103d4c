#pragma once

#include <string>

#include "sketchsat/codegen/print/helpers.h"

// The C that converts an f16 or a bf16, which it holds as its bits. c/half_texts.h has the same
// for vectors.
namespace sketchsat::ir {

// `f16_to_f32` or `f16_of_f32`. Names that end in `_f16` are left to the user.
std::string HalfFunctionName(Scalar from, Scalar to);
// Defines the function of that name. One of the types is f32.
std::string UseHalfFunction(Helpers& helpers, Scalar from, Scalar to);
// Defines the function that gives for an f64 an f32 that rounds to the same f16 and bf16.
std::string UseSticky(Helpers& helpers);

}  // namespace sketchsat::ir
