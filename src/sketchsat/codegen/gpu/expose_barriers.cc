#include <algorithm>
#include <utility>

#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

Expr Both(const Expr& a, const Expr& b) { return Operation(Op::kAnd, Scalar::kBool, {a, b}); }
Expr Always() { return Literal(Scalar::kBool, 0, 1); }
Expr Not(const Expr& a) { return Operation(Op::kNot, Scalar::kBool, {a}); }

// Rewrites code that runs where `active` holds as code that every work-item of a group goes
// through.
class Exposer {
 public:
  explicit Exposer(const Kernel& kernel) : kernel_(kernel) {}

  void Visit(Block block, const Expr& active, Block& out) {
    for (Stmt& stmt : block) {
      const std::span<const Stmt> alone(&stmt, 1);
      // Outside the loops of its lanes, a warp takes every branch as a whole.
      const bool stays = !HasBarrier(alone) && lane_loops_ == 0;
      if (!LanesMeet(alone) || (stays && IsByWholeWarp(stmt))) {
        Guard(std::move(stmt), active, out);
      } else if (stays && !stmt.is_loop(LoopKind::kLane)) {
        Visit(std::exchange(stmt.body, {}), Always(), stmt.body);
        Visit(std::exchange(stmt.otherwise, {}), Always(), stmt.otherwise);
        Guard(std::move(stmt), active, out);
      } else if (stmt.is(Stmt::Kind::kBarrier) || IsByWholeWarp(stmt)) {
        out.push_back(std::move(stmt));
      } else if (stmt.is(Stmt::Kind::kLoop)) {
        VisitLoop(std::move(stmt), active, out);
      } else if (stmt.is(Stmt::Kind::kPick)) {
        stmt.value = Operation(Op::kIf, Scalar::kI64, {active, stmt.value, SizeValue(0)});
        Visit(std::exchange(stmt.body, {}), active, stmt.body);
        out.push_back(std::move(stmt));
      } else {
        VisitIf(std::move(stmt), active, out);
      }
    }
  }

 private:
  static void Guard(Stmt stmt, const Expr& active, Block& out) {
    const bool always = active->op == Op::kLiteral && active->integer != 0;
    if (always || stmt.is(Stmt::Kind::kDeclare)) {
      // A name has to stay in sight of what follows, so it is its value that gets the guard.
      if (stmt.value && !always) {
        const Scalar type = stmt.value->type;
        stmt.value = Operation(Op::kIf, type, {active, stmt.value, Literal(type, 0, 0)});
      }
      out.push_back(std::move(stmt));
      return;
    }
    if (out.empty() || !out.back().is(Stmt::Kind::kIf) || out.back().value != active) {
      out.push_back(If(active, {}));
    }
    out.back().body.push_back(std::move(stmt));
  }

  void VisitLoop(Stmt stmt, Expr active, Block& out) {
    Loop& loop = stmt.loop;
    const int axis = AxisOf(stmt);
    const bool local = axis >= kDimensions;
    const int lanes = stmt.is_loop(LoopKind::kLane) ? 1 : 0;
    if (axis >= 0 ? local || loop.end != kernel_.range[axis]
                  : Varies(loop.begin) || Varies(loop.end)) {
      const Size index = Size::Index(loop.var);
      if (loop.begin.constant() != 0) active = Both(active, NonNegative({{index - loop.begin}}));
      active = Both(active, NonNegative({{loop.end - 1 - index}}));
      loop.begin = 0;
      loop.end = loop.trips;
    }
    if (local) local_indices_.push_back(loop.var);
    lane_loops_ += lanes;
    Visit(std::exchange(stmt.body, {}), active, stmt.body);
    lane_loops_ -= lanes;
    if (local) local_indices_.pop_back();
    out.push_back(std::move(stmt));
  }

  // Even an `if` that the whole group takes alike goes: PoCL miscompiles some barriers under one.
  void VisitIf(Stmt stmt, const Expr& active, Block& out) {
    Expr condition = stmt.value;
    if (ReadsData(condition)) {
      const BufferRef taken =
          MakeBuffer({.role = Buffer::Role::kValue, .name = "taken", .scalar = Scalar::kBool});
      out.push_back(Declare(taken, Both(active, condition)));
      condition = Load(taken);
    }
    Visit(std::move(stmt.body), Both(active, condition), out);
    Visit(std::move(stmt.otherwise), Both(active, Not(condition)), out);
  }

  bool Varies(const Size& size) const {
    return std::ranges::any_of(local_indices_, [&](VarId var) { return size.Mentions(var); });
  }

  const Kernel& kernel_;
  std::vector<VarId> local_indices_;
  int lane_loops_ = 0;  // around the place
};

}  // namespace

void ExposeBarriers(Kernel& kernel) {
  Exposer(kernel).Visit(std::exchange(kernel.body, {}), Always(), kernel.body);
}

}  // namespace sketchsat::ir::gpu
