// Sizes, indices and types. They are elaborated like any expression, so that a def's parameter may
// stand for one, and then read off the preterm.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::elaborate {
namespace {

using syntax::Bounded;
using syntax::Expr;

constexpr std::string_view kWhatSizesAre =
    "a size or an index is made of integers, size names and the indices of generate, "
    "under + - * /. It cannot depend on data, but the positions of lookup, scatter and pick can";

Size Arithmetic(const Preterm& preterm, const Size& a, const Size& b) {
  if (preterm.op == Op::kAdd) return a + b;
  if (preterm.op == Op::kSub) return a - b;
  if (preterm.op != Op::kMul) return preterm.op == Op::kMin ? Min(a, b) : Max(a, b);
  if (a.last_index() >= 0 && b.last_index() >= 0) {
    Fail(preterm.place, "an array index is affine, so it cannot multiply two loop indices",
         "multiply a loop index only by a size or an integer");
  }
  return a * b;
}

// Whether the static `preterm` means the same as a size as it does as an i64, which would wrap.
bool IsPlainSize(const Preterm& preterm) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  const auto literal = [](const Preterm& number) {
    return syntax::IntegerOf(number.digits).value_or(-kLargest);
  };
  if (preterm.op == Op::kLiteral)
    return literal(preterm) > -kLargest && literal(preterm) < kLargest;
  if (!std::ranges::all_of(preterm.args, [](const Preterm* arg) { return IsPlainSize(*arg); }))
    return false;
  if (preterm.op == Op::kMul) return !preterm.args[0]->has_index || !preterm.args[1]->has_index;
  if (preterm.op == Op::kDiv || preterm.op == Op::kRem) return literal(*preterm.args[1]) > 0;
  return preterm.op == Op::kSize || preterm.op == Op::kNeg || preterm.op == Op::kAbs ||
         IsSizeOperator(preterm.op);
}

}  // namespace

Value Elaborator::SizeValue(const Size& size, const Span& place) {
  Preterm& preterm = NewPreterm(Op::kSize, Scalar::kI64, {}, place);
  preterm.sizes = {Bounded(size, place)};
  preterm.has_index = size.last_index() >= 0;
  return {&preterm};
}

// A constant of a narrow type wraps, as its value does.
Size Elaborator::SizeOf(const Preterm& preterm, Slash slash) {
  const Size size = UnwrappedSizeOf(preterm, slash);
  const std::optional<int64_t> value = size.constant();
  const Type type = unifier_.Outermost(preterm.type);
  if (!value || preterm.args.empty() || !type.is_scalar() || !IsInteger(type.scalar())) return size;
  return Convert(Scalar::kI64, type.scalar(), {0, *value}).integer;
}

Size Elaborator::UnwrappedSizeOf(const Preterm& preterm, Slash slash) {
  const Level level(depth_, limits::kTermDepth, preterm.place, "levels in a size");
  Step(preterm.place);
  const auto arg = [&](size_t i) { return SizeOf(*preterm.args[i], slash); };
  switch (preterm.op) {
    case Op::kSize:
      return unifier_.Resolve(preterm.sizes[0]);
    case Op::kLiteral:
      if (const std::optional<int64_t> value = syntax::IntegerOf(preterm.digits))
        return Bounded(*value, preterm.place);
      Fail(preterm.place, "a size or an index is an integer of at most 64 bits");
    case Op::kHole:
      return SizeHole(preterm.name, preterm.place);
    case Op::kNeg:
      return -arg(0);
    case Op::kAbs: {
      const Size size = arg(0);
      // The 0 adds nothing to the value, but shows that it is not negative.
      return Bounded(Max(Max(size, -size), 0), preterm.place);
    }
    case Op::kDiv:
    case Op::kRem:
      return Bounded(Quotient(preterm, slash), preterm.place);
    case Op::kFloor:
      if (preterm.args[0]->op != Op::kDiv) break;
      return Rounded(Atom::Kind::kFloor, *preterm.args[0]->args[0], *preterm.args[0]->args[1]);
    default:
      if (IsSizeOperator(preterm.op)) {
        const Size left = arg(0);
        return Bounded(Arithmetic(preterm, left, arg(1)), preterm.place);
      }
  }
  Fail(preterm.place, "this is no size", kWhatSizesAre);
}

// The value of an i64, if it is affine in sizes and indices.
std::optional<Size> Elaborator::AffineValue(const Preterm& preterm) {
  if (!preterm.is_static || !IsPlainSize(preterm)) return std::nullopt;
  return SizeOf(preterm, Slash::kTruncates);
}

Size Elaborator::SizeHole(const std::string& name, const Span& place) {
  const auto [size, is_new] = holes_->sizes.try_emplace(name);
  if (is_new) size->second = unifier_.NewSize(place);
  return unifier_.Resolve(size->second);
}

Size Elaborator::Divisor(const Preterm& preterm, Slash slash) {
  Size divisor = SizeOf(preterm, slash);
  if (divisor.constant().value_or(1) < 1 || divisor.last_index() >= 0) {
    Fail(preterm.place, "a size or an index can only be divided by a positive size");
  }
  return divisor;
}

Size Elaborator::Rounded(Atom::Kind kind, const Preterm& dividend, const Preterm& divisor) {
  const std::array<Size, 2> operands = {SizeOf(dividend), Divisor(divisor)};
  return Bounded(Combine(kind, operands), divisor.place);
}

// `/` on sizes is exact. With a loop index in it, it truncates as it does on any integer.
Size Elaborator::Quotient(const Preterm& preterm, Slash slash) {
  const Size a = SizeOf(*preterm.args[0], slash);
  const Size b = Divisor(*preterm.args[1], slash);
  if (preterm.op == Op::kDiv && slash == Slash::kExact && !preterm.args[0]->has_index) {
    needs_.push_back({a, b, preterm.place});
    return ExactDiv(a, b);
  }
  const auto divide = preterm.op == Op::kDiv ? FloorDiv : Mod;
  if (LoopFacts().ProvesNonNegative(a)) return divide(a, b);
  return divide(Max(a, 0), b) - divide(Max(-a, 0), b);
}

Facts Elaborator::LoopFacts() const {
  Facts facts;
  for (const auto& [index, count] : loops_) facts.EnterLoop(index, unifier_.Resolve(count));
  return facts;
}

Size Elaborator::Limit(const Size& wanted, const Size& span) const {
  Size limit = Min(wanted, span);
  return limit != wanted && LoopFacts().ProvesLessEqual(wanted, span) ? wanted : limit;
}

Size Elaborator::IndexOf(Value value, const Span& place) {
  const Preterm* preterm = Data(value, place, "a size or an index");
  if (!preterm->may_be_size)
    Fail(place, "a size or an index is needed here, but this is data: " + Describe(value),
         kWhatSizesAre);
  return SizeOf(*preterm);
}

Size Elaborator::ExtentOf(Value value, const Span& place) {
  Size size = IndexOf(value, place);
  if (size.last_index() >= 0) {
    Fail(place, "the length of an array cannot depend on a loop index",
         "run over the whole length, and choose with: if j <= i then x else 0");
  }
  return size;
}

int Elaborator::Constant(Value value, int most, const Span& place) {
  const bool is_static = value.preterm != nullptr && value.preterm->is_static;
  const int64_t constant = is_static ? IndexOf(value, place).constant().value_or(-1) : -1;
  if (constant < 0 || constant > most) {
    Fail(place, "the first argument must be a constant from 0 to " + std::to_string(most));
  }
  return static_cast<int>(constant);
}

Type Elaborator::EvaluateType(const Expr& type, const Env* env) {
  const auto length = [&](const Expr& expr) {
    if (holes_ != nullptr && expr.kind == Expr::Kind::kAny) return unifier_.NewSize(expr.place);
    const bool was_in_length = std::exchange(in_length_, true);
    Size size = ExtentOf(Evaluate(expr, env), expr.place);
    in_length_ = was_in_length;
    if (size.atom() == nullptr || !size.atom()->is_leaf())
      needs_.push_back({size, std::nullopt, expr.place});
    return size;
  };
  const auto unknown = [&](const Expr& expr) {
    if (holes_ == nullptr)
      Fail(expr.place, "a program's types have no unknowns", "leave the type out");
    if (expr.kind == Expr::Kind::kAny) return unifier_.NewType({});
    const auto [named, is_new] = holes_->types.try_emplace(expr.text);
    if (is_new) named->second = unifier_.NewType(TypeClass::kData);
    return named->second;
  };
  return unifier_.Resolve(syntax::ReadType(type, length, unknown), type.place);
}

// A size that is at least 0 just when `condition` holds.
Size Elaborator::Truth(const Preterm& condition) {
  const Op op = condition.op;
  const Span& place = condition.place;
  if (!IsComparison(op) && !IsLogical(op)) {
    Fail(place, "'require' takes comparisons of sizes", "write require(n >= 1 && n % 4 == 0, e)");
  }
  if (op == Op::kNot) return -1 - Truth(*condition.args[0]);
  const auto side = [&](size_t i) {
    const Preterm* part = condition.args[i];
    return IsLogical(op) ? Truth(*part)
                         : ExtentOf({part->written != nullptr ? part->written : part}, place);
  };
  const Size a = side(0);
  const Size b = side(1);
  if (IsLogical(op)) return Bounded(op == Op::kAnd ? Min(a, b) : Max(a, b), place);
  if (IsOrdering(op)) return Margin(op, a, b);
  const Size equal = Facts().Simplify(Min(a - b, b - a));
  return op == Op::kEq ? equal : -1 - equal;
}

void Elaborator::Require(const Preterm& condition) {
  if (condition.op == Op::kAnd) {
    for (const Preterm* part : condition.args) Require(*part);
    return;
  }
  const Size truth = Truth(condition);
  needs_.push_back({truth, std::nullopt, condition.place, ConditionText(truth) + " is required"});
}

// The calls that make a size or speak of sizes; nothing for any other.
std::optional<Value> Elaborator::CallOnSizes(const Function& call,
                                             std::span<const Value> arguments) {
  const Primitive& primitive = *call.primitive;
  const Span& place = call.place;
  const Preterm* first = arguments[0].preterm;
  if (primitive.kind == Primitive::Kind::kRequire) {
    Require(*Data(arguments[0], place, "a condition"));
    return arguments[1];
  }
  if (primitive.name == "size") return SizeValue(IndexOf(arguments[0], place), place);
  if (primitive.name == "mod") {
    for (const Value argument : arguments) {
      if (argument.preterm == nullptr || !argument.preterm->may_be_size)
        Fail(place, "'mod' is for sizes and indices", "write x % y");
    }
    return SizeValue(Rounded(Atom::Kind::kMod, *first, *arguments[1].preterm), place);
  }
  const auto is_i64 = [&](const Preterm* preterm) {
    return unifier_.Outermost(preterm->type) == Scalar::kI64;
  };
  const bool is_ceil = primitive.name == "ceil";
  if ((is_ceil || primitive.op == Op::kFloor) && first != nullptr && first->op == Op::kDiv &&
      first->may_be_size && (is_ceil || is_i64(first))) {
    return SizeValue(
        Rounded(is_ceil ? Atom::Kind::kCeil : Atom::Kind::kFloor, *first->args[0], *first->args[1]),
        place);
  }
  if (is_ceil)
    Fail(place, "'ceil' rounds a quotient of sizes: ceil(n / 4)", "for a float write -floor(-x)");

  // A comparison of sizes is kept as one, since it can show that a read is in bounds.
  if (!IsComparison(primitive.op)) return std::nullopt;
  const Preterm* second = arguments[1].preterm;
  const auto is_plain = [](const Preterm* preterm) {
    return preterm != nullptr && preterm->is_static && IsPlainSize(*preterm);
  };
  if (!is_plain(first) || !is_plain(second) || (!is_i64(first) && !is_i64(second)) ||
      !unifier_.Unify(first->type, second->type, place)) {
    return std::nullopt;
  }
  const auto folded = [&](const Preterm* preterm) {
    Preterm& side = NewPreterm(Op::kSize, Scalar::kI64, {}, preterm->place);
    side.sizes = {SizeOf(*preterm, Slash::kTruncates)};
    side.written = preterm;
    return &side;
  };
  return Value{&NewPreterm(primitive.op, Scalar::kBool, {folded(first), folded(second)}, place)};
}

}  // namespace sketchsat::elaborate
