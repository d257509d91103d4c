#include <numeric>
#include <utility>

#include "sketchsat/codegen/ir/hazards.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/size_builder.h"

namespace sketchsat::ir {
namespace {

// Takes out of quotients and remainders an index that cannot carry into them, so that a vector
// within a wider tile is contiguous. If j < 16, then (16*i + j) / 32 is i / 2, and (16*i + j) % 32
// is 16 * (i % 2) + j.
Size WithoutCarries(const Size& size, const Facts& facts) {
  const auto narrow = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind != Atom::Kind::kFloor && atom.kind != Atom::Kind::kMod) return std::nullopt;
    const int64_t divisor = atom.operands[1].constant().value_or(1);
    for (const Monomial& term : atom.operands[0].monomials()) {
      const int64_t unit = std::gcd(term.coefficient % divisor, divisor);
      if (unit == 1 || unit == divisor) continue;
      const auto [units, rest] = DivideMonomials(atom.operands[0], unit);
      if (!InRange(rest, unit, facts)) continue;
      return atom.kind == Atom::Kind::kFloor ? FloorDiv(units, divisor / unit)
                                             : unit * Mod(units, divisor / unit) + rest;
    }
    return std::nullopt;
  };
  return ReplaceFactors(size, narrow).value_or(size);
}

// Resolves the remainder of an index that is negative by at most the divisor.
Size WithoutBorrows(const Size& size, const Facts& facts) {
  const auto wrap = [&](const Atom& atom) -> std::optional<Size> {
    if (atom.kind != Atom::Kind::kMod || atom.last_index < 0) return std::nullopt;
    const Size wrapped = atom.operands[0] + atom.operands[1];
    return InRange(wrapped, atom.operands[1], facts) ? std::optional(wrapped) : std::nullopt;
  };
  return ReplaceFactors(size, wrap).value_or(size);
}

Size SimpleIndex(const Size& index, const Facts& facts) {
  return WithoutCarries(WithoutBorrows(facts.Simplify(index), facts), facts);
}

Expr Simplified(const Expr& expr, Facts& facts) {
  if (expr->args.empty()) {
    return MapSizes(expr, [&](const Size& size) { return SimpleIndex(size, facts); });
  }
  if (expr->op == Op::kLookup) {
    std::vector<Size> indices = expr->indices;
    for (Size& index : indices) index = SimpleIndex(index, facts);
    return MapArgs(Lookup(expr->buffer, std::move(indices), expr->args),
                   [&](const Expr& arg) { return Simplified(arg, facts); });
  }
  if (const auto sizes = expr->op == Op::kGe ? AsNonNegative(expr) : std::nullopt) {
    const Size size = facts.Simplify(sizes->front());
    if (facts.ProvesNonNegative(size)) return NonNegative({{0}});
    return NonNegative({{facts.ProvesLess(size, 0) ? -1 : size}});
  }
  std::vector<Expr> args;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    const Facts::Scope scope(facts);
    if (IsLazy(*expr, i)) Assume(facts, args[0], TestValueFor(*expr, i));
    args.push_back(Simplified(expr->args[i], facts));
  }
  return args == expr->args ? expr : Operation(expr->op, expr->type, std::move(args));
}

// Moves what it can of a guard around the loop's whole body into its bounds. Returns the conditions
// that are the same in every step, which now have to stand around the loop.
std::vector<Size> AbsorbGuard(Stmt& stmt, const Facts& facts) {
  Loop& loop = stmt.loop;
  if (stmt.body.size() != 1) return {};
  Stmt& guard = stmt.body[0];
  if (!guard.is(Stmt::Kind::kIf) || !guard.otherwise.empty()) return {};
  const std::optional<std::vector<Size>> conditions = AsNonNegative(guard.value);
  if (!conditions) return {};
  std::vector<Size> outside;
  std::vector<Size> inside;
  for (const Size& condition : *conditions) {
    const std::optional<Size::Linear> linear = condition.LinearIn(loop.var);
    const std::optional<int64_t> slope = linear ? linear->coefficient.constant() : std::nullopt;
    if (slope == 0) {
      outside.push_back(condition);
    } else if (slope && *slope < 0) {
      loop.end = facts.Simplify(Min(loop.end, CeilDiv(linear->rest + 1, -*slope)));
    } else if (slope && loop.info.kind <= LoopKind::kSeq) {
      loop.begin = facts.Simplify(Max(loop.begin, CeilDiv(-linear->rest, *slope)));
    } else {
      inside.push_back(condition);
    }
  }
  guard.value = NonNegative(inside);
  if (inside.empty()) stmt.body = std::exchange(guard.body, {});
  return outside;
}

// Whether the block, in a loop over `var`, changes nothing when it runs again: all that it does is
// to add a zero to some elements, or to bound them by a literal. A float's sum with 0.0 cannot go
// altogether, since it makes 0.0 of -0.0.
bool IsIdempotent(const Block& block, VarId var) {
  if (block.size() != 1) return false;
  const Stmt& stmt = block[0];
  if (stmt.is(Stmt::Kind::kLoop)) {
    return !Mentions({{stmt.loop.begin, stmt.loop.end}}, var) && IsIdempotent(stmt.body, var);
  }
  if (!stmt.is(Stmt::Kind::kStore) || Mentions(stmt.indices, var)) return false;
  const ExprNode& value = *stmt.value;
  if (value.op != Op::kAdd && value.op != Op::kMin && value.op != Op::kMax) return false;
  const bool literal_first = value.args[0]->op == Op::kLiteral;
  const ExprNode& literal = *value.args[literal_first ? 0 : 1];
  return literal.op == Op::kLiteral &&
         (value.op != Op::kAdd || (literal.real == 0 && literal.integer == 0)) &&
         Equal(value.args[literal_first ? 1 : 0], Load(stmt.buffer, stmt.indices));
}

bool HasOneStep(const Loop& loop) {
  return (loop.end - loop.begin).constant() == 1 && loop.info.kind == LoopKind::kPlain;
}

void SimplifyLoop(Stmt stmt, Facts& facts, Block& out) {
  Loop& loop = stmt.loop;
  loop.begin = facts.Simplify(loop.begin);
  loop.end = facts.Simplify(loop.end);
  if (facts.ProvesLessEqual(loop.end, loop.begin)) return;
  if (HasOneStep(loop)) {
    Substitute(stmt.body, loop.var, loop.begin);
    Simplify(stmt.body, facts);
    Append(out, std::move(stmt.body));
    return;
  }
  {
    const Facts::Scope scope(facts);
    Enter(facts, loop);
    Simplify(stmt.body, facts);
  }
  if (stmt.body.empty()) return;
  const std::vector<Size> outside = AbsorbGuard(stmt, facts);
  if (IsIdempotent(stmt.body, loop.var)) loop.end = facts.Simplify(Min(loop.end, loop.begin + 1));
  if (!outside.empty()) out.push_back(If(NonNegative(outside), {}));
  Block& block = outside.empty() ? out : out.back().body;
  if (HasOneStep(loop)) {
    SimplifyLoop(std::move(stmt), facts, block);
  } else {
    block.push_back(std::move(stmt));
  }
}

void SimplifyIf(Stmt stmt, Facts& facts, Block& out) {
  const auto simplify = [&](Block& branch, bool holds) {
    const Facts::Scope scope(facts);
    Assume(facts, stmt.value, holds);
    Simplify(branch, facts);
  };
  if (stmt.value->op == Op::kLiteral) {
    Block& taken = stmt.value->integer != 0 ? stmt.body : stmt.otherwise;
    Simplify(taken, facts);
    Append(out, std::move(taken));
    return;
  }
  simplify(stmt.body, true);
  simplify(stmt.otherwise, false);
  if (!stmt.body.empty() || !stmt.otherwise.empty()) out.push_back(std::move(stmt));
}

void SimplifyPick(Stmt stmt, Facts& facts, Block& out) {
  const Facts::Scope scope(facts);
  Enter(facts, stmt.loop);
  Simplify(stmt.body, facts);
  if (UsesIndex(stmt.body, stmt.loop.var)) {
    out.push_back(std::move(stmt));
  } else {
    Append(out, std::move(stmt.body));
  }
}

}  // namespace

void Simplify(Block& block, Facts& facts) {
  for (Stmt& stmt : std::exchange(block, {})) {
    for (Size& index : stmt.indices) index = SimpleIndex(index, facts);
    if (stmt.value) stmt.value = Simplified(stmt.value, facts);
    if (stmt.is(Stmt::Kind::kLoop)) {
      SimplifyLoop(std::move(stmt), facts, block);
    } else if (stmt.is(Stmt::Kind::kIf)) {
      SimplifyIf(std::move(stmt), facts, block);
    } else if (stmt.is(Stmt::Kind::kPick)) {
      SimplifyPick(std::move(stmt), facts, block);
    } else if (!stmt.is(Stmt::Kind::kStore) || !KeepsElement(stmt, stmt.buffer)) {
      block.push_back(std::move(stmt));
    }
  }
}

void Simplify(Function& function) {
  Facts facts = function.facts;
  Simplify(function.body, facts);
}

}  // namespace sketchsat::ir
