// reduceRange, which is a fold over the steps between its bounds, and pick, by which data becomes
// an index.

#include <algorithm>
#include <array>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::elaborate {

Value Elaborator::Unwrapped(Value op, LoopInfo& loop) {
  while (op.function != nullptr && op.function->kind == Function::Kind::kCommutative) {
    loop.commutative = loop.associative;
    op = op.function->parts[0];
  }
  return op;
}

const Preterm* Elaborator::Binder(VarId var, const Type& type, const Preterm* body,
                                  std::string name) {
  Preterm& lambda = NewPreterm(Op::kLambda, Type::Function(type, body->type), {body}, body->place);
  lambda.var = var;
  lambda.name = std::move(name);
  return &lambda;
}

Value Elaborator::Pick(const Size& length, const Preterm* position, const Span& place,
                       absl::FunctionRef<const Preterm*(VarId)> lambda) {
  const VarId index = fresh_();
  loops_.emplace_back(index, length);
  const Preterm* function = lambda(index);
  loops_.pop_back();
  Preterm& pick = NewPreterm(Op::kPick, function->args[0]->type, {position, function}, place);
  pick.sizes = {length, 1, length};
  return {&pick};
}

Value Elaborator::CallPick(const Function& call, std::span<const Value> arguments) {
  const Preterm* position = arguments[1].preterm;
  if (position == nullptr || !unifier_.Restrict(position->type, TypeClass::kInteger))
    Mismatch(call, 1, "an integer", arguments[1]);
  if (!IsFunction(arguments[2]) && holes_ == nullptr) Mismatch(call, 2, "a function", arguments[2]);
  return Pick(ExtentOf(arguments[0], call.place), position, call.place, [&](VarId index) {
    const Preterm* parameter = SizeValue(Size::Index(index), call.place).preterm;
    return Lambda(arguments[2], {&parameter, 1}, call);
  });
}

// The fold over `range` whose steps, from `first` on, take in the element at `position`.
Value Elaborator::FoldOver(Head range, const Function& call, std::span<const Value> arguments,
                           absl::FunctionRef<Value(const Size&)> position, const Size& first) {
  const Span& place = call.place;
  const Preterm* init = arguments[1].preterm;
  const Preterm* accumulator = Variable(init->type, place);
  const VarId index = fresh_();
  loops_.emplace_back(index, range.count());
  Value step = Block([&] {
    const Value at = position(Size::Index(index));
    const Preterm* element =
        Data(Apply(arguments[4], {&at, 1}, place), place, "the result of the function given here");
    // As for `reduce`, an operator on two types cannot be associative.
    range.loop.associative = unifier_.Unify(init->type, element->type, place);
    const Value op = Unwrapped(arguments[0], range.loop);
    const std::array parameters = {accumulator, Variable(element->type, place)};
    const Preterm* combine = Lambda(op, parameters, call)->args[0];
    const Preterm& result = *combine->args[0];
    if (!unifier_.Unify(init->type, result.type, place)) StepMismatch(call, init->type, result);
    // Only an operator that may be regrouped, and is no primitive, is kept apart from its operand.
    const auto is_variable = [](const Preterm* x) { return x->op == Op::kVar; };
    if (!range.loop.associative || unifier_.Resolve(init->type, place).HasArray() ||
        (IsArithmetic(result.op) && std::ranges::all_of(result.args, is_variable))) {
      return Apply(op, std::array{Value{accumulator}, Value{element}}, place);
    }
    Preterm& let = NewPreterm(Op::kLet, init->type, {element, combine}, place);
    let.binds_operand = true;
    return Value{&let};
  });
  loops_.pop_back();
  if (first != 0) {
    const std::array sides = {SizeValue(Size::Index(index), place), SizeValue(first, place)};
    const Value has_begun = CallPrimitive(PrimitiveValue(*FindPrimitive(">="), place), sides);
    step = Choose(has_begun.preterm, step, {accumulator}, place);
  }
  Preterm& fold = preterms_.emplace_back();
  static_cast<Head&>(fold) = std::move(range);
  fold.type = init->type;
  fold.args = {init, Binder(index, Scalar::kI64, Binder(accumulator->var, init->type, step.preterm),
                            ParameterName(arguments[4], 0))};
  return {Complete(fold, place)};
}

Value Elaborator::FoldBetween(const Size& low, const Size& high, const Function& call,
                              std::span<const Value> arguments) {
  const Facts facts = LoopFacts();
  const auto not_negative = [](const Size& x) {
    return Facts().ProvesNonNegative(x) ? x : Max(x, 0);
  };
  // If only the start moves, all runs take the same element in the same step. A tile of them can
  // then share its loads.
  if (low.last_index() >= 0 && high.last_index() < 0 && facts.ProvesNonNegative(low)) {
    const auto itself = [&](const Size& step) { return SizeValue(step, call.place); };
    return FoldOver(WholeLoop(Op::kFold, not_negative(high)), call, arguments, itself, low);
  }
  const Size count = high - low;
  std::vector<VarId> indices;
  for (const auto& [index, trips] : loops_) indices.push_back(index);
  const std::vector<Size> bounds = facts.UpperBounds(count, indices);
  Size span = bounds.empty() ? kEndless : bounds[0];
  // A sketch calls the rows of a triangle `n`, although the longest has n-1 elements.
  if (count.last_index() >= 0 && !span.constant())
    span = span - std::min<int64_t>(span.constant_part(), 0);
  Head range = WholeLoop(Op::kFold, not_negative(span));
  range.sizes[2] = count.last_index() < 0 ? range.span() : Limit(count, range.span());
  return FoldOver(std::move(range), call, arguments,
                  [&](const Size& step) { return SizeValue(low + step, call.place); });
}

Value Elaborator::CallReduceRange(const Function& call, std::span<const Value> arguments) {
  const Span& place = call.place;
  for (const size_t i : {0, 4}) {
    if (!IsFunction(arguments[i]) && holes_ == nullptr)
      Mismatch(call, i, "a function", arguments[i]);
  }
  Data(arguments[1], place, "the start of a reduction");
  for (const size_t i : {2, 3}) {
    const Preterm* bound = arguments[i].preterm;
    if (bound == nullptr || !unifier_.Unify(bound->type, Scalar::kI64, place))
      Mismatch(call, i, "i64", arguments[i]);
  }
  const std::optional<Size> affine_low = AffineValue(*arguments[2].preterm);
  const std::optional<Size> affine_high = AffineValue(*arguments[3].preterm);
  if (affine_low && affine_high) return FoldBetween(*affine_low, *affine_high, call, arguments);

  const auto operation = [&](Op op, const Preterm* a, const Preterm* b) {
    return &NewPreterm(op, Scalar::kI64, {a, b}, place);
  };
  return Block([&] {
    // A let would stand between the loops around it, and a conversion is soon repeated.
    const Preterm* low = arguments[2].preterm;
    if (low->op != Op::kCast || !low->args[0]->is_cheap) low = Share({low}).preterm;
    const auto position = [&](const Size& step) {
      Preterm* sum = operation(Op::kAdd, low, SizeValue(step, place).preterm);
      sum->is_static = sum->may_be_size = false;
      return Value{sum};
    };
    // The maximum keeps the difference of two wild bounds from wrapping.
    const Preterm* count = operation(Op::kSub, operation(Op::kMax, arguments[3].preterm, low), low);
    return Pick(kEndless, count, place, [&](VarId steps) {
      const Head range = {.op = Op::kFold, .sizes = {kEndless, 1, Size::Index(steps)}};
      const Value fold = FoldOver(range, call, arguments, position);
      return Binder(steps, Scalar::kI64, fold.preterm, "steps");
    });
  });
}

}  // namespace sketchsat::elaborate
