#pragma once

#include <vector>

#include "sketchsat/lang/type.h"

namespace sketchsat {

// One scalar, or one dense array of scalars, of a value. Pairs have one for each side.
struct Leaf {
  Scalar scalar = Scalar::kF32;
  std::vector<Size> shape;  // outermost first; empty for a scalar
};

// Whether there is no function anywhere in it.
bool IsData(const Type& type);

// The leaves of a data type, left to right: `[n](f32, [m]i32)` has `[n]f32` and `[n][m]i32`.
std::vector<Leaf> Leaves(const Type& type);
int CountLeaves(const Type& type);

}  // namespace sketchsat
