#include <utility>

#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

bool InBounds(const ExprNode& load, const Facts& facts) {
  for (size_t i = 0; i < load.indices.size(); ++i) {
    const Size& index = load.indices[i];
    if (!facts.ProvesNonNegative(index) || !facts.ProvesLess(index, load.buffer->shape[i])) {
      return false;
    }
  }
  return true;
}

// `expr` with the safe loads below conditions replaced by values, which are appended to `out`.
Expr Hoist(const Expr& expr, bool conditional, const Facts& facts, Block& out) {
  if (expr->op == Op::kAt) {
    if (!conditional || expr->indices.empty() || !InBounds(*expr, facts)) return expr;
    BufferRef value = MakeBuffer({.role = Buffer::Role::kValue, .scalar = expr->type});
    out.push_back(Declare(value, expr));
    return Load(std::move(value));
  }
  // A test of sizes is either the same in all lanes, or guards a pad's loads.
  const bool on_data = !expr->args.empty() && !AsNonNegative(expr->args[0]);
  size_t arg = 0;
  return MapArgs(expr, [&](const Expr& part) {
    return Hoist(part, (IsLazy(*expr, arg++) && on_data) || conditional, facts, out);
  });
}

void Visit(Block& block, Facts& facts) {
  for (Stmt& stmt : block) {
    if (stmt.body.empty() && stmt.otherwise.empty()) continue;
    const Facts::Scope scope(facts);
    if (stmt.is(Stmt::Kind::kLoop)) Enter(facts, stmt.loop);
    if (stmt.is_loop(LoopKind::kVec)) {
      for (Stmt& simple : std::exchange(stmt.body, {})) {
        simple.value = Hoist(simple.value, false, facts, stmt.body);
        stmt.body.push_back(std::move(simple));
      }
      continue;
    }
    Visit(stmt.otherwise, facts);
    if (const auto sizes = stmt.value ? AsNonNegative(stmt.value) : std::nullopt) {
      for (const Size& size : *sizes) facts.Assume(size);
    }
    Visit(stmt.body, facts);
  }
}

}  // namespace

void HoistSafeLoads(Function& function) {
  Facts facts = function.facts;
  Visit(function.body, facts);
}

}  // namespace sketchsat::ir
