#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/passes/pieces.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// The side of the squares that a map moves, if it is one around a kVec loop that only transposes.
std::optional<int64_t> SideOfSquares(const Stmt& map) {
  if (!map.is_loop(LoopKind::kPlain) || map.loop.ordered || map.loop.begin != 0 ||
      map.body.size() != 1 || !map.body[0].is_loop(LoopKind::kVec)) {
    return std::nullopt;
  }
  const Stmt& vector = map.body[0];
  const Stmt& store = vector.body.back();
  const ExprNode& load = *(store.value->op == Op::kCast ? store.value->args[0] : store.value);
  if (vector.body.size() != 1 || load.op != Op::kAt || vector.loop.end.Mentions(map.loop.var) ||
      store.buffer->role == Buffer::Role::kAccumulator) {
    return std::nullopt;
  }
  const Lanes lanes(vector);
  const auto goes_across = [&](const Buffer& buffer, std::span<const Size> indices) {
    const std::optional<Size> stride = lanes.Stride(buffer, indices);
    const std::optional<Size::Linear> steps = buffer.Offset(indices).LinearIn(map.loop.var);
    return stride && *stride != 0 && !IsShortStride(*stride) && steps && steps->coefficient == 1;
  };
  const int bytes = std::max(ScalarBytes(load.type), ScalarBytes(store.value->type));
  const int64_t trips = vector.loop.trips.constant_part();
  const int64_t side = std::min<int64_t>(kAnyMachine.widest_vector_bytes() / bytes, trips & -trips);
  const bool fits = side * bytes >= kAnyMachine.narrowest_vector_bytes() &&
                    side <= kLargestSquare && side <= map.loop.trips.constant().value_or(side);
  return fits && goes_across(*load.buffer, load.indices) !=
                     goes_across(*store.buffer, store.indices)
             ? std::optional(side)
             : std::nullopt;
}

void SquareIn(Block& block, VarId& next_var) {
  for (Stmt& stmt : block) {
    if (const std::optional<int64_t> side = SideOfSquares(stmt)) {
      CutIntoPieces(stmt, *side, LoopKind::kUnroll, next_var++);
      continue;
    }
    SquareIn(stmt.body, next_var);
    SquareIn(stmt.otherwise, next_var);
  }
}

}  // namespace

void SquareTransposes(Function& function) { SquareIn(function.body, function.next_var); }

}  // namespace sketchsat::ir
