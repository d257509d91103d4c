#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir {
namespace {

// Integers are divided by a helper, whose tests hide from the C compiler that it cannot trap.
bool IsCostlyCall(const ExprNode& node) {
  const bool divides = node.op == Op::kDiv || node.op == Op::kRem;
  return IsLibraryCall(node.op) ||
         (divides && !IsFloat(node.type) && node.args[1]->op != Op::kLiteral);
}

// Takes the calls that are the same in all steps out of one loop.
class Hoisting {
 public:
  Hoisting(Stmt& loop, const Facts& facts, Block& out)
      : var_(loop.loop.var), facts_(facts), out_(out) {
    for (const Stmt& stmt : loop.body) {
      if (stmt.is(Stmt::Kind::kDeclare)) declared_.insert(stmt.buffer.get());
    }
    for (Stmt& stmt : std::exchange(loop.body, {})) {
      if (stmt.names_value() && IsWorthHoisting(stmt.value)) {
        declared_.erase(stmt.buffer.get());
        out.push_back(std::move(stmt));
        continue;
      }
      if (stmt.is_simple()) stmt.value = Hoist(stmt.value);
      loop.body.push_back(std::move(stmt));
    }
  }

 private:
  // The loop may have no step, so what is loaded before it must be in bounds in any case.
  bool CanMove(const ExprNode& node) const {
    if (Mentions(node.indices, var_) || node.op == Op::kLookup) return false;
    const auto is_defined = [&](const Size& index) { return facts_.ProvesDefined(index); };
    if (!std::ranges::all_of(node.indices, is_defined)) return false;
    if (node.op != Op::kAt) return true;
    if (!node.buffer->read_only() || declared_.contains(node.buffer.get())) return false;
    for (size_t i = 0; i < node.indices.size(); ++i) {
      if (!InRange(node.indices[i], node.buffer->shape[i], facts_)) return false;
    }
    return true;
  }

  bool IsWorthHoisting(const Expr& expr) const {
    return AnyNode(expr, IsCostlyCall) &&
           !AnyNode(expr, [&](const ExprNode& node) { return !CanMove(node); });
  }

  Expr Hoist(const Expr& expr) {
    if (!IsWorthHoisting(expr)) return MapArgs(expr, [&](const Expr& arg) { return Hoist(arg); });
    BufferRef value = MakeBuffer({.role = Buffer::Role::kValue, .scalar = expr->type});
    out_.push_back(Declare(value, expr));
    return Load(std::move(value));
  }

  VarId var_;
  const Facts& facts_;
  Block& out_;
  absl::flat_hash_set<const Buffer*> declared_;
};

void HoistCallsIn(Block& block, Facts& facts) {
  for (Stmt& stmt : std::exchange(block, {})) {
    {
      const Facts::Scope scope(facts);
      if (stmt.is(Stmt::Kind::kLoop)) Enter(facts, stmt.loop);
      HoistCallsIn(stmt.body, facts);
      HoistCallsIn(stmt.otherwise, facts);
    }
    if (stmt.is(Stmt::Kind::kLoop)) const Hoisting hoisting(stmt, facts, block);
    block.push_back(std::move(stmt));
  }
}

}  // namespace

void HoistInvariantCalls(Function& function) {
  const auto calls = [](const Stmt& stmt) {
    return stmt.value && AnyNode(stmt.value, IsCostlyCall);
  };
  if (!AnyStmt(function.body, calls)) return;
  Facts facts = function.facts;
  HoistCallsIn(function.body, facts);
}

}  // namespace sketchsat::ir
