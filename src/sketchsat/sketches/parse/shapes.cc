// From the syntax of one sketch to its nodes. Named sketches and lambdas are expanded by name,
// since only the place where a parameter is used tells whether it is a size, a sketch or a
// function.

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <span>
#include <utility>

#include "absl/strings/numbers.h"
#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/sketches/parse/names.h"

namespace sketchsat {
namespace {

using syntax::Expr;
using Kind = SketchNode::Kind;
using Meaning = SketchNames::Meaning;

// The paper's names for a loop over a sketch.
constexpr auto kPaperLoops = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"containsMap", "map"},
     {"containsMapPar", "mapPar"},
     {"containsReduceSeq", "reduceSeq"},
     {"containsReduceSeqUnroll", "reduceSeqUnroll"}});

constexpr std::string_view kLevels = "levels in a sketch, as one that is used within itself does";

struct Local;

// An expression with the local names around it, or else a sketch that is already made.
struct Argument {
  const Expr* expr = nullptr;
  const Local* locals = nullptr;
  Sketch sketch{};
};
using Arguments = std::vector<Argument>;

struct Local {
  std::string_view name;
  Argument value;
  const Local* outer;
};

Sketch Make(SketchNode node) { return std::make_shared<const SketchNode>(std::move(node)); }

Sketch Make(Kind kind, std::vector<Sketch> parts, const Span& place) {
  return Make({.kind = kind, .parts = std::move(parts), .place = place});
}

Sketch Make(Op op, std::vector<Sketch> parts, const Span& place) {
  return Make({.kind = Kind::kNode, .parts = std::move(parts), .op = op, .place = place});
}

// `mma` stands for `mapFragment 16: mapFragment 16: reduceSeq 16: ?`. It is the GPU planner that
// looks into the body, since it can say why tensor cores cannot compute it.
Sketch TileProduct(const Span& place) {
  const auto around = [&](Op op, LoopKind kind, Sketch body) {
    return Make({.kind = Kind::kLoop,
                 .parts = {std::move(body)},
                 .op = op,
                 .loop = {kind},
                 .sizes = {Size(16)},
                 .place = place});
  };
  const Sketch sums = around(Op::kReduce, LoopKind::kPlain, Make(Kind::kAny, {}, place));
  return around(Op::kMap, LoopKind::kFragment, around(Op::kMap, LoopKind::kFragment, sums));
}

// Whether it is `?`, or the variable of a function.
bool IsOpen(const Sketch& sketch) {
  return sketch->kind == Kind::kAny || (sketch->kind == Kind::kNode && sketch->op == Op::kVar);
}

Sketch CallOf(const ExternRef& callee, const Span& place) {
  const std::vector<Term> loops = calls::LoopsOf(*callee);
  Sketch nest = Make(Kind::kAny, {}, place);
  for (size_t i = loops.size(); i-- > 0;) {
    const Size trips = loops[i]->trips();
    nest = Make({.kind = Kind::kLoop,
                 .parts = {nest},
                 .op = loops[i]->op == Op::kFold ? Op::kReduce : Op::kMap,
                 .sizes = {trips.constant() ? std::optional(trips) : std::nullopt},
                 .callee = i == 0 ? callee : nullptr,
                 .place = place});
  }
  return Make(
      {.kind = Kind::kNode, .parts = {nest}, .op = Op::kCall, .callee = callee, .place = place});
}

class Reader {
 public:
  explicit Reader(const SketchNames& names) : names_(names) {}

  // The sketch of `function` applied to `arguments`.
  Sketch Read(Argument function, Arguments arguments = {}) {
    function = Followed(function);
    if (function.expr == nullptr) return Applied(function.sketch, arguments);
    const Expr& expr = *function.expr;
    const Level level(depth_, limits::kNesting, expr.place, kLevels);
    Step(expr.place);
    const auto part = [&](size_t i) { return Argument{&expr.parts[i], function.locals}; };
    if (expr.kind == Expr::Kind::kName) return Name(expr, arguments);
    if (expr.kind == Expr::Kind::kCall) {
      for (size_t i = expr.parts.size(); i-- > 1;) arguments.insert(arguments.begin(), part(i));
      return Read(part(0), std::move(arguments));
    }
    if (expr.Is(Expr::Kind::kOperator, ">>")) {
      if (arguments.empty()) arguments.push_back(Any(expr.place));
      arguments[0] = {.sketch = Read(part(0), {arguments[0]})};
      return Read(part(1), std::move(arguments));
    }
    if (expr.kind == Expr::Kind::kLambda) {
      if (arguments.empty()) return Function(function, 1, Variable(expr.place));
      const Local* locals = Bind(expr.parts[0], arguments[0], function.locals);
      return Read({&expr.parts[1], locals}, {arguments.begin() + 1, arguments.end()});
    }
    if (expr.kind == Expr::Kind::kEither)
      return Make(Kind::kEither, Parts(function, arguments), expr.place);
    return Applied(Shape(function), arguments);
  }

  // Nothing if it holds a `?` or a variable.
  std::optional<Size> ReadSize(Argument size, Atom::Kind slash = Atom::Kind::kExact) {
    size = Followed(size);
    if (size.expr == nullptr) return std::nullopt;
    const Level level(depth_, limits::kNesting, size.expr->place, kLevels);
    bool is_known = true;
    const auto leaf = [&](const Expr& name) -> Size {
      Step(name.place);
      const Argument followed = Followed({&name, size.locals});
      if (followed.expr == &name && name.kind != Expr::Kind::kAny) return NamedSize(name);
      const std::optional<Size> value =
          name.kind == Expr::Kind::kAny ? std::nullopt : ReadSize(followed, slash);
      is_known &= value.has_value();
      return value.value_or(Size::Unknown(0));
    };
    const Size result = syntax::ReadSize(*size.expr, leaf, slash);
    return is_known ? std::optional(result) : std::nullopt;
  }

 private:
  void Step(const Span& place) {
    if (++steps_ > limits::kSketchNodes) {
      FailLimit(place, limits::kSketchNodes,
                "nodes in a sketch once its named sketches are expanded");
    }
  }

  static Argument Any(const Span& place) { return {.sketch = Make(Kind::kAny, {}, place)}; }
  static Argument Variable(const Span& place) { return {.sketch = Make(Op::kVar, {}, place)}; }

  // What `argument` stands for, if it is a local name.
  static Argument Followed(Argument argument) {
    for (const Local* local = argument.locals; local != nullptr;) {
      const bool found = argument.expr->Is(Expr::Kind::kName, local->name);
      if (found) argument = local->value;
      local = found ? argument.locals : local->outer;
    }
    return argument;
  }

  const Local* Bind(const Expr& pattern, const Argument& value, const Local* locals) {
    if (pattern.parts.empty()) return &locals_.emplace_back(Local{pattern.text, value, locals});
    const Sketch pair = Read(value);
    locals = Bind(pattern.parts[0], {.sketch = Make(Op::kFst, {pair}, pattern.place)}, locals);
    return Bind(pattern.parts[1], {.sketch = Make(Op::kSnd, {pair}, pattern.place)}, locals);
  }

  std::vector<Sketch> Parts(const Argument& whole, const Arguments& arguments = {}) {
    std::vector<Sketch> parts;
    parts.reserve(whole.expr->parts.size());
    for (const Expr& part : whole.expr->parts)
      parts.push_back(Read({&part, whole.locals}, arguments));
    return parts;
  }

  // `sketch` as the result of a function that is given `arguments`.
  Sketch Applied(Sketch sketch, const Arguments& arguments) {
    for (const Argument& argument : arguments) {
      const Sketch given = Read(argument);
      if (IsOpen(given)) continue;
      if (sketch->kind != Kind::kAny) {
        Fail(sketch->place, "one argument too many: this part of the sketch is no function",
             "a loop is written with a colon, map n: ..., and a primitive in a pipeline, ? |> "
             "map(...)");
      }
      sketch = Make(Kind::kContains, {given}, sketch->place);
    }
    return sketch;
  }

  // The lambdas of a function of `arity` arguments.
  Sketch Function(Argument function, int arity, const Argument& variable) {
    function = Followed(function);
    if (function.expr != nullptr && function.expr->kind == Expr::Kind::kTyped) {
      const Level level(depth_, limits::kNesting, function.expr->place, kLevels);
      return Typed(function,
                   Function({function.expr->parts.data(), function.locals}, arity, variable));
    }
    Sketch sketch = Read(function, Arguments(arity, variable));
    if (sketch->kind == Kind::kAny || sketch->kind == Kind::kContains) return sketch;
    for (int i = 0; i < arity; ++i) sketch = Make(Op::kLambda, {sketch}, sketch->place);
    return sketch;
  }

  Sketch Typed(const Argument& typed, Sketch part) {
    const auto size = [&](const Expr& length) {
      return ReadSize({&length, typed.locals}).value_or(Size::Unknown(0));
    };
    const Type type =
        syntax::ReadType(typed.expr->parts[1], size, [](const Expr&) { return Type::Unknown(0); });
    return Make({.kind = Kind::kTyped,
                 .parts = {std::move(part)},
                 .type = type,
                 .place = typed.expr->place});
  }

  Sketch Shape(const Argument& whole) {
    const Expr& expr = *whole.expr;
    const Span& place = expr.place;
    const auto part = [&](size_t i) { return Argument{&expr.parts[i], whole.locals}; };
    switch (expr.kind) {
      case Expr::Kind::kAny:
        return Any(place).sketch;
      case Expr::Kind::kNumber:
        return Number(expr);
      case Expr::Kind::kOperator:
        return Operator(whole);
      case Expr::Kind::kIndex:
        return Make({.kind = Kind::kNode,
                     .parts = {Read(part(0))},
                     .op = Op::kAt,
                     .sizes = {ReadSize(part(1))},
                     .place = place});
      case Expr::Kind::kLet: {
        const Sketch value = Read(part(1));
        const Sketch body =
            Read({&expr.parts[2], Bind(expr.parts[0], Variable(place), whole.locals)});
        return Make(Op::kLet, {value, Make(Op::kLambda, {body}, place)}, place);
      }
      case Expr::Kind::kIf:
        return Make(Op::kIf, Parts(whole), place);
      case Expr::Kind::kPair:
        return Make(Op::kPair, Parts(whole), place);
      case Expr::Kind::kArray:
        return Make(Op::kArray, Parts(whole), place);
      case Expr::Kind::kTyped:
        return Typed(whole, Read(part(0)));
      case Expr::Kind::kLoop:
        return Loop(expr.text, part(0), part(1),
                    expr.parts.size() > 3 ? Dimension(part(3), place) : 0, place,
                    SourceLoop(part(2)));
      case Expr::Kind::kStore:
        return Store(whole);
      case Expr::Kind::kInline:
        return Inline(whole);
      case Expr::Kind::kSequence:
        return expr.parts.size() == 1 ? Read(part(0)) : Make(Kind::kSequence, Parts(whole), place);
      case Expr::Kind::kSteps:
      case Expr::Kind::kChoice:
        Fail(place, "a strategy is no sketch", "nests in sequence are written { S; S }");
      default:
        Fail(place, "a sketch has no pattern variables", "write '?' alone");
    }
  }

  static Sketch Number(const Expr& number) {
    double value = 0;
    if (!absl::SimpleAtod(number.text, &value)) value = number.text == "true" ? 1 : 0;
    return Make({.kind = Kind::kNumber, .number = value, .place = number.place});
  }

  Sketch Operator(const Argument& whole) {
    const Expr& expr = *whole.expr;
    std::vector<Sketch> parts = Parts(whole);
    const Op op = FindOperator(expr.text, parts.size())->op;
    if (op != Op::kNeg || parts[0]->kind != Kind::kNumber)
      return Make(op, std::move(parts), expr.place);
    return Make({.kind = Kind::kNumber, .number = -parts[0]->number, .place = expr.place});
  }

  Sketch Store(const Argument& whole) {
    const std::string& word = whole.expr->text;
    const Space space = word == "local" ? Space::kLocal : Space::kPrivate;
    return Make({.kind = Kind::kStore,
                 .parts = Parts(whole),
                 .space = word.empty() ? Space::kMemory : space,
                 .place = whole.expr->place});
  }

  Sketch Inline(const Argument& whole) {
    const Expr& expr = *whole.expr;
    const Expr* followed = Followed({expr.parts.data(), whole.locals}).expr;
    const Expr& name = followed != nullptr ? *followed : expr.parts[0];
    const Meaning* meaning = names_.Find(name);
    if (meaning == nullptr || meaning->kind != Meaning::Kind::kArray) names_.NoArray(name);
    return Make({.kind = Kind::kInline,
                 .parts = {Read({&expr.parts[1], whole.locals})},
                 .name = name.text,
                 .place = expr.place});
  }

  // A named sketch may take the name of a loop as an argument.
  static std::string SourceLoop(const Argument& source) {
    const Expr* name = Followed(source).expr;
    return name == nullptr ? "" : name->text;
  }

  uint8_t Dimension(const Argument& dimension, const Span& place) {
    const int64_t value = ReadSize(dimension).value_or(-1).constant().value_or(-1);
    if (value < 0 || value > 2) Fail(place, "the dimension of an OpenCL loop is 0, 1 or 2");
    return static_cast<uint8_t>(value);
  }

  Sketch Loop(std::string_view keyword, Argument trips, const Argument& body, uint8_t dimension,
              const Span& place, std::string source = {}) {
    const Primitive& primitive = *FindPrimitive(keyword);
    SketchNode loop{.kind = Kind::kLoop,
                    .op = primitive.op,
                    .loop = primitive.loop,
                    .name = std::move(source),
                    .place = place};
    // A scan is a fold, once it has indices.
    loop.loop.scans = loop.op == Op::kScan;
    if (loop.loop.scans) loop.op = Op::kReduce;
    loop.loop.dimension = dimension;
    loop.sizes = {ReadSize(trips, Atom::Kind::kCeil)};
    if (loop.sizes[0].value_or(0).constant().value_or(0) < 0)
      Fail(place, "a trip count cannot be negative");
    trips = Followed(trips);
    const Expr* quotient = trips.expr;
    if (quotient != nullptr && quotient->kind == Expr::Kind::kCall &&
        quotient->parts[0].text == "ceil") {
      quotient = &quotient->parts[1];
    }
    if (quotient != nullptr && quotient->Is(Expr::Kind::kOperator, "/")) {
      loop.dividend = ReadSize({quotient->parts.data(), trips.locals}, Atom::Kind::kCeil);
      loop.divisor = ReadSize({&quotient->parts[1], trips.locals}, Atom::Kind::kCeil);
    }
    loop.parts = {Read(body)};
    return Make(std::move(loop));
  }

  Size NamedSize(const Expr& name) {
    const Meaning* meaning = name.kind == Expr::Kind::kName ? names_.Find(name) : nullptr;
    if (meaning == nullptr || meaning->kind > Meaning::Kind::kParam) names_.NoSize(name);
    return meaning->kind == Meaning::Kind::kSize ? Size::Name(name.text) : Size::Param(name.text);
  }

  static void NeedArguments(const Expr& name, const Arguments& arguments, size_t count) {
    if (arguments.size() >= count) return;
    Fail(name.place,
         Quoted(name.text) + " takes " + std::to_string(count) +
             (count == 1 ? " argument" : " arguments") + ", but is given " +
             std::to_string(arguments.size()),
         "write '?' for one that may be anything");
  }

  Sketch Name(const Expr& name, const Arguments& arguments) {
    const Span& place = name.place;
    const Meaning* meaning = names_.Find(name);
    if (meaning == nullptr) return Predefined(name, arguments);
    if (meaning->kind == Meaning::Kind::kSketch) return Expand(name, *meaning->sketch, arguments);
    if (meaning->kind <= Meaning::Kind::kParam) {
      return Applied(
          Make({.kind = Kind::kNode, .op = Op::kSize, .sizes = {NamedSize(name)}, .place = place}),
          arguments);
    }
    const Kind kind = meaning->kind == Meaning::Kind::kInput ? Kind::kInput : Kind::kArray;
    Sketch sketch = Make({.kind = kind, .name = name.text, .place = place});
    if (!meaning->is_function) return Applied(sketch, arguments);
    for (const Argument& argument : arguments)
      sketch = Make(Op::kApply, {sketch, Read(argument)}, place);
    return sketch;
  }

  Sketch Expand(const Expr& name, const syntax::NamedSketch& named, const Arguments& arguments) {
    const auto count = std::ssize(named.parameters);
    NeedArguments(name, arguments, count);
    const Local* locals = nullptr;
    for (ptrdiff_t i = 0; i < count; ++i)
      locals = &locals_.emplace_back(Local{named.parameters[i].text, arguments[i], locals});
    return Read({&named.body, locals}, {arguments.begin() + count, arguments.end()});
  }

  Sketch Predefined(const Expr& name, const Arguments& arguments) {
    const Span& place = name.place;
    const auto after = [&](ptrdiff_t count) {
      NeedArguments(name, arguments, count);
      return Arguments(arguments.begin() + count, arguments.end());
    };
    if (const ExternRef callee = FindExtern(names_.externs(), name.text)) {
      return Applied(CallOf(callee, place), arguments);
    }
    std::vector<std::string_view> known = {"auto", "contains", "containsAddMul", "mma"};
    for (const ExternRef& callee : names_.externs()) known.emplace_back(callee->name());
    if (name.text == "mma") return Applied(TileProduct(place), arguments);
    if (name.text == "auto") return Applied(Make({.is_auto = true, .place = place}), arguments);
    if (name.text == "contains") {
      const Arguments rest = after(1);
      return Applied(Make(Kind::kContains, {Read(arguments[0])}, place), rest);
    }
    if (name.text == "containsAddMul") {
      const Sketch any = Any(place).sketch;
      const Sketch product = Make(Kind::kContains, {Make(Op::kMul, {any, any}, place)}, place);
      return Applied(Make(Kind::kContains, {Make(Op::kAdd, {any, product}, place)}, place),
                     arguments);
    }
    for (const auto& [word, keyword] : kPaperLoops) {
      known.push_back(word);
      if (name.text != word) continue;
      const Arguments rest = after(2);
      return Applied(Loop(keyword, arguments[0], arguments[1], 0, place), rest);
    }
    if (name.text == "true" || name.text == "false" || name.text == "inf")
      return Applied(Number(name), arguments);
    if (const std::optional<Scalar> scalar = FindScalar(name.text)) {
      return Application({.name = name.text, .type = "", .parameters = "d", .op = Op::kCast},
                         arguments, place, scalar);
    }
    if (const Primitive* primitive = FindPrimitive(name.text))
      return Application(*primitive, arguments, place);
    for (const Primitive& primitive : Primitives()) known.push_back(primitive.name);
    names_.NoSketch(name, std::move(known));
  }

  Sketch Application(const Primitive& primitive, Arguments arguments, const Span& place,
                     std::optional<Type> type = {}) {
    if (primitive.kind != Primitive::Kind::kNode) {
      Fail(place, Quoted(primitive.name) + " has no meaning in a sketch",
           "write '?' here, or use the loop notation");
    }
    SketchNode node{.kind = Kind::kNode,
                    .op = primitive.op,
                    .loop = primitive.loop,
                    .space = primitive.space,
                    .type = std::move(type),
                    .place = place};
    const auto count = std::ssize(primitive.parameters);
    while (std::ssize(arguments) < count) arguments.push_back(Any(place));
    for (ptrdiff_t i = 0; i < count; ++i) {
      const char letter = primitive.parameters[i];
      if (letter == 'c') {
        node.loop.dimension = Dimension(arguments[i], place);
      } else if (letter == 'd') {
        node.parts.push_back(Read(arguments[i]));
      } else if (letter == 'f' || letter == 'g') {
        node.parts.push_back(Function(arguments[i], letter == 'f' ? 1 : 2,
                                      BindsIndex(node.op) ? Any(place) : Variable(place)));
      } else {
        node.sizes.push_back(ReadSize(arguments[i]));
      }
    }
    return Applied(Make(std::move(node)), {arguments.begin() + count, arguments.end()});
  }

  const SketchNames& names_;
  std::deque<Local> locals_;
  int depth_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

Sketch ReadSketch(const Expr& expr, const SketchNames& names) {
  return Reader(names).Read({&expr});
}

Size ReadRuleSize(const Expr& expr, const SketchNames& names) {
  const std::optional<Size> size = Reader(names).ReadSize({&expr});
  if (!size || size->constant().value_or(1) < 1)
    Fail(expr.place, "the size of a rule is a positive integer, a param or a size");
  return *size;
}

Size ReadStepSize(const Expr& expr, const SketchNames& names) {
  const std::optional<Size> size = Reader(names).ReadSize({&expr}, Atom::Kind::kCeil);
  if (!size) Fail(expr.place, "a step's size cannot be left open");
  return *size;
}

}  // namespace sketchsat
