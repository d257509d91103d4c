#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The load with its indices clamped to the buffer, if that has any elements. It gives the same
// value wherever the original does not fail.
Expr MadeSafe(const ExprNode& load, const Facts& facts) {
  std::vector<Size> indices = load.indices;
  for (size_t i = 0; i < indices.size(); ++i) {
    const Size& extent = load.buffer->shape[i];
    if (const std::optional<Position> position = PositionAt(load, indices[i])) {
      const ExprNode& last = *position->last;
      const Size index = last.op == Op::kSize ? last.indices[0] : last.integer;
      if (!InRange(index, extent, facts)) return nullptr;
      continue;
    }
    if (!facts.ProvesDefined(indices[i])) return nullptr;
    if (InRange(indices[i], extent, facts)) continue;
    if (!facts.ProvesLess(0, extent)) return nullptr;
    indices[i] = facts.Simplify(Min(Max(indices[i], 0), extent - 1));
  }
  return load.args.empty() ? Load(load.buffer, std::move(indices))
                           : Lookup(load.buffer, std::move(indices), load.args);
}

// `expr` with the loads below conditions replaced by values, which are appended to `out`.
Expr Hoist(const Expr& expr, bool conditional, VarId lane, const Facts& facts, Block& out) {
  if (expr->buffer) {
    Expr load =
        MapArgs(expr, [&](const Expr& x) { return Hoist(x, conditional, lane, facts, out); });
    const bool may_move =
        conditional && !load->indices.empty() && std::ranges::none_of(load->args, LoadsElement);
    Expr safe = may_move ? MadeSafe(*load, facts) : nullptr;
    if (!safe) return load;
    BufferRef value = MakeBuffer({.role = Buffer::Role::kValue, .scalar = expr->type});
    out.push_back(Declare(value, std::move(safe)));
    return Load(std::move(value));
  }
  if (expr->args.empty()) return expr;
  // A choice by sizes that is the same in all lanes stays a branch.
  const bool branches =
      expr->op == Op::kIf && AsNonNegative(expr->args[0]) && !Mentions(expr->args[0], lane);
  size_t arg = 0;
  return MapArgs(expr, [&](const Expr& part) {
    return Hoist(part, (IsLazy(*expr, arg++) && !branches) || conditional, lane, facts, out);
  });
}

void HoistLoadsIn(Block& block, Facts& facts) {
  for (Stmt& stmt : block) {
    if (stmt.body.empty() && stmt.otherwise.empty()) continue;
    const Facts::Scope scope(facts);
    if (stmt.is(Stmt::Kind::kLoop)) Enter(facts, stmt.loop);
    if (stmt.is_loop(LoopKind::kVec)) {
      for (Stmt& simple : std::exchange(stmt.body, {})) {
        simple.value = Hoist(simple.value, false, stmt.loop.var, facts, stmt.body);
        stmt.body.push_back(std::move(simple));
      }
      continue;
    }
    HoistLoadsIn(stmt.otherwise, facts);
    if (stmt.is(Stmt::Kind::kIf)) Assume(facts, stmt.value);
    HoistLoadsIn(stmt.body, facts);
  }
}

}  // namespace

void HoistSafeLoads(Function& function) {
  Facts facts = function.facts;
  HoistLoadsIn(function.body, facts);
}

}  // namespace sketchsat::ir
