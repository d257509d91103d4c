#include "sketchsat/frontend/elaborate/elaborator.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::elaborate {
namespace {

using syntax::Expr;

constexpr std::string_view kExpansionLevels = "levels in the expansion of defs and functions";
// Past this size even a view gets a variable, so that copies of copies cannot multiply.
constexpr int kLargestCopy = 200;

bool OnlyMovesData(const Head& head) {
  return MovesData(head.op) || (head.op == Op::kMap && head.loop == LoopInfo{});
}

void Classify(Preterm& preterm) {
  preterm.is_static = preterm.op == Op::kLiteral || preterm.op == Op::kSize ||
                      preterm.op == Op::kIf || IsArithmetic(preterm.op);
  preterm.may_be_size = preterm.op == Op::kLiteral || preterm.op == Op::kSize ||
                        preterm.op == Op::kHole || preterm.op == Op::kNeg ||
                        preterm.op == Op::kAbs || preterm.op == Op::kFloor ||
                        IsSizeOperator(preterm.op);
  bool has_cheap_parts = true;
  for (const Preterm* arg : preterm.args) {
    preterm.is_static &= arg->is_static;
    preterm.may_be_size &= arg->may_be_size;
    preterm.has_index |= arg->has_index;
    has_cheap_parts &= arg->is_cheap;
    preterm.nodes = std::min(preterm.nodes + arg->nodes, kLargestCopy);
  }
  preterm.is_static &= preterm.nodes < kLargestCopy;
  preterm.is_cheap = has_cheap_parts && preterm.nodes < kLargestCopy &&
                     (preterm.is_static || OnlyMovesData(preterm));
}

// `_t`, `_t2` and so on are how the printer spells a let that has no name.
bool IsNoName(std::string_view name) {
  return name.starts_with("_t") &&
         name.find_first_not_of("0123456789", 2) == std::string_view::npos;
}

bool TestsSizes(const Preterm& condition, int depth = 8) {
  if (condition.args.empty() || depth == 0) return false;
  if (IsComparison(condition.op)) return condition.args[0]->op == Op::kSize;
  return condition.type == Scalar::kBool && condition.op != Op::kLet &&
         std::ranges::any_of(condition.args,
                             [&](const Preterm* arg) { return TestsSizes(*arg, depth - 1); });
}

}  // namespace

void Elaborator::Step(const Span& place) {
  if (++steps_ > limits::kExpansionSteps) {
    FailLimit(place, limits::kExpansionSteps, "steps in the expansion of defs and functions",
              "repeat a step with reduceSeq rather than by nesting calls");
  }
}

const Preterm* Elaborator::Complete(Preterm& preterm, const Span& place) {
  Step(place);
  preterm.type = unifier_.Resolve(preterm.type, place);
  preterm.place = place;
  Classify(preterm);
  return &preterm;
}

Preterm& Elaborator::NewPreterm(Op op, Type type, std::vector<const Preterm*> args,
                                const Span& place) {
  Preterm& preterm = preterms_.emplace_back();
  preterm.op = op;
  preterm.type = std::move(type);
  preterm.args = std::move(args);
  Complete(preterm, place);
  return preterm;
}

Function& Elaborator::NewFunction(Function::Kind kind, const Span& place,
                                  std::vector<Value> parts) {
  Step(place);
  Function& function = functions_.emplace_back();
  function.kind = kind;
  function.place = place;
  function.parts = std::move(parts);
  return function;
}

const Env* Elaborator::Scope(const syntax::Def* def) {
  return &envs_.emplace_back(Env{.def = def});
}

const Env* Elaborator::Declare(const Env* env, std::string_view name, Value value) {
  return &envs_.emplace_back(Env{name, value, env, env->def});
}

bool Elaborator::IsFunction(Value value) {
  if (value.preterm == nullptr) return value.function->kind < Function::Kind::kPair;
  return unifier_.Outermost(value.preterm->type).is_function();
}

std::string Elaborator::Describe(Value value) {
  if (value.preterm != nullptr) return unifier_.Describe(value.preterm->type);
  if (value.function->kind == Function::Kind::kPair) return "a pair with a function in it";
  return value.function->kind == Function::Kind::kRange ? "the range of a loop" : "a function";
}

const Preterm* Elaborator::Data(Value value, const Span& place, std::string_view user) {
  if (value.preterm != nullptr && unifier_.Restrict(value.preterm->type, TypeClass::kData))
    return value.preterm;
  std::string fix;
  if (IsFunction(value)) fix = "give the function all its arguments";
  const Function* function = value.function;
  if (function != nullptr && (function->def != nullptr || function->primitive != nullptr)) {
    const bool is_def = function->def != nullptr;
    fix = Quoted(is_def ? function->def->name.text : function->primitive->name) + " has " +
          std::to_string(function->parts.size()) + " of its " +
          std::to_string(is_def ? function->def->parameters.size()
                                : function->primitive->parameters.size()) +
          " arguments here";
  }
  Fail(place, std::string(user) + " must be data, but is " + Describe(value), fix);
}

Value Elaborator::Block(absl::FunctionRef<Value()> body) {
  const auto outer = std::ssize(pending_);
  const Value result = body();
  if (result.preterm == nullptr || std::ssize(pending_) == outer || IsFunction(result))
    return result;
  Preterm& let =
      NewPreterm(Op::kLet, result.preterm->type, {result.preterm}, result.preterm->place);
  let.bindings.assign(pending_.begin() + outer, pending_.end());
  pending_.resize(outer);
  return {&let};
}

Value Elaborator::Bind(Value value, bool is_written, std::string_view name) {
  if (value.preterm == nullptr || value.preterm->is_static || IsFunction(value)) return value;
  Preterm& variable = NewPreterm(Op::kVar, value.preterm->type, {}, value.preterm->place);
  variable.var = fresh_();
  pending_.push_back(
      &bindings_.emplace_back(Binding{variable.var, value.preterm, is_written, std::string(name)}));
  variable.bindings = {pending_.back()};
  return {&variable};
}

Value Elaborator::Share(Value value) {
  return holes_ != nullptr || value.preterm == nullptr || value.preterm->is_cheap
             ? value
             : Bind(value, false);
}

const Env* Elaborator::Match(const Expr& pattern, Value value, const Env* env, bool is_let) {
  if (pattern.kind == Expr::Kind::kName) {
    const std::string_view name = pattern.text;
    return Declare(
        env, name,
        is_let ? Bind(value, true, KeepsNames(env) && !IsNoName(name) ? name : "") : Share(value));
  }
  const bool is_written_out = value.preterm != nullptr && value.preterm->op == Op::kPair;
  if (!is_written_out) value = Share(value);
  for (const int i : {0, 1}) {
    const Value half = is_written_out ? Value{value.preterm->args[i]}
                                      : Half(i == 0 ? Op::kFst : Op::kSnd, value, pattern.place);
    env = Match(pattern.parts[i], half, env, is_let);
  }
  return env;
}

Value Elaborator::Evaluate(const Expr& expr, const Env* env) {
  const Level level(depth_, limits::kTermDepth, expr.place, kExpansionLevels);
  Step(expr.place);
  switch (expr.kind) {
    case Expr::Kind::kName:
      return Name(expr, env);
    case Expr::Kind::kNumber:
      return Number(expr.text, expr.place);
    case Expr::Kind::kHole:
      return Hole(expr);
    case Expr::Kind::kCall:
      return Call(expr, env);
    case Expr::Kind::kOperator:
      return Operator(expr, env);
    case Expr::Kind::kIndex:
      return Index(expr, env);
    case Expr::Kind::kLambda: {
      Function& lambda = NewFunction(Function::Kind::kLambda, expr.place);
      lambda.expr = &expr;
      lambda.env = env;
      return {.function = &lambda};
    }
    case Expr::Kind::kLet:
      return Let(expr, env);
    case Expr::Kind::kIf:
      return If(expr, env);
    case Expr::Kind::kPair: {
      const Value first = Evaluate(expr.parts[0], env);
      return Pair(first, Evaluate(expr.parts[1], env), expr.place);
    }
    case Expr::Kind::kArray:
      return Array(expr, env);
    case Expr::Kind::kTyped: {
      const Value value = Evaluate(expr.parts[0], env);
      return Annotate(value, EvaluateType(expr.parts[1], env), expr.place);
    }
    default:
      Fail(expr.place, "this stands only in a sketch",
           holes_ != nullptr ? "give the variable a name: ?x" : "");
  }
}

Value Elaborator::Name(const Expr& name, const Env* env) {
  for (const Env* local = env; local != nullptr; local = local->outer) {
    if (local->name == name.text) return local->value;
  }
  if (const syntax::Def* def = definitions_.Find(name.text, env->def)) {
    if (def->parameters.empty()) return Expand(*def, {}, name.place);
    Function& function = NewFunction(Function::Kind::kDef, name.place);
    function.def = def;
    return {.function = &function};
  }
  if (const Primitive* primitive = FindPrimitive(name.text)) {
    return {.function = &PrimitiveValue(*primitive, name.place)};
  }
  if (const std::optional<Scalar> scalar = FindScalar(name.text)) {
    Function& cast = NewFunction(Function::Kind::kCast, name.place);
    cast.head.type = *scalar;
    return {.function = &cast};
  }
  if (name.text == "endless") return SizeValue(kEndless, name.place);
  if (name.text == "inf") return Number(name.text, name.place);
  if (name.text == "true" || name.text == "false") {
    Preterm& literal = NewPreterm(Op::kLiteral, Scalar::kBool, {}, name.place);
    literal.integer = name.text == "true" ? 1 : 0;
    return {&literal};
  }
  std::vector<std::string_view> locals;
  for (; env->outer != nullptr; env = env->outer) locals.push_back(env->name);
  if (holes_ != nullptr && holes_->terms.contains(name.text)) {
    Fail(name.place, "unknown name " + Quoted(name.text), "did you mean '?" + name.text + "'?");
  }
  definitions_.Unknown(name, std::move(locals));
}

Value Elaborator::Hole(const Expr& hole) {
  if (holes_ == nullptr)
    Fail(hole.place, "a pattern variable stands only in a rule", "drop the '?'");
  if (const auto size = holes_->sizes.find(hole.text); size != holes_->sizes.end()) {
    return SizeValue(size->second, hole.place);
  }
  const Preterm*& first = holes_->terms[hole.text];
  Preterm& preterm =
      NewPreterm(Op::kHole, first != nullptr ? first->type : unifier_.NewType({}), {}, hole.place);
  preterm.name = hole.text;
  if (first == nullptr) first = &preterm;
  return {&preterm};
}

Value Elaborator::Number(std::string digits, const Span& place) {
  const bool is_float = digits.find_first_of(".eEi") != std::string::npos;
  Preterm& literal = NewPreterm(
      Op::kLiteral, unifier_.NewTypeOfLiteral(is_float ? TypeClass::kFloat : TypeClass::kNumber),
      {}, place);
  literal.digits = std::move(digits);
  return {&literal};
}

Value Elaborator::Call(const Expr& call, const Env* env) {
  std::vector<Value> values(call.parts.size());
  // The last argument first: it is the start of a pipeline, and so are its errors.
  values.back() = Evaluate(call.parts.back(), env);
  for (size_t i = 0; i + 1 < values.size(); ++i) values[i] = Evaluate(call.parts[i], env);
  // In the length of an array type, a size or an input called `max` does not hide the function.
  if (in_length_ && values[0].preterm != nullptr && call.parts[0].kind == Expr::Kind::kName) {
    if (const Primitive* hidden = FindPrimitive(call.parts[0].text))
      values[0] = {.function = &PrimitiveValue(*hidden, call.parts[0].place)};
  }
  return Apply(values[0], std::span(values).subspan(1), call.place);
}

Value Elaborator::Operator(const Expr& expr, const Env* env) {
  const std::vector<Expr>& operands = expr.parts;
  if (expr.text == "&&" || expr.text == "||") return Logic(expr, env);
  std::array<Value, 2> values;
  for (size_t i = 0; i < operands.size(); ++i) values[i] = Evaluate(operands[i], env);
  if (expr.text == ">>") {
    for (const Value value : values) {
      if (IsFunction(value) || (value.preterm != nullptr && value.preterm->op == Op::kHole))
        continue;
      Fail(expr.place, "'>>' composes functions, but is given " + Describe(value),
           "write 'x |> f' to apply a function; " + std::string(syntax::kInsteadOfShift));
    }
    return {.function =
                &NewFunction(Function::Kind::kComposition, expr.place, {values[0], values[1]})};
  }
  const Preterm* operand = values[0].preterm;
  if (expr.text == "-" && operands.size() == 1 && operand != nullptr && !operand->digits.empty() &&
      operand->digits == operands[0].text) {
    return Number("-" + operand->digits, operand->place);
  }
  const Primitive* primitive = FindOperator(expr.text, operands.size());
  if (primitive == nullptr) Fail(expr.place, "unknown operator " + Quoted(expr.text));
  return CallPrimitive(PrimitiveValue(*primitive, expr.place),
                       std::span(values).first(operands.size()));
}

// In `i > 0 && xs[i - 1] > 0.0` the test of the index guards the read, so it becomes an `if`.
Value Elaborator::Logic(const Expr& expr, const Env* env) {
  const std::array<Value, 2> values = {Evaluate(expr.parts[0], env),
                                       Block([&] { return Evaluate(expr.parts[1], env); })};
  const Value plain = CallPrimitive(PrimitiveValue(*FindPrimitive(expr.text), expr.place), values);
  if (!TestsSizes(*values[0].preterm) || values[1].preterm->is_static) return plain;
  const bool is_and = expr.text == "&&";
  Preterm& decided = NewPreterm(Op::kLiteral, Scalar::kBool, {}, expr.place);
  decided.integer = is_and ? 0 : 1;
  return is_and ? Choose(values[0].preterm, values[1], {&decided}, expr.place)
                : Choose(values[0].preterm, {&decided}, values[1], expr.place);
}

Value Elaborator::Let(const Expr& let, const Env* env) {
  const Value value = Evaluate(let.parts[1], env);
  return Block([&] { return Evaluate(let.parts[2], Match(let.parts[0], value, env, true)); });
}

Value Elaborator::If(const Expr& choice, const Env* env) {
  const Span& place = choice.parts[0].place;
  const Preterm* condition = Data(Evaluate(choice.parts[0], env), place, "a condition");
  if (!unifier_.Unify(condition->type, Scalar::kBool, place)) {
    Fail(place, "a condition must be a bool, but this is " + Describe({condition}),
         "compare it: x != 0");
  }
  const Value yes = Block([&] { return Evaluate(choice.parts[1], env); });
  return Choose(condition, yes, Block([&] { return Evaluate(choice.parts[2], env); }),
                choice.place);
}

Value Elaborator::Choose(const Preterm* condition, Value yes, Value no, const Span& place) {
  if (IsFunction(yes) && IsFunction(no)) {
    return {.function =
                &NewFunction(Function::Kind::kChoice, place, {Share({condition}), yes, no})};
  }
  if (yes.preterm == nullptr || no.preterm == nullptr ||
      !unifier_.Unify(yes.preterm->type, no.preterm->type, place)) {
    Fail(place, "the branches of this if differ: " + Describe(yes) + " and " + Describe(no),
         "give both the same type; nothing converts silently");
  }
  return {&NewPreterm(Op::kIf, Data(yes, place, "a branch")->type,
                      {condition, yes.preterm, no.preterm}, place)};
}

Value Elaborator::Pair(Value first, Value second, const Span& place) {
  if (first.preterm == nullptr || second.preterm == nullptr || IsFunction(first) ||
      IsFunction(second)) {
    return {.function = &NewFunction(Function::Kind::kPair, place, {Share(first), Share(second)})};
  }
  constexpr std::string_view kHalf = "half of this pair";
  const Type type = Type::Pair(Data(first, place, kHalf)->type, Data(second, place, kHalf)->type);
  return {&NewPreterm(Op::kPair, type, {first.preterm, second.preterm}, place)};
}

Value Elaborator::Array(const Expr& array, const Env* env) {
  std::vector<const Preterm*> elements;
  for (const Expr& part : array.parts) {
    elements.push_back(Data(Evaluate(part, env), part.place, "an element of an array"));
    if (!unifier_.Unify(elements[0]->type, elements.back()->type, part.place)) {
      Fail(part.place,
           "this element is " + Describe({elements.back()}) + ", but the first is " +
               Describe({elements[0]}),
           "the elements of an array have one type, and its rows one length");
    }
  }
  const Type type = Type::Array(std::ssize(elements), elements[0]->type);
  return {&NewPreterm(Op::kArray, type, std::move(elements), array.place)};
}

Value Elaborator::Index(const Expr& index, const Env* env) {
  const Preterm* array = Data(Evaluate(index.parts[0], env), index.place, "what is indexed");
  Type type = unifier_.Outermost(array->type);
  if (!type.is_array()) {
    type = Type::Array(unifier_.NewSize(index.place), unifier_.NewType(TypeClass::kData));
    if (!unifier_.Unify(array->type, type, index.place)) {
      Fail(index.place, "only an array has elements, but this is " + Describe({array}),
           unifier_.Outermost(array->type).is_pair() ? "write fst(p) or snd(p)" : "drop an index");
    }
  }
  return Read({array}, type.element(), Evaluate(index.parts[1], env), index);
}

// An index that is a choice becomes a choice of reads, each guarded by the test.
Value Elaborator::Read(Value array, const Type& element, Value at, const Expr& index) {
  if (at.preterm != nullptr && at.preterm->op == Op::kIf && at.preterm->is_static) {
    const std::vector<const Preterm*>& choice = at.preterm->args;
    array = Share(array);
    const Value yes = Read(array, element, {choice[1]}, index);
    return Choose(choice[0], yes, Read(array, element, {choice[2]}, index), index.place);
  }
  Size size = IndexOf(at, index.parts[1].place);
  Preterm& read = NewPreterm(Op::kAt, element, {array.preterm}, index.place);
  read.sizes = {std::move(size)};
  return {&read};
}

Value Elaborator::Annotate(Value value, const Type& type, const Span& place) {
  if (value.preterm != nullptr) {
    if (unifier_.Unify(value.preterm->type, type, place)) return value;
  } else if (IsFunction(value) && !type.is_scalar() && !type.is_array() && !type.is_pair()) {
    const Type arrow = Type::Function(unifier_.NewType({}), unifier_.NewType({}));
    if (unifier_.Unify(type, arrow, place)) {
      Function& typed = NewFunction(Function::Kind::kTyped, place, {value});
      typed.head.type = arrow;
      return {.function = &typed};
    }
  } else if (value.function->kind == Function::Kind::kPair && type.is_pair()) {
    const Value first = Annotate(value.function->parts[0], type.first(), place);
    return Pair(first, Annotate(value.function->parts[1], type.second(), place), place);
  }
  Fail(place, "this is declared as " + unifier_.Describe(type) + ", but is " + Describe(value),
       "change one to match the other; nothing converts silently");
}

Value Elaborator::Apply(Value function, std::span<const Value> arguments, const Span& place) {
  const Level level(depth_, limits::kTermDepth, place, kExpansionLevels);
  Step(place);
  while (!arguments.empty()) {
    const Function* callee = function.function;
    if (callee == nullptr ||
        (callee->kind != Function::Kind::kDef && callee->kind != Function::Kind::kPrimitive)) {
      function = callee == nullptr ? ApplyPreterm(function.preterm, arguments[0], place)
                                   : ApplyOnce(*callee, arguments[0], place);
      arguments = arguments.subspan(1);
      continue;
    }
    const bool is_def = callee->kind == Function::Kind::kDef;
    const size_t arity =
        is_def ? callee->def->parameters.size() : callee->primitive->parameters.size();
    const size_t missing = arity - callee->parts.size();
    if (arguments.size() < missing) {
      // A partly applied function may be called many times, so its arguments are computed here.
      Function& partial = NewFunction(callee->kind, place);
      partial = *callee;
      for (const Value argument : arguments) partial.parts.push_back(Share(argument));
      return {.function = &partial};
    }
    std::vector<Value> all = callee->parts;
    for (const Value argument : arguments.first(missing)) all.push_back(argument);
    arguments = arguments.subspan(missing);
    function = is_def ? Expand(*callee->def, all, callee->place) : CallPrimitive(*callee, all);
  }
  return function;
}

Value Elaborator::ApplyOnce(const Function& function, Value argument, const Span& place) {
  const auto apply = [&](size_t part, Value to) {
    return Apply(function.parts[part], {&to, 1}, place);
  };
  switch (function.kind) {
    case Function::Kind::kLambda:
      return Evaluate(function.expr->parts[1],
                      Match(function.expr->parts[0], argument, function.env, false));
    case Function::Kind::kCast:
      return Cast(function.head.type.scalar(), argument, function.place);
    case Function::Kind::kComposition:
      return apply(1, apply(0, argument));
    case Function::Kind::kChoice: {
      argument = Share(argument);
      const Value yes = Block([&] { return apply(1, argument); });
      return Choose(function.parts[0].preterm, yes, Block([&] { return apply(2, argument); }),
                    function.place);
    }
    case Function::Kind::kCommutative:
      return apply(0, argument);
    case Function::Kind::kTyped:
      argument = Annotate(argument, function.head.type.argument(), function.place);
      return Annotate(apply(0, argument), function.head.type.result(), function.place);
    default:
      Fail(place,
           "only a function can be called, but this is " + Describe({.function = &function}));
  }
}

Value Elaborator::ApplyPreterm(const Preterm* function, Value argument, const Span& place) {
  const Type arrow = Type::Function(unifier_.NewType({}), unifier_.NewType({}));
  if (!unifier_.Unify(function->type, arrow, place)) {
    const bool is_array = unifier_.Outermost(function->type).is_array();
    Fail(
        place,
        "one argument too many: only a function can be called, but this is " + Describe({function}),
        is_array ? "check the number of arguments; an element is read with xs[i]"
                 : "check the number of arguments");
  }
  const Preterm* given = Reify(argument, place);
  if (!unifier_.Unify(arrow.argument(), given->type, place)) {
    Fail(place,
         "this function takes " + unifier_.Describe(arrow.argument()) + ", but is given " +
             Describe({given}),
         "change one to match the other; nothing converts silently");
  }
  return {&NewPreterm(Op::kApply, arrow.result(), {function, given}, place)};
}

Value Elaborator::Expand(const syntax::Def& def, std::span<const Value> arguments,
                         const Span& place) {
  const Level level(expanding_, limits::kTermDepth, place, kExpansionLevels);
  try {
    const Env* env = Scope(&def);
    for (const syntax::Name& name : def.sizes) {
      const Size size = unifier_.NewSize(name.place);
      needs_.push_back({size, std::nullopt, place});
      env = Declare(env, name.text, SizeValue(size, name.place));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto& [name, type] = def.parameters[i];
      const Value value =
          type ? Annotate(arguments[i], EvaluateType(*type, env), name.place) : arguments[i];
      env = Declare(env, name.text, Share(value));
    }
    const Value result = Evaluate(def.body, env);
    return def.result ? Annotate(result, EvaluateType(*def.result, env), def.result->place)
                      : result;
  } catch (const Failure& failure) {
    if (expanding_ > 1) throw;
    throw Failure(
        absl::InvalidArgumentError(std::string(failure.status.message()) + "\n" +
                                   Note(place, "within this use of " + Quoted(def.name.text))));
  }
}

const Preterm* Elaborator::Reify(Value value, const Span& place) {
  if (!IsFunction(value)) return Data(value, place, "this argument");
  const Level level(depth_, limits::kTermDepth, place, kExpansionLevels);
  const Value parameter = {Variable(unifier_.NewType(TypeClass::kData), place)};
  const Preterm* body = Block([&] {
                          return Value{Reify(Apply(value, {&parameter, 1}, place), place)};
                        }).preterm;
  Preterm& lambda =
      NewPreterm(Op::kLambda, Type::Function(parameter.preterm->type, body->type), {body}, place);
  lambda.var = parameter.preterm->var;
  return &lambda;
}

}  // namespace sketchsat::elaborate
