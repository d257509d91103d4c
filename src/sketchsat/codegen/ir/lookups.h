#pragma once

#include <optional>
#include <span>

#include "sketchsat/codegen/ir/ir.h"

// Loads at indices that are data. The arguments of a kLookup come in twos: an integer of any type,
// and the last index, to which it is clamped. The index Size::Unknown(k) stands for the k-th
// result. So a pass that knows nothing of lookups still sees all that one depends on.
namespace sketchsat::ir {

// An index that is data.
struct Position {
  Expr value;
  Expr last;

  // As an i64 from 0 to `last`.
  Expr Clamped() const;
};

// The position that this index of the lookup stands for, if it does.
std::optional<Position> PositionAt(const ExprNode& lookup, const Size& index);
bool HasPositions(std::span<const Size> indices);

// Whether it adds a size to something. Such a position gets no name, which would hide from the
// lanes of a lookup that they read a run.
inline bool IsCountedFromData(const ExprNode& x) { return x.op == Op::kAdd && x.args[1]->op == Op::kSize; }

// `expr` with the position in the place of the index `var`.
Expr WithPosition(const Expr& expr, VarId var, const Position& position);

}  // namespace sketchsat::ir
