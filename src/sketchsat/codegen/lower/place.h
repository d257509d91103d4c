#pragma once

#include <span>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::ir {

// Where one leaf of a value lies: in `buffer` at `indices`, which mention a placeholder for each
// dimension that the leaf still has.
struct Cell {
  BufferRef buffer{};
  std::vector<Size> indices{};
  std::vector<VarId> open{};  // the placeholders, outermost first
  // An element exists only if each of these is at least 0: a partial tile is trimmed.
  std::vector<Size> guards{};
  // If there is no buffer, the scalar itself. Otherwise what each element is instead while
  // `unwritten` holds, if that is set.
  Expr value{};
  Expr unwritten{};

  Expr Read() const;
};

// Where a value lies: one cell for each of its leaves. Views are changes to the cells.
using Place = std::vector<Cell>;

Cell WholeBuffer(BufferRef buffer, Fresh& fresh);
// A place for a value of this type that is apart from all others. It serves only to plan with.
Place Elsewhere(const Type& type, Fresh& fresh);
// Whether a cell of the place lies in this buffer.
bool LiesIn(const Place& place, const BufferRef& buffer);
// The place with dimension `axis` fixed at `index`.
Place At(Place place, int axis, const Size& index);
// The place of one side of a pair, of this type, that lies below any number of dimensions.
Place First(const Place& place, const Type& pair);
Place Second(const Place& place, const Type& pair);
// Whether both are the same elements in the same order.
bool Same(const Cell& a, const Cell& b);

// Given where the result of `term` goes, where its part goes: the body of a kGenerate or kTiles in
// the step `index`, or the argument number `arg` of a view, a pair or an array literal.
Place PlaceOfStep(const Node& term, Place place, const Size& index);
Place PlaceOfArgument(const Node& term, size_t arg, Place place, Fresh& fresh);

}  // namespace sketchsat::ir
