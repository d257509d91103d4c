#pragma once

#include <optional>

#include "sketchsat/codegen/ir/ir.h"

// A loop over the vectors of a row, as one loop over its elements, and back. The second way, the
// vectors start where the elements do:
//
//   for i < ceil(n/8):                   for j < n:
//     vec j < min(8, n - 8*i):      =>     out[j] = xs[j]
//       out[8*i+j] = xs[8*i+j]
//
//   for d <= j < n:                      for i < ceil((n-d)/8):
//     out[j] = xs[j]                =>     vec j < min(8, n - d - 8*i):
//                                            out[d+8*i+j] = xs[d+8*i+j]
namespace sketchsat::ir {

// Nothing unless the loop's steps are independent and hold just a kVec loop, whose body has the two
// indices only as the position in the row.
std::optional<Stmt> Flatten(const Stmt& tiles, const Facts& facts);

// `part` is some of the steps of what Flatten made of `tiles`.
Stmt Unflatten(Stmt part, const Stmt& tiles);

}  // namespace sketchsat::ir
