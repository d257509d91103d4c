// The constructors of expressions, and the folding that they do.

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/hash/hash.h"
#include "sketchsat/codegen/ir/conversions.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

Expr Make(ExprNode node) {
  node.hash = absl::HashOf(node.op, node.type, std::bit_cast<uint64_t>(node.real), node.integer,
                           node.buffer.get(), node.indices);
  for (const Expr& arg : node.args) {
    node.hash = absl::HashOf(node.hash, arg->hash);
    node.height = std::max(node.height, arg->height + 1);
  }
  PollInterrupt();
  return std::make_shared<const ExprNode>(std::move(node));
}

Expr Truth(bool value) { return Literal(Scalar::kBool, 0, value ? 1 : 0); }

bool IsLiteral(const Expr& expr, int value) {
  return expr->op == Op::kLiteral &&
         (IsFloat(expr->type) ? expr->real == value : expr->integer == value);
}

// Sizes do not wrap, so only literals that are too small to make them may join them.
std::optional<Size> AsSize(const Expr& expr) {
  constexpr int64_t kSmall = int64_t{1} << 31;
  if (expr->op == Op::kSize) return expr->indices[0];
  if (expr->op != Op::kLiteral || expr->type != Scalar::kI64) return std::nullopt;
  if (expr->integer < -kSmall || expr->integer > kSmall) return std::nullopt;
  return expr->integer;
}

Expr FoldSizes(Op op, const Size& a, const Size& b) {
  switch (op) {
    case Op::kAdd:
      return SizeValue(a + b);
    case Op::kSub:
      return SizeValue(a - b);
    case Op::kLt:
    case Op::kLe:
    case Op::kGt:
    case Op::kGe:
      return NonNegative({{Margin(op, a, b)}});
    case Op::kEq:
    case Op::kNe: {
      // Two bounds on an index can become those of its loop.
      const auto is_involved = [](const Atom& x) { return !x.is_leaf() && x.last_index >= 0; };
      const Size gap = a - b;
      if (!gap.constant() && (gap.last_index() < 0 || AnyAtom(gap, is_involved))) return nullptr;
      const Expr equal = NonNegative({{gap, -gap}});
      return op == Op::kEq ? equal : Operation(Op::kNot, Scalar::kBool, {equal});
    }
    default:
      return nullptr;
  }
}

Expr FoldProduct(Scalar type, const Expr& factor, const Expr& other) {
  if (IsLiteral(factor, 1)) return other;
  if (IsLiteral(factor, -1)) return Operation(Op::kNeg, type, {other});
  // A float's product with 0 stays: it is NaN for an infinity.
  return IsLiteral(factor, 0) && !IsFloat(type) ? factor : nullptr;
}

Expr FoldQuotient(Scalar type, const Expr& a, const Expr& b) {
  if (IsLiteral(b, 1)) return a;
  if (b->op != Op::kLiteral || !IsFloat(type)) return nullptr;
  int exponent = 0;
  const bool exact = std::abs(std::frexp(b->real, &exponent)) == 0.5 && std::abs(exponent) < 100;
  return exact ? Operation(Op::kMul, type, {a, Literal(type, 1 / b->real, 0)}) : nullptr;
}

Expr FoldBinary(Op op, Scalar type, const Expr& a, const Expr& b) {
  if (const auto x = AsSize(a), y = AsSize(b); x && y) {
    if (Expr folded = FoldSizes(op, *x, *y)) return folded;
  }
  if (IsComparison(op) && !IsFloat(a->type) && Equal(a, b)) {
    return Truth(op == Op::kEq || op == Op::kLe || op == Op::kGe);
  }
  switch (op) {
    case Op::kAdd:
      if (!IsFloat(type) && IsLiteral(a, 0)) return b;
      [[fallthrough]];
    case Op::kSub:
      if (!IsFloat(type) && IsLiteral(b, 0)) return a;
      if (b->op != Op::kNeg) return nullptr;
      return Operation(op == Op::kAdd ? Op::kSub : Op::kAdd, type, {a, b->args[0]});
    case Op::kMul:
      if (Expr folded = FoldProduct(type, a, b)) return folded;
      return FoldProduct(type, b, a);
    case Op::kDiv:
      return FoldQuotient(type, a, b);
    case Op::kBitOr:
    case Op::kBitXor:
      if (IsLiteral(a, 0)) return b;
      [[fallthrough]];
    case Op::kShiftLeft:
    case Op::kShiftRight:
      return IsLiteral(b, 0) ? a : nullptr;
    case Op::kAnd:
    case Op::kOr: {
      const int neutral = op == Op::kAnd ? 1 : 0;
      if (a->op == Op::kLiteral) return a->integer == neutral ? b : a;
      if (b->op == Op::kLiteral) return b->integer == neutral ? a : b;
      return nullptr;
    }
    default:
      return nullptr;
  }
}

Expr FoldUnary(Op op, Scalar type, const Expr& x) {
  if (op == Op::kCast && x->type == type) return x;
  if (op == x->op && (op == Op::kNeg || op == Op::kNot)) return x->args[0];
  if (op == Op::kNot && x->op == Op::kGe) {
    if (const auto sizes = AsNonNegative(x)) return FoldSizes(Op::kLt, sizes->front(), 0);
  }
  if (op == Op::kNot && (x->op == Op::kOr || x->op == Op::kAnd)) {
    return Operation(x->op == Op::kOr ? Op::kAnd : Op::kOr, type,
                     {Operation(op, type, {x->args[0]}), Operation(op, type, {x->args[1]})});
  }
  return nullptr;
}

Expr Fold(Op op, Scalar type, const std::vector<Expr>& args) {
  const auto is_literal = [](const Expr& arg) { return arg->op == Op::kLiteral; };
  if (op != Op::kIf && std::ranges::all_of(args, is_literal)) {
    const Number a{args.front()->real, args.front()->integer};
    const Number b{args.back()->real, args.back()->integer};
    const Scalar from = args[0]->type;
    const Number value = op == Op::kCast ? Convert(from, type, a) : Compute(op, from, a, b);
    return Literal(type, value.real, value.integer);
  }
  if (args.size() == 1) return FoldUnary(op, type, args[0]);
  if (args.size() == 2) return FoldBinary(op, type, args[0], args[1]);
  if (args[0]->op == Op::kLiteral) return args[args[0]->integer != 0 ? 1 : 2];
  return Equal(args[1], args[2]) ? args[1] : nullptr;
}

}  // namespace

Expr Literal(Scalar type, double real, int64_t integer) {
  if (!IsFloat(type)) return Make({.type = type, .integer = integer});
  return Make({.type = type, .real = Rounded(type, real)});
}

Expr SizeValue(Size size) {
  if (size.constant()) return Literal(Scalar::kI64, 0, size.constant_part());
  return Make({.op = Op::kSize, .type = Scalar::kI64, .indices = {std::move(size)}});
}

Expr Load(BufferRef buffer, std::vector<Size> indices) {
  if (buffer->role == Buffer::Role::kTable) {
    const int64_t at = buffer->Offset(indices).constant().value_or(-1);
    if (at >= 0 && at < std::ssize(buffer->elements)) return buffer->elements[at];
  }
  const Scalar type = buffer->scalar;
  return Make(
      {.op = Op::kAt, .type = type, .buffer = std::move(buffer), .indices = std::move(indices)});
}

Expr Lookup(BufferRef buffer, std::vector<Size> indices, std::vector<Expr> args) {
  const Scalar type = buffer->scalar;
  return Make({.op = Op::kLookup,
               .type = type,
               .buffer = std::move(buffer),
               .indices = std::move(indices),
               .args = std::move(args)});
}

Expr Operation(Op op, Scalar type, std::vector<Expr> args) {
  if (op == Op::kCall) return Make({.op = op, .type = type, .args = std::move(args)});
  if (Expr folded = Fold(op, type, args)) return folded;
  if (Expr plain = WithPlainConversions(op, type, args)) return plain;
  return Make({.op = op, .type = type, .args = std::move(args)});
}

Expr NonNegative(std::span<const Size> sizes) {
  Expr all = Truth(true);
  for (const Size& size : sizes) {
    Expr one =
        size.constant()
            ? Truth(size.constant_part() >= 0)
            : Make({.op = Op::kGe, .type = Scalar::kBool, .args = {SizeValue(size), SizeValue(0)}});
    all = Operation(Op::kAnd, Scalar::kBool, {std::move(all), std::move(one)});
  }
  return all;
}

std::optional<std::vector<Size>> AsNonNegative(const Expr& condition) {
  const std::vector<Expr>& args = condition->args;
  if (condition->op == Op::kGe && args[0]->op == Op::kSize && IsLiteral(args[1], 0)) {
    return args[0]->indices;
  }
  if (condition->op != Op::kAnd) return std::nullopt;
  std::optional<std::vector<Size>> sizes = AsNonNegative(args[0]);
  const std::optional<std::vector<Size>> more = AsNonNegative(args[1]);
  if (!sizes || !more) return std::nullopt;
  sizes->insert(sizes->end(), more->begin(), more->end());
  return sizes;
}

bool IsLazy(const ExprNode& node, size_t arg) {
  return arg > 0 && (node.op == Op::kIf || node.op == Op::kAnd || node.op == Op::kOr);
}

bool Equal(const Expr& a, const Expr& b) {
  if (a == b) return true;
  return a->hash == b->hash && a->op == b->op && a->type == b->type &&
         std::bit_cast<uint64_t>(a->real) == std::bit_cast<uint64_t>(b->real) &&
         a->integer == b->integer && a->buffer == b->buffer && a->indices == b->indices &&
         std::ranges::equal(a->args, b->args, Equal);
}

}  // namespace sketchsat::ir
