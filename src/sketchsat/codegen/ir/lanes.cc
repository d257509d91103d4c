#include "sketchsat/codegen/ir/lanes.h"

#include <algorithm>

#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir {
namespace {

// Whether an i64 is one more in each step of `var`.
bool CountsUp(const Expr& expr, VarId var, absl::FunctionRef<bool(const Expr&)> varies) {
  if (expr->op == Op::kSize) {
    const std::optional<Size::Linear> linear = expr->indices[0].LinearIn(var);
    return linear && linear->coefficient == 1;
  }
  if (expr->op != Op::kAdd && expr->op != Op::kSub) return false;
  if (!varies(expr->args[1])) return CountsUp(expr->args[0], var, varies);
  return expr->op == Op::kAdd && !varies(expr->args[0]) && CountsUp(expr->args[1], var, varies);
}

// Whether a test of sizes holds in all steps of `var` but the first.
bool IsPastFirstStep(const Expr& test, VarId var) {
  const std::vector<Size> sizes = AsNonNegative(test).value_or(std::vector<Size>{-1});
  return std::ranges::all_of(sizes, [&](const Size& size) {
    return Facts().ProvesNonNegative(size.Substitute(var, Size::Index(var) + 1));
  });
}

bool LeavesVectors(const Expr& expr, const Lanes& lanes) {
  if (!lanes.Varies(expr) || AsNonNegative(expr)) return false;
  if (expr->op == Op::kAt && !expr->indices.empty()) {
    const Size stride = lanes.Stride(*expr->buffer, expr->indices).value_or(0);
    return !IsShortStride(stride) || stride.constant_part() < 0;
  }
  return lanes.IsByLane(expr) || std::ranges::any_of(expr->args, [&](const Expr& arg) {
           return LeavesVectors(arg, lanes);
         });
}

}  // namespace

Expr CombinedByHalves(Op op, std::vector<Expr> parts) {
  while (parts.size() > 1) {
    const size_t kept = (parts.size() + 1) / 2;
    for (size_t i = kept; i < parts.size(); ++i) {
      parts[i - kept] = Operation(op, parts[i]->type, {parts[i - kept], parts[i]});
    }
    parts.resize(kept);
  }
  return parts[0];
}

bool LoadsElement(const Expr& expr) {
  return AnyNode(expr, [](const ExprNode& x) { return x.buffer && !x.indices.empty(); });
}

Lanes::Lanes(const Stmt& loop) : var_(loop.loop.var) {
  for (const Stmt& stmt : loop.body) {
    if (stmt.names_value() && Varies(stmt.value)) varying_.insert(stmt.buffer.get());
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
    case Op::kLookup:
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

Lanes::Looked Lanes::HowLooked(const ExprNode& lookup) const {
  const auto varying = std::ranges::count_if(lookup.args, [&](const Expr& x) { return Varies(x); });
  if (varying == 0) return Looked::kAlike;
  const std::optional<Position> position = PositionAt(lookup, lookup.indices.back());
  if (varying > 1 || !position || !Varies(position->value) || Mentions(lookup.indices, var_) ||
      lookup.type == Scalar::kBool) {
    return Looked::kOtherwise;
  }
  if (CountsUp(position->value, var_, [&](const Expr& x) { return Varies(x); }))
    return Looked::kRun;
  const Scalar type = position->value->type;
  const bool fits = type == Scalar::kI32 || ScalarBytes(type) < ScalarBytes(Scalar::kI32);
  return fits && ScalarBytes(lookup.type) >= 4 ? Looked::kGathered : Looked::kOtherwise;
}

Expr StepOfLaneScan(const Stmt& loop) {
  const LoopInfo& info = loop.loop.info;
  if (!info.scans || !info.auxiliary || !info.associative || loop.body.size() != 1) return nullptr;
  const Stmt& store = loop.body[0];
  if (!store.is(Stmt::Kind::kStore)) return nullptr;
  // The first element of a block has nothing before it.
  const Expr& step = store.value->op == Op::kIf ? store.value->args[1] : store.value;
  if (!Commutes(step->op) || step->type == Scalar::kBool) return nullptr;
  const Lanes lanes(loop);
  std::vector<Size> last = store.indices;
  for (Size& index : last) index = index.Substitute(loop.loop.var, Size::Index(loop.loop.var) - 1);
  const Expr& before = step->args[0];
  const Expr& next = step->args[1];
  const bool starts = before->op == Op::kIf && AsNonNegative(before->args[0]);
  const bool is_dense = next->op == Op::kAt && lanes.IsContiguous(*next->buffer, next->indices) &&
                        lanes.IsContiguous(*store.buffer, store.indices);
  return is_dense && next->buffer != store.buffer &&
                 Equal(starts ? before->args[1] : before, Load(store.buffer, last)) &&
                 (!starts || IsPastFirstStep(before->args[0], loop.loop.var))
             ? step
             : nullptr;
}

bool KeepsToVectors(const Stmt& loop) {
  const Lanes lanes(loop);
  return std::ranges::none_of(loop.body,
                              [&](const Stmt& stmt) { return LeavesVectors(stmt.value, lanes); });
}

}  // namespace sketchsat::ir
