// Calls of primitives. All but the loops over indices are typed by their entry in the table.

#include <algorithm>
#include <array>
#include <utility>

#include "sketchsat/frontend/elaborate/elaborator.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat::elaborate {
namespace {

using syntax::Expr;

constexpr int kLastDimension = 2;

const Expr& TypeOfPrimitive(const Primitive& primitive) {
  static const std::vector<std::shared_ptr<const Expr>> kTypes = [] {
    std::vector<std::shared_ptr<const Expr>> types;
    for (const Primitive& each : Primitives()) {
      const size_t first =
          std::ranges::find(Primitives(), each.type, &Primitive::type) - Primitives().begin();
      if (first < types.size()) {
        types.push_back(types[first]);
        continue;
      }
      syntax::Tokens tokens(Source{"", each.type.empty() ? "?" : std::string(each.type)});
      types.push_back(std::make_shared<Expr>(syntax::ExpressionParser(tokens, false).Type()));
    }
    return types;
  }();
  return *kTypes[&primitive - Primitives().data()];
}

TypeClass ClassOfLetter(char letter) {
  constexpr std::string_view kLetters = " sxif";  // in the order of TypeClass
  const size_t found = kLetters.find(letter);
  return found == std::string_view::npos ? TypeClass::kData : static_cast<TypeClass>(found);
}

std::string PatternName(const Expr& pattern) {
  if (pattern.parts.empty()) return pattern.text;
  return PatternName(pattern.parts[0]) + "_" + PatternName(pattern.parts[1]);
}

}  // namespace

// What the text calls the parameter of `function` with this number, if anything.
std::string Elaborator::ParameterName(Value value, size_t number) const {
  if (value.function == nullptr || !KeepsNames(value.function->env)) return "";
  const Function& function = *value.function;
  if (function.def != nullptr) {
    number += function.parts.size();
    return number < function.def->parameters.size() ? function.def->parameters[number].name.text
                                                    : "";
  }
  const Expr* lambda = function.expr;
  for (; lambda != nullptr && lambda->kind == Expr::Kind::kLambda; lambda = &lambda->parts[1]) {
    if (number-- == 0) return PatternName(lambda->parts[0]);
  }
  return "";
}

// One use of a primitive's type, with what its variables stand for.
class Elaborator::Signature {
 public:
  Signature(Unifier& unifier, const Span& place) : unifier_(unifier), place_(place) {}

  void Give(const Expr& variable, Size size) {
    sizes_.emplace_back(variable.text[0], std::move(size));
  }

  // Unifies `pattern` with `type`. A variable met for the first time is bound to the matching part
  // of `type`, which spares an unknown.
  bool Match(const Expr& pattern, const Type& type) {
    const Type outer = unifier_.Outermost(type);
    if (pattern.kind == Expr::Kind::kHole && Find(types_, pattern) == nullptr) {
      if (!unifier_.Restrict(outer, ClassOfLetter(pattern.text[0]))) return false;
      types_.emplace_back(pattern.text[0], outer);
      return true;
    }
    if (pattern.kind == Expr::Kind::kPair && outer.is_pair()) {
      return Match(pattern.parts[0], outer.first()) && Match(pattern.parts[1], outer.second());
    }
    if (pattern.kind == Expr::Kind::kArrayType && outer.is_array() &&
        Find(sizes_, pattern.parts[0]) == nullptr) {
      Give(pattern.parts[0], outer.length());
      return Match(pattern.parts[1], outer.element());
    }
    return unifier_.Unify(Instance(pattern), outer, place_);
  }

  Type Instance(const Expr& pattern) {
    const auto size = [&](const Expr& variable) {
      if (Find(sizes_, variable) == nullptr) Give(variable, unifier_.NewSize(place_));
      return unifier_.Resolve(*Find(sizes_, variable));
    };
    const auto type = [&](const Expr& variable) {
      const char letter = variable.text[0];
      if (Find(types_, variable) == nullptr)
        types_.emplace_back(letter, unifier_.NewType(ClassOfLetter(letter)));
      return *Find(types_, variable);
    };
    const auto length = [&](const Expr& formula) {
      return syntax::ReadSize(formula, size, Atom::Kind::kExact, &place_);
    };
    return syntax::ReadType(pattern, length, type);
  }

 private:
  template <typename T>
  static const T* Find(const std::vector<std::pair<char, T>>& values, const Expr& variable) {
    const auto found = std::ranges::find(values, variable.text[0], &std::pair<char, T>::first);
    return found == values.end() ? nullptr : &found->second;
  }

  Unifier& unifier_;
  const Span& place_;
  std::vector<std::pair<char, Type>> types_;
  std::vector<std::pair<char, Size>> sizes_;
};

Function& Elaborator::PrimitiveValue(const Primitive& primitive, const Span& place) {
  Function& function = NewFunction(Function::Kind::kPrimitive, place);
  function.primitive = &primitive;
  function.head.op = primitive.op;
  function.head.loop = primitive.loop;
  function.head.space = primitive.space;
  return function;
}

Value Elaborator::CallPrimitive(const Function& call, std::span<const Value> arguments) {
  const Op op = call.head.op;
  if (call.primitive->kind == Primitive::Kind::kModifier) return CallModifier(call, arguments);
  if (call.primitive->kind == Primitive::Kind::kReduceRange)
    return CallReduceRange(call, arguments);
  if (op == Op::kPick) return CallPick(call, arguments);
  if (const std::optional<Value> result = CallOnSizes(call, arguments)) return *result;
  if (op == Op::kFst || op == Op::kSnd) return Half(op, arguments[0], call.place);
  const std::string_view name = call.primitive->name;
  if ((name == "reduce" || name == "scan") && holes_ == nullptr &&
      !HasOneType(arguments[1], arguments[2], call.place)) {
    // Such an operator cannot be associative, so all that is left is the left fold.
    const Primitive& in_order = *FindPrimitive(std::string(name) + "Seq");
    return CallNode(PrimitiveValue(in_order, call.place), arguments);
  }
  return IsIndexLoop(op) ? CallIndexLoop(call, arguments) : CallNode(call, arguments);
}

// Whether `start` can be an element of `array`. It is also true if they are not data and an array,
// which CallNode then reports.
bool Elaborator::HasOneType(Value start, Value array, const Span& place) {
  if (start.preterm == nullptr || array.preterm == nullptr) return true;
  const Type type = unifier_.Outermost(array.preterm->type);
  return !type.is_array() || unifier_.Unify(start.preterm->type, type.element(), place);
}

void Elaborator::Mismatch(const Function& call, size_t argument, std::string_view wanted,
                          Value given) {
  const Primitive& primitive = *call.primitive;
  const std::string who = Quoted(primitive.name == "neg" ? "-" : primitive.name);
  constexpr std::array kOrdinals = {"first ", "second ", "third ", "fourth ", "fifth "};
  const std::string which =
      std::string(primitive.parameters.size() == 1 ? "" : kOrdinals[argument]) + "argument";
  const bool takes_function =
      primitive.parameters[argument] == 'f' || primitive.parameters[argument] == 'g';
  if (!takes_function) Data(given, call.place, "the " + which + " of " + who);
  const Type type = given.preterm != nullptr ? unifier_.Outermost(given.preterm->type) : Type();
  if (IsHalf(type.scalar()) && (wanted == "a float" || wanted == "a number"))
    wanted = "an f32 or an f64";
  std::string fix = "the type of " + who + " is " + std::string(primitive.type);
  if (IsArithmetic(primitive.op)) {
    fix = "nothing converts silently: write f32(x), i32(x) or the like";
    if (IsHalf(type.scalar()))
      fix = type.ToString() + " is for storage: convert it with f32(x), and a result back with " +
            type.ToString() + "(x)";
    if (type.is_array()) fix = "arithmetic is on scalars: reach the elements with map and zip";
    if (type.is_pair()) fix = "take the pair apart: \\(x, y) -> ...";
  } else if (primitive.op == Op::kZip && type.is_array()) {
    fix = "give both arrays the same size, or shorten one with take";
  } else if (primitive.op == Op::kPick) {
    fix = "write pick(n, position, \\i -> e)";
  } else if (primitive.name == "commutative") {
    fix = "write reduce(commutative(op), init, xs)";
  } else if (primitive.type.find("]?i") != std::string_view::npos) {
    fix += ", where ?i is any integer type";
  } else if (primitive.type.empty()) {
    fix = "write generate(n, \\i -> e), tiles(n |> by(s), \\i -> e) or fold(n, init, \\i acc -> e)";
  }
  Fail(call.place,
       who + " needs " + std::string(wanted) + " as its " + which + ", but is given " +
           Describe(given),
       fix);
}

const Preterm* Elaborator::Variable(Type type, const Span& place) {
  Preterm& variable = NewPreterm(Op::kVar, std::move(type), {}, place);
  variable.var = fresh_();
  return &variable;
}

// A parameter is a kVar, or the kSize of a loop index.
const Preterm* Elaborator::Lambda(Value function, std::span<const Preterm* const> parameters,
                                  const Function& call) {
  std::array<Value, 2> arguments;
  std::ranges::transform(parameters, arguments.begin(),
                         [](const Preterm* preterm) { return Value{preterm}; });
  const Preterm* body =
      Block([&] {
        const Value result =
            Apply(function, std::span(arguments).first(parameters.size()), call.place);
        if (IsFunction(result) && result.function != nullptr &&
            result.function->kind == Function::Kind::kLambda) {
          Fail(result.function->place,
               "this function has more parameters than " + Quoted(call.primitive->name) +
                   " gives it",
               "take a pair apart with a pattern: \\(x, y) -> ...");
        }
        return Value{Data(result, call.place, "the result of the function given here")};
      }).preterm;
  for (size_t i = parameters.size(); i-- > 0;) {
    const Preterm& parameter = *parameters[i];
    Preterm& lambda =
        NewPreterm(Op::kLambda, Type::Function(parameter.type, body->type), {body}, call.place);
    lambda.var = parameter.op == Op::kVar ? parameter.var : parameter.sizes[0].last_index();
    lambda.name = ParameterName(function, i);
    body = &lambda;
  }
  return body;
}

Value Elaborator::CallNode(const Function& call, std::span<const Value> arguments) {
  const std::string_view letters = call.primitive->parameters;
  Preterm& node = preterms_.emplace_back();
  static_cast<Head&>(node) = call.head;
  Signature signature(unifier_, call.place);
  // The dimensions that a view acts below.
  std::vector<Size> outer;
  outer.reserve(node.axis);
  for (int i = 0; i < node.axis; ++i) outer.push_back(unifier_.NewSize(call.place));

  const Expr* type = &TypeOfPrimitive(*call.primitive);
  const Expr* function_type = nullptr;
  const size_t function = letters.find_first_of("fg");
  for (size_t i = 0; i < letters.size(); ++i, type = &type->parts[1]) {
    const Expr& wanted = type->parts[0];
    if (letters[i] == 'c') {
      node.loop.dimension = Constant(arguments[i], kLastDimension, call.place);
    } else if (letters[i] == 's') {
      node.sizes.push_back(ExtentOf(arguments[i], call.place));
      const bool divides = node.op == Op::kSplit || (node.op == Op::kSlide && i == 1);
      if (divides && node.sizes.back().constant().value_or(1) < 1)
        Fail(call.place, "the step of this view must be at least 1");
      signature.Give(wanted.parts[0], node.sizes.back());
    } else if (letters[i] == 'i') {
      node.sizes.push_back(IndexOf(arguments[i], call.place));
    } else if (i == function) {
      function_type = &wanted;
    } else {
      const Preterm* given = arguments[i].preterm;
      const auto whole = [&] { return Type::Array(outer, signature.Instance(wanted)); };
      if (given == nullptr || !(outer.empty() ? signature.Match(wanted, given->type)
                                              : unifier_.Unify(whole(), given->type, call.place))) {
        if (node.op == Op::kPadCst && !node.args.empty()) CheckPadValue(*node.args[0], given);
        Mismatch(call, i, unifier_.Describe(whole()), arguments[i]);
      }
      node.args.push_back(given);
    }
  }
  if (function_type != nullptr) {
    if (!IsFunction(arguments[function]) && holes_ == nullptr)
      Mismatch(call, function, "a function", arguments[function]);
    std::vector<const Preterm*> parameters;
    for (; function_type->kind == Expr::Kind::kFunctionType;
         function_type = &function_type->parts[1]) {
      parameters.push_back(Variable(signature.Instance(function_type->parts[0]), call.place));
    }
    const Preterm* body = Lambda(Unwrapped(arguments[function], node.loop), parameters, call);
    node.args.insert(node.args.begin(), body);
    for (size_t i = 0; i < parameters.size(); ++i) body = body->args[0];
    if (!signature.Match(*function_type, body->type))
      StepMismatch(call, parameters[0]->type, *body);
  }
  node.type = Type::Array(outer, signature.Instance(*type));
  return {Complete(node, call.place)};
}

// Called when padCst does not take `array`. If that is an array at all, the value is at fault.
void Elaborator::CheckPadValue(const Preterm& value, const Preterm* array) {
  const Type type = array != nullptr ? unifier_.Outermost(array->type) : Type();
  if (!type.is_array()) return;
  const Type element = unifier_.Outermost(type.element());
  Fail(value.place,
       "'padCst' needs an element of its array to pad with, " + unifier_.Describe(element) +
           ", but is given " + Describe({&value}),
       element.is_array() ? "pad with a whole row: generate(" +
                                unifier_.Resolve(element.length()).ToString() + ", \\_ -> ...)"
                          : "give the value that type; nothing converts silently");
}

void Elaborator::StepMismatch(const Function& call, const Type& start, const Preterm& step) {
  Fail(call.place,
       "this reduction starts from " + unifier_.Describe(start) + ", but its step gives " +
           Describe({&step}),
       "a step takes the accumulator and gives the next one, of the same type");
}

Function& Elaborator::Range(Value value, const Span& place) {
  Function& range = NewFunction(Function::Kind::kRange, place);
  if (value.function != nullptr && value.function->kind == Function::Kind::kRange) {
    range.head = value.function->head;
  } else {
    const Size span = ExtentOf(value, place);
    range.head.sizes = {span, 1, span};
  }
  return range;
}

Value Elaborator::CallIndexLoop(const Function& call, std::span<const Value> arguments) {
  const Span& place = call.place;
  Preterm& loop = preterms_.emplace_back();
  static_cast<Head&>(loop) = Range(arguments[0], place).head;
  loop.op = call.head.op;
  const bool is_fold = loop.op == Op::kFold;
  if (is_fold ? loop.axis != 0 : loop.loop.associative) {
    Fail(place, is_fold ? "a fold has no axis" : "only a fold can be associative");
  }
  if (!is_fold && loop.loop.scans) Fail(place, "only a fold can be a scan");
  if (loop.loop.commutative && !loop.loop.associative) {
    Fail(place, "only an associative fold can be commutative");
  }
  if (!IsFunction(arguments.back()) && holes_ == nullptr)
    Mismatch(call, arguments.size() - 1, "a function", arguments.back());
  const VarId index = fresh_();
  std::vector<const Preterm*> parameters = {SizeValue(Size::Index(index), place).preterm};
  if (is_fold) {
    loop.args.push_back(Data(arguments[1], place, "the start of a fold"));
    parameters.push_back(Variable(loop.args[0]->type, place));
  }
  loops_.emplace_back(index, loop.count());
  loop.args.push_back(Lambda(arguments.back(), parameters, call));
  loops_.pop_back();
  const Preterm* body = loop.args.back()->args[0];
  if (is_fold) {
    loop.type = loop.args[0]->type;
    if (!unifier_.Unify(loop.type, body->args[0]->type, place))
      StepMismatch(call, loop.type, *body->args[0]);
  } else {
    loop.type = ResultOfLoop(loop, *body, place);
  }
  return {Complete(loop, place)};
}

Type Elaborator::ResultOfLoop(const Head& loop, const Preterm& body, const Span& place) {
  std::vector<Size> shape;
  shape.reserve(loop.axis + 1);
  for (int i = 0; i < loop.axis; ++i) shape.push_back(unifier_.NewSize(place));
  const bool is_tiles = loop.op == Op::kTiles;
  const Type element = unifier_.NewType(TypeClass::kData);
  const Type wanted = Type::Array(shape, is_tiles ? Type::Array(loop.step(), element) : element);
  if (!unifier_.Unify(wanted, body.type, place)) {
    Fail(place,
         "each step of this loop must give " + unifier_.Describe(wanted) + ", but gives " +
             Describe({&body}),
         "a tile is as long as the loop's step, at the axis that 'along' names");
  }
  shape.push_back(is_tiles ? loop.span() : loop.trips());
  return Type::Array(shape, element);
}

Value Elaborator::CallModifier(const Function& call, std::span<const Value> arguments) {
  const std::string_view name = call.primitive->name;
  const Span& place = call.place;
  const Function* target = arguments.back().function;
  if (name == "commutative" && (IsFunction(arguments[0]) || holes_ != nullptr) &&
      (target == nullptr || target->kind != Function::Kind::kRange)) {
    return {.function = &NewFunction(Function::Kind::kCommutative, place, {arguments[0]})};
  }
  if (name == "commutative" && target == nullptr && !arguments[0].preterm->may_be_size)
    Mismatch(call, 0, "a function", arguments[0]);
  const bool on_primitive = target != nullptr && target->kind == Function::Kind::kPrimitive;
  Function& result = on_primitive ? NewFunction(Function::Kind::kPrimitive, place)
                                  : Range(arguments.back(), place);
  if (on_primitive) {
    result = *target;
    const Op op = result.head.op;
    const bool fits = name == "along"
                          ? IsResultView(op)
                          : call.primitive->parameters[0] != 's' &&
                                (op == Op::kReduce || (op == Op::kMap && name != "associative"));
    if (!fits) {
      Fail(place, Quoted(name) + " does not apply to " + Quoted(target->primitive->name),
           "apply it to the range of a loop: generate(n |> by(4), \\i -> ...)");
    }
  }
  Head& head = result.head;
  if (name == "by") {
    head.sizes[1] = ExtentOf(arguments[0], place);
  } else if (name == "upTo") {
    head.sizes[2] = Limit(IndexOf(arguments[0], place), head.limit());
  } else if (name == "along") {
    head.axis = Constant(arguments[0], limits::kRank, place);
  } else if (name == "as") {
    const Function* loop = arguments[0].function;
    if (loop != nullptr && loop->head.op == Op::kScan && !on_primitive) {
      head.loop.scans = true;
      return {.function = &result};
    }
    if (loop == nullptr || loop->primitive == nullptr ||
        (loop->head.op != Op::kMap && loop->head.op != Op::kReduce) ||
        loop->parts.size() != loop->primitive->parameters.find_first_of("fg")) {
      Fail(place, "'as' takes a kind of loop",
           "write as(mapPar), as(reduceSeqUnroll) or as(mapLocal(0))");
    }
    head.loop.kind = loop->head.loop.kind;
    head.loop.dimension = loop->parts.empty() ? 0 : Constant(loop->parts[0], kLastDimension, place);
  } else if (name == "commutative") {
    head.loop.commutative = true;
  } else {
    (name == "associative" ? head.loop.associative : head.loop.auxiliary) = true;
  }
  return {.function = &result};
}

Value Elaborator::Half(Op op, Value pair, const Span& place) {
  const bool is_first = op == Op::kFst;
  if (pair.function != nullptr && pair.function->kind == Function::Kind::kPair)
    return pair.function->parts[is_first ? 0 : 1];
  Type type = pair.preterm != nullptr ? unifier_.Outermost(pair.preterm->type) : Type();
  if (!type.is_pair()) {
    const Type first = unifier_.NewType(TypeClass::kData);
    type = Type::Pair(first, unifier_.NewType(TypeClass::kData));
    if (pair.preterm == nullptr || !unifier_.Unify(pair.preterm->type, type, place)) {
      Fail(place, "this takes a pair apart, but is given " + Describe(pair),
           "a function of two arguments is \\x y -> e; zip makes an array of pairs");
    }
  }
  return {&NewPreterm(op, is_first ? type.first() : type.second(), {pair.preterm}, place)};
}

Value Elaborator::Cast(Scalar type, Value value, const Span& place) {
  const Preterm* scalar = Data(value, place, "what is converted");
  if (!unifier_.Restrict(scalar->type, TypeClass::kScalar)) {
    Fail(place, "only a scalar or a size converts, but this is " + Describe(value),
         "convert each element: map(" + std::string(ScalarName(type)) + ")");
  }
  // The conversion is the context of a literal, so f64(0.1) loses no digits.
  if (Head unused; !scalar->digits.empty() && !unifier_.Outermost(scalar->type).is_scalar() &&
                   ReadLiteral(scalar->digits, type, unused)) {
    Preterm& literal = NewPreterm(Op::kLiteral, type, {}, scalar->place);
    literal.digits = scalar->digits;
    return {&literal};
  }
  if (unifier_.Outermost(scalar->type) == type) return value;
  return {&NewPreterm(Op::kCast, type, {scalar}, place)};
}

}  // namespace sketchsat::elaborate
