#pragma once

#include <vector>

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// An operation in terms of the conversions that back ends print best, or null if it is one already.
// An f16 or a bf16 is then only made from an f32 or an f64, and only used as an f32.
Expr WithPlainConversions(Op op, Scalar type, const std::vector<Expr>& args);

}  // namespace sketchsat::ir
