#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// Appends to `body` the declarations that the result needs.
Expr WithNamedPositions(const Expr& expr, const Lanes& lanes, Block& body) {
  const bool by_lane =
      expr->op == Op::kLookup && lanes.HowLooked(*expr) == Lanes::Looked::kOtherwise;
  size_t number = 0;
  return MapArgs(expr, [&](const Expr& arg) {
    if (IsLazy(*expr, number++)) return arg;
    Expr value = WithNamedPositions(arg, lanes, body);
    // A position that is only loaded is best loaded lane by lane, and an i64 would halve the lanes.
    if (!by_lane || arg->buffer || arg->type == Scalar::kI64 || !lanes.Varies(arg)) return value;
    const BufferRef name =
        MakeBuffer({.role = Buffer::Role::kValue, .name = "position", .scalar = arg->type});
    body.push_back(Declare(name, std::move(value)));
    return Load(name);
  });
}

void NamePositionsIn(Block& block) {
  for (Stmt& stmt : block) {
    if (!stmt.is_loop(LoopKind::kVec)) {
      NamePositionsIn(stmt.body);
      NamePositionsIn(stmt.otherwise);
      continue;
    }
    const Lanes lanes(stmt);
    for (Stmt& simple : std::exchange(stmt.body, {})) {
      simple.value = WithNamedPositions(simple.value, lanes, stmt.body);
      stmt.body.push_back(std::move(simple));
    }
  }
}

}  // namespace

void NamePositions(Function& function) { NamePositionsIn(function.body); }

}  // namespace sketchsat::ir
