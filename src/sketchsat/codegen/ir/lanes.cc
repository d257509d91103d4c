#include "sketchsat/codegen/ir/lanes.h"

#include <algorithm>

namespace sketchsat::ir {
namespace {

bool LoadsElement(const Expr& expr) {
  return AnyNode(expr, [](const ExprNode& x) { return x.op == Op::kAt && !x.indices.empty(); });
}

}  // namespace

Lanes::Lanes(const Stmt& loop) : var_(loop.loop.var) {
  for (const Stmt& stmt : loop.body) {
    if (stmt.is(Stmt::Kind::kDeclare) && Varies(stmt.value)) varying_.insert(stmt.buffer.get());
  }
}

bool Lanes::Varies(const Expr& expr) const {
  return AnyNode(expr, [&](const ExprNode& node) {
    return Mentions(node.indices, var_) || varying_.contains(node.buffer.get());
  });
}

bool Lanes::IsContiguous(const Buffer& buffer, std::span<const Size> indices) const {
  if (indices.empty()) return false;
  const auto steps_by_one = [&](const Size& size) {
    const std::optional<Size::Linear> linear = size.LinearIn(var_);
    return linear && linear->coefficient.constant() == 1;
  };
  return (steps_by_one(indices.back()) && !Mentions(indices.first(indices.size() - 1), var_)) ||
         steps_by_one(buffer.Offset(indices));
}

std::optional<Size> Lanes::Stride(const Buffer& buffer, std::span<const Size> indices) const {
  const Size offset = buffer.Offset(indices);
  const std::optional<Size::Linear> linear = offset.LinearIn(var_);
  return linear && !offset.overflowed() ? std::optional(linear->coefficient) : std::nullopt;
}

std::optional<Size> Lanes::Unclamped(std::span<const Size> indices) const {
  if (Mentions(indices.first(indices.size() - 1), var_)) return std::nullopt;
  const Size& index = indices.back();
  if (const std::optional<Size::Linear> linear = index.LinearIn(var_)) {
    return linear->coefficient.constant() == 1 ? std::optional(index) : std::nullopt;
  }
  const auto moves = [&](const Size& size) { return size.Mentions(var_); };
  for (const Monomial& term : index.monomials()) {
    const Size part = term.ToSize();
    const Atom* clamp = part.atom();
    if (clamp == nullptr || clamp->kind < Atom::Kind::kMin || !moves(part)) continue;
    if (moves(index - part) || std::ranges::count_if(clamp->operands, moves) != 1) break;
    const Size inner = index - part + *std::ranges::find_if(clamp->operands, moves);
    return Unclamped({&inner, 1});
  }
  return std::nullopt;
}

bool Lanes::IsByLane(const Expr& expr) const {
  const std::vector<Expr>& args = expr->args;
  switch (expr->op) {
    case Op::kSize:
      return true;
    case Op::kAt:
      return !expr->indices.empty() && !IsContiguous(*expr->buffer, expr->indices);
    case Op::kDiv:
    case Op::kRem:
      return !IsFloat(expr->type) &&
             (args[1]->op != Op::kLiteral || args[1]->integer == 0 || args[1]->integer == -1);
    case Op::kIf:
      return Varies(args[0]) && (LoadsElement(args[1]) || LoadsElement(args[2]));
    case Op::kAnd:
    case Op::kOr:
      return LoadsElement(args[1]);
    case Op::kCast:
      return args[0]->op == Op::kSize;
    default:
      return expr->type == Scalar::kBool && expr->op != Op::kNot &&
             (args[0]->op == Op::kSize || args[0]->type == Scalar::kBool);
  }
}

}  // namespace sketchsat::ir
