#include "sketchsat/codegen/ir/conversions.h"

#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir {
namespace {

// An integer of 64 bits that an f64 holds, and that rounds to the same bf16 as `x`. Of the low bits
// of a large one, it only matters whether any is set.
Expr WithStickyBit(const Expr& x) {
  constexpr int64_t kLow = 0x7ff;
  const auto number = [&](int64_t value) { return Literal(x->type, 0, value); };
  const auto apply = [&](Op op, const Expr& a, const Expr& b) {
    return Operation(op, x->type, {a, b});
  };
  const Expr carried = apply(Op::kAdd, apply(Op::kBitAnd, x, number(kLow)), number(kLow));
  const Expr sticky = apply(Op::kBitAnd, apply(Op::kBitOr, x, carried), number(~kLow));
  const Expr is_large = Operation(Op::kGt, Scalar::kBool,
                                  {Operation(Op::kAbs, x->type, {x}), number(int64_t{1} << 53)});
  return Operation(Op::kIf, x->type, {is_large, sticky, x});
}

// A float that rounds to the same f16 or bf16 as `x`, which is no float.
Expr BeforeRounding(Scalar half, const Expr& x) {
  // What an f32 rounds is too large for an f16 anyway.
  if (half == Scalar::kF16 || ScalarBytes(x->type) < 4) return As(Scalar::kF32, x);
  return As(Scalar::kF64, ScalarBytes(x->type) == 4 ? x : WithStickyBit(x));
}

// Whether `x` is a field of the bits of a narrower integer. It is better taken from the wide one:
// several fields then share one conversion, and few machines can shift bytes.
bool IsFieldOfNarrower(const Expr& x, Scalar type) {
  return (x->op == Op::kBitAnd || x->op == Op::kShiftRight) && x->args[1]->op == Op::kLiteral &&
         ScalarBytes(x->type) < ScalarBytes(type) && (IsSigned(type) || !IsSigned(x->type));
}

Expr WideField(const Expr& field, Scalar type) {
  const int64_t last_bit = 8 * ScalarBytes(field->type) - 1;
  const Expr& constant = field->args[1];
  return Operation(
      field->op, type,
      {As(type, field->args[0]),
       IsShift(field->op) ? Literal(type, 0, constant->integer & last_bit) : As(type, constant)});
}

}  // namespace

Expr WithPlainConversions(Op op, Scalar type, const std::vector<Expr>& args) {
  const Expr& x = args[0];
  if (IsComparison(op) && IsHalf(x->type)) {
    return Operation(op, type, {As(Scalar::kF32, x), As(Scalar::kF32, args[1])});
  }
  if (op != Op::kCast) return nullptr;
  if (IsHalf(x->type)) return type == Scalar::kF32 ? nullptr : As(type, As(Scalar::kF32, x));
  if (IsHalf(type)) return IsFloat(x->type) ? nullptr : As(type, BeforeRounding(type, x));
  if (IsInteger(type) && IsFieldOfNarrower(x, type)) return WideField(x, type);
  const bool is_field = IsFloat(type) && IsFieldOfNarrower(x, Scalar::kI32);
  return is_field ? As(type, WideField(x, Scalar::kI32)) : nullptr;
}

}  // namespace sketchsat::ir
