// Sizes, indices and types. They are elaborated like any expression, so that a def's parameter may
// stand for one, and then read off the draft.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/frontend/parse/read_type.h"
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
    "under + - * /; it cannot depend on data";

Size Arithmetic(const Draft& draft, const Size& a, const Size& b) {
  if (draft.op == Op::kAdd) return a + b;
  if (draft.op == Op::kSub) return a - b;
  if (draft.op != Op::kMul) return draft.op == Op::kMin ? Min(a, b) : Max(a, b);
  if (a.last_index() >= 0 && b.last_index() >= 0) {
    Fail(draft.place, "an array index is affine, so it cannot multiply two loop indices",
         "multiply a loop index only by a size or an integer");
  }
  return a * b;
}

// Whether the static `draft` means the same as a size as it does as an i64, which would wrap.
bool IsPlainSize(const Draft& draft) {
  constexpr int64_t kLargest = int64_t{1} << 24;
  const auto literal = [](const Draft& number) {
    return syntax::IntegerOf(number.digits).value_or(-kLargest);
  };
  if (draft.op == Op::kLiteral) return literal(draft) > -kLargest && literal(draft) < kLargest;
  if (!std::ranges::all_of(draft.args, [](const Draft* arg) { return IsPlainSize(*arg); }))
    return false;
  if (draft.op == Op::kMul) return !draft.args[0]->has_index || !draft.args[1]->has_index;
  if (draft.op == Op::kDiv || draft.op == Op::kRem) return literal(*draft.args[1]) > 0;
  return draft.op == Op::kSize || draft.op == Op::kNeg || draft.op == Op::kAbs ||
         IsSizeOperator(draft.op);
}

}  // namespace

Value Elaborator::SizeValue(const Size& size, const Span& place) {
  Draft& draft = NewDraft(Op::kSize, Scalar::kI64, {}, place);
  draft.sizes = {Bounded(size, place)};
  draft.has_index = size.last_index() >= 0;
  return {&draft};
}

Size Elaborator::SizeOf(const Draft& draft, Slash slash) {
  const Level level(depth_, limits::kTermDepth, draft.place, "levels in a size");
  Step(draft.place);
  const auto arg = [&](size_t i) { return SizeOf(*draft.args[i], slash); };
  switch (draft.op) {
    case Op::kSize:
      return unifier_.Resolve(draft.sizes[0]);
    case Op::kLiteral:
      if (const std::optional<int64_t> value = syntax::IntegerOf(draft.digits))
        return Bounded(*value, draft.place);
      Fail(draft.place, "a size or an index is an integer of at most 64 bits");
    case Op::kHole:
      return SizeHole(draft.name, draft.place);
    case Op::kNeg:
      return -arg(0);
    case Op::kAbs: {
      const Size size = arg(0);
      // The 0 adds nothing to the value, but shows that it is not negative.
      return Bounded(Max(Max(size, -size), 0), draft.place);
    }
    case Op::kDiv:
    case Op::kRem:
      return Bounded(Quotient(draft, slash), draft.place);
    case Op::kFloor:
      if (draft.args[0]->op != Op::kDiv) break;
      return Rounded(Atom::Kind::kFloor, *draft.args[0]->args[0], *draft.args[0]->args[1]);
    default:
      if (IsSizeOperator(draft.op)) {
        const Size left = arg(0);
        return Bounded(Arithmetic(draft, left, arg(1)), draft.place);
      }
  }
  Fail(draft.place, "this is no size", kWhatSizesAre);
}

Size Elaborator::SizeHole(const std::string& name, const Span& place) {
  const auto [size, is_new] = holes_->sizes.try_emplace(name);
  if (is_new) size->second = unifier_.NewSize(place);
  return unifier_.Resolve(size->second);
}

Size Elaborator::Divisor(const Draft& draft, Slash slash) {
  Size divisor = SizeOf(draft, slash);
  if (divisor.constant().value_or(1) < 1 || divisor.last_index() >= 0) {
    Fail(draft.place, "a size or an index can only be divided by a positive size");
  }
  return divisor;
}

Size Elaborator::Rounded(Atom::Kind kind, const Draft& dividend, const Draft& divisor) {
  const std::array<Size, 2> operands = {SizeOf(dividend), Divisor(divisor)};
  return Bounded(Combine(kind, operands), divisor.place);
}

// `/` on sizes is exact. With a loop index in it, it truncates as it does on any integer.
Size Elaborator::Quotient(const Draft& draft, Slash slash) {
  const Size a = SizeOf(*draft.args[0], slash);
  const Size b = Divisor(*draft.args[1], slash);
  if (draft.op == Op::kDiv && slash == Slash::kExact && !draft.args[0]->has_index) {
    needs_.push_back({a, b, draft.place});
    return ExactDiv(a, b);
  }
  const auto divide = draft.op == Op::kDiv ? FloorDiv : Mod;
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
  const Draft* draft = Data(value, place, "a size or an index");
  if (!draft->may_be_size)
    Fail(place, "a size or an index is needed here, but this is data: " + Describe(value),
         kWhatSizesAre);
  return SizeOf(*draft);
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
  const bool is_static = value.draft != nullptr && value.draft->is_static;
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
Size Elaborator::Truth(const Draft& condition) {
  const Op op = condition.op;
  const Span& place = condition.place;
  if (!IsComparison(op) && !IsLogical(op)) {
    Fail(place, "'require' takes comparisons of sizes", "write require(n >= 1 && n % 4 == 0, e)");
  }
  if (op == Op::kNot) return -1 - Truth(*condition.args[0]);
  const auto side = [&](size_t i) {
    const Draft* part = condition.args[i];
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

void Elaborator::Require(const Draft& condition) {
  if (condition.op == Op::kAnd) {
    for (const Draft* part : condition.args) Require(*part);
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
  const Draft* first = arguments[0].draft;
  if (primitive.kind == Primitive::Kind::kRequire) {
    Require(*Data(arguments[0], place, "a condition"));
    return arguments[1];
  }
  if (primitive.name == "size") return SizeValue(IndexOf(arguments[0], place), place);
  if (primitive.name == "mod") {
    for (const Value argument : arguments) {
      if (argument.draft == nullptr || !argument.draft->may_be_size)
        Fail(place, "'mod' is for sizes and indices", "write x % y");
    }
    return SizeValue(Rounded(Atom::Kind::kMod, *first, *arguments[1].draft), place);
  }
  const auto is_i64 = [&](const Draft* draft) {
    return unifier_.Outermost(draft->type) == Scalar::kI64;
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
  const Draft* second = arguments[1].draft;
  const auto is_plain = [](const Draft* draft) {
    return draft != nullptr && draft->is_static && IsPlainSize(*draft);
  };
  if (!is_plain(first) || !is_plain(second) || (!is_i64(first) && !is_i64(second)) ||
      !unifier_.Unify(first->type, second->type, place)) {
    return std::nullopt;
  }
  const auto folded = [&](const Draft* draft) {
    Draft& side = NewDraft(Op::kSize, Scalar::kI64, {}, draft->place);
    side.sizes = {SizeOf(*draft, Slash::kTruncates)};
    side.written = draft;
    return &side;
  };
  return Value{&NewDraft(primitive.op, Scalar::kBool, {folded(first), folded(second)}, place)};
}

}  // namespace sketchsat::elaborate
