#pragma once

#include <cstddef>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"

// Arguments whose rows are not adjacent. Lowering makes them all dense.
namespace sketchsat::ir {

// The buffer of this argument, with the strides that the signature has for it, if any.
BufferRef WithStrides(const Function& function, size_t argument);
// Lets the function access all its arguments so.
void ApplyStrides(Function& function);

// Rows as short as a pixel are best moved by whole vectors, which takes a constant stride. So this
// writes the function a second time, for when they are adjacent. No pass may follow, since that
// code has indices past the end of a row:
//
//   out[x] = rgb[y][x][1]     =>     if stride == 3: out[x] = rgb[y][0][3*x+1]
//                                    else: out[x] = rgb[y][x][1]
void SpecializeForShortRows(Function& function);

// For each dimension but the last, how many elements lie from one index to the next.
std::vector<Size> StridesOf(const Buffer& buffer);

// A dense array to hold a copy of `buffer`.
BufferRef DenseLike(const Buffer& buffer);
// Loops that copy an array to another of its shape. Their indices are numbered from `var` on.
Block CopyArray(const BufferRef& from, const BufferRef& to, VarId var);

}  // namespace sketchsat::ir
