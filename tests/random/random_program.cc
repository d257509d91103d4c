#include "tests/random/random_program.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sketchsat/lang/primitives.h"

namespace sketchsat {
namespace {

using std::string;

// An expression with its type. The order in which operands of `+` are evaluated is the compiler's
// choice, but that within braces is not: so all text is put together by Cat({...}).
struct Typed {
  string text;
  Type type;
};

string Cat(std::initializer_list<string> parts) {
  string text;
  for (const string& part : parts) text += part;
  return text;
}

string Text(int64_t number) { return std::to_string(number); }
string Text(const Size& size) { return "(" + size.ToString() + ")"; }
string Name(Scalar scalar) { return string(ScalarName(scalar)); }

class Generator {
 public:
  explicit Generator(Choices& choices) : choose_(choices) {}

  string Program() {
    favourite_ = choose_.Of({Scalar::kI32, Scalar::kF32, Scalar::kF32, Scalar::kF64, Scalar::kI64,
                             Scalar::kU8, Scalar::kI16, Scalar::kU64});
    lowered_ = choose_.OneIn(2);
    by_data_ = choose_.OneIn(3);
    const int depth = 1 + choose_.Below(6);
    const Type type = AnyType(3);
    const string body = Make(type, depth);
    string parameters;
    for (const Typed& input : inputs_)
      parameters += (parameters.empty() ? "" : ", ") + input.text + ": " + input.type.ToString();
    return "def twice(f, x) = f(f(x))\ndef drawn[m, n, k](" + parameters + "): " + type.ToString() +
           " =\n  " + body + "\n";
  }

 private:
  struct Index {
    string name;
    Size count;
  };

  Scalar AnyScalar() {
    return choose_.OneIn(5) ? static_cast<Scalar>(choose_.Below(kScalarCount)) : favourite_;
  }

  Size AnyLength() {
    const Size name = Size::Name(choose_.Of({"n", "m", "k"}));
    const int64_t number = 1 + choose_.Below(4);
    return choose_.Of<Size>({name, name, name, name, name, number, number, number, name + number,
                             name + 2, 2 * name, 2 * number, 16});
  }

  Type AnyType(int depth) {
    const int kind = depth == 0 ? 0 : choose_.Below(depth == 1 ? 3 : 9);
    if (kind <= (depth == 1 ? 1 : 0)) return AnyScalar();
    if (kind == 8) {
      const Type first = AnyType(depth - 1);
      return Type::Pair(first, AnyType(depth - 1));
    }
    const Size length = AnyLength();
    return Type::Array(length, AnyType(depth - 1));
  }

  Type ElementType() {
    if (!choose_.OneIn(4)) return AnyScalar();
    return choose_.OneIn(2) ? Type::Pair(favourite_, AnyScalar()) : AnyType(2);
  }

  string NewName(const char* stem) { return stem + Text(names_++); }

  string Input(const Type& type) {
    for (const Typed& input : inputs_) {
      if (input.type == type && !choose_.OneIn(3)) return input.text;
    }
    inputs_.push_back({NewName("in"), type});
    return inputs_.back().text;
  }

  // Declares a variable of this type, and gives its pattern.
  string Declare(const Type& type) {
    if (type.is_pair() && choose_.OneIn(2))
      return Cat({"(", Declare(type.first()), ", ", Declare(type.second()), ")"});
    locals_.push_back({NewName("x"), type});
    return locals_.back().text;
  }

  // `before` and `after` stand around the patterns.
  string Binder(const string& before, std::initializer_list<Type> parameters, const string& after,
                const Type& result, int depth) {
    const size_t outer = locals_.size();
    string patterns;
    for (const Type& type : parameters) patterns += Declare(type) + " ";
    const string body = Make(result, depth);
    locals_.resize(outer);
    return before + patterns + after + body;
  }

  string Lambda(std::initializer_list<Type> parameters, const Type& result, int depth) {
    return Binder("\\", parameters, "-> ", result, depth);
  }

  // The later variables are the likelier.
  Typed Variable() {
    if (locals_.empty() || choose_.OneIn(6)) {
      if (!inputs_.empty() && !choose_.OneIn(3)) return choose_.Of(inputs_);
      const Type type = AnyType(2);
      return {Input(type), type};
    }
    return locals_[locals_.size() - 1 -
                   choose_.Below(choose_.OneIn(3) ? locals_.size()
                                                  : std::min<size_t>(2, locals_.size()))];
  }

  // A view of `xs`, or `xs` itself.
  Typed Viewed(const Typed& xs) {
    if (!xs.type.is_array()) return xs;
    const Size& length = xs.type.length();
    const Type& element = xs.type.element();
    const auto piped = [&](const string& view, const Size& new_length, const Type& new_element) {
      return Typed{"(" + xs.text + " |> " + view + ")", Type::Array(new_length, new_element)};
    };
    const int kind = choose_.Below(14);
    if (kind == 1 && element.is_array())
      return piped("transpose", element.length(), Type::Array(length, element.element()));
    if (kind == 2 && element.is_array())
      return piped("join", length * element.length(), element.element());
    if (kind == 3 && length.constant().value_or(3) >= 3)
      return piped("slide(3, 1)", length - 2, Type::Array(3, element));
    if (kind == 4 && length.constant().value_or(1) >= 1)
      return piped("drop(1)", length - 1, element);
    if (kind == 5) return piped("padCst(1, 2, " + Make(element, 0) + ")", length + 3, element);
    if (kind == 6 && length != 0) return piped("padClamp(2, 1)", length + 3, element);
    if (kind == 9) return piped("reverse", length, element);
    if (kind == 8) {
      return piped("concat(" + Make(Type::Array(2, element), 1) + ")", length + 2, element);
    }
    if (kind == 7 && length.constant().value_or(0) % 2 == 0 && Mod(length, 2) == 0)
      return piped("split(2)", ExactDiv(length, 2), Type::Array(2, element));
    return xs;
  }

  // An element of `xs`, guarded unless its index is sure to be in bounds.
  string Element(const Typed& xs) {
    const Size& length = xs.type.length();
    for (size_t i = indices_.size(); i-- > 0;) {
      const auto& [name, count] = indices_[i];
      const int64_t spare = (length - count).constant().value_or(-1);
      if (spare < 0 || choose_.OneIn(4)) continue;
      if (choose_.OneIn(5)) return xs.text + "[" + Text(count - 1) + " - " + name + "]";
      return xs.text + "[" + name + " + " + Text(choose_.Below(spare + 1)) + "]";
    }
    if (length.constant_part() > 0 && (indices_.empty() || choose_.OneIn(2))) {
      return xs.text + "[" + Text(choose_.Below(length.constant_part())) + "]";
    }
    string at = indices_.empty() ? "size(0)" : choose_.Of(indices_).name;
    if (!indices_.empty())
      at += choose_.Of<string>(
          {"", " - 1", " + 1", " * 2", " / 2", " % 3", " + " + indices_[0].name});
    if (length.constant_part() > 0 && choose_.OneIn(2))
      return xs.text + "[max(0, min(" + at + ", " + Text(length - 1) + "))]";
    const string read = xs.text + "[" + at + "]";
    const string otherwise = Constant(xs.type.element());
    if (choose_.OneIn(2))
      return "(if " + at + " < 0 || " + at + " >= " + Text(length) + " then " + otherwise +
             " else " + read + ")";
    return "(if " + at + " >= 0 && " + at + " < " + Text(length) + " then " + read + " else " +
           otherwise + ")";
  }

  string Constant(const Type& type) {
    if (type.is_pair())
      return Cat({"(", Constant(type.first()), ", ", Constant(type.second()), ")"});
    if (type.is_array())
      return "generate(" + Text(type.length()) + ", \\_ -> " + Constant(type.element()) + ")";
    if (type == Scalar::kBool) return choose_.Of({"true", "false"});
    const bool has_sign = IsFloat(type.scalar()) || IsSigned(type.scalar());
    return Name(type.scalar()) + "(" + Text(choose_.Of({1, 0, 2, 3, has_sign ? -1 : 5, 7})) + ")";
  }

  // A value of `type` read from `from`, if it holds one.
  std::optional<string> Read(Typed from, const Type& type) {
    while (true) {
      if (from.type == type) return from.text;
      if (from.type.is_scalar())
        return type.is_scalar() ? std::optional(Converted(from, type.scalar())) : std::nullopt;
      if (from.type.is_pair()) {
        const bool first = choose_.OneIn(2);
        from = {(first ? "fst(" : "snd(") + from.text + ")",
                first ? from.type.first() : from.type.second()};
        continue;
      }
      if (from.type.rank() < 3) from = Viewed(from);
      if (from.type == type) return from.text;
      from = {Element(from), from.type.element()};
    }
  }

  static string Converted(const Typed& from, Scalar to) {
    const Scalar scalar = from.type.scalar();
    const bool may_round = IsFloat(to) && IsInteger(scalar) && ScalarBytes(scalar) > 1;
    return Name(to) + "(" + from.text + (may_round ? " % 16)" : ")");
  }

  string Leaf(const Type& type) {
    const int kind = choose_.Below(10);
    if (kind == 7 && type.is_scalar() && !indices_.empty())
      return Name(type.scalar()) + "(" + choose_.Of(indices_).name + ")";
    if (kind == 8) return Constant(type);
    if (kind == 9 && type.is_scalar())
      return Name(type.scalar()) + "(" + choose_.Of({"n", "m + 1", "k / 2"}) + ")";
    for (int tries = 0; tries < 2 && !(locals_.empty() && inputs_.empty()); ++tries) {
      if (std::optional<string> read = Read(Variable(), type)) return *read;
    }
    // An input that varies with the loops around.
    Typed input = {"", type};
    for (size_t i = indices_.size(); i-- > 0 && input.type.rank() < 3;) {
      if (choose_.OneIn(3)) continue;
      input = {"[" + indices_[i].name + "]" + input.text,
               Type::Array(indices_[i].count, input.type)};
    }
    return Input(input.type) + input.text;
  }

  string Make(const Type& type, int depth) {
    if (depth <= 0 || --budget_ < 0 || type.rank() > 4) return Leaf(type);
    --depth;
    if (by_data_ && choose_.OneIn(3))
      return type.is_array() ? Filled(type, depth) : Chosen(type, depth);
    const int kind = choose_.Below(type.is_scalar() ? 16 : 28);
    if (kind == 0) return Leaf(type);
    if (kind == 1 || kind == 2) {
      const Type bound = AnyType(choose_.Of({2, 3, 0}));
      const string value = Make(bound, depth);
      return Binder("(let ", {bound},
                    "= " + (choose_.OneIn(4) ? "toMem(" + value + ")" : value) + " in ", type,
                    depth) +
             ")";
    }
    if (kind == 3) return Rare(type, depth);
    if (kind == 4 || (kind <= 7 && type.is_scalar())) return Reduction(type, depth);
    if (type.is_scalar()) return Arithmetic(type.scalar(), depth);
    if (type.is_array()) return kind < 20 ? Loop(type, depth) : View(type, depth);
    if (type.first().is_array() && type.second().is_array() &&
        type.first().length() == type.second().length()) {
      return "unzip(" +
             Make(Type::Array(type.first().length(),
                              Type::Pair(type.first().element(), type.second().element())),
                  depth) +
             ")";
    }
    return Cat({"(", Make(type.first(), depth), ", ", Make(type.second(), depth), ")"});
  }

  string Rare(const Type& type, int depth) {
    const Type other = AnyType(2);
    switch (choose_.Below(7)) {
      case 0:
      case 1:
        return Cat({"(if ", Make(Scalar::kBool, depth / 2), " then ", Make(type, depth), " else ",
                    Make(type, depth), ")"});
      case 2:
        return "fst(" + Make(Type::Pair(type, other), depth) + ")";
      case 3: {
        const Size length = AnyLength();
        return "snd(unzip(" + Make(Type::Array(length + 1, Type::Pair(other, type)), depth) +
               "))[" + Text(length) + "]";
      }
      case 4:
        return Cat({"(", Lambda({other}, type, depth), ")(", Make(other, depth), ")"});
      case 5:
        return Cat({"twice(", Lambda({type}, type, depth / 2), ", ", Make(type, depth), ")"});
      default:
        return "toMem(" + Make(type, depth) + ")";
    }
  }

  // An array to loop over, of this length if one is given.
  Typed Source(const std::optional<Size>& length, int depth) {
    for (int tries = 0; tries < 2 && !locals_.empty(); ++tries) {
      Typed xs = Viewed(Variable());
      if (xs.type.is_array() && length.value_or(xs.type.length()) == xs.type.length()) return xs;
    }
    const Size count = length ? *length : AnyLength();
    const Type type = Type::Array(count, ElementType());
    return {Make(type, depth), type};
  }

  string Associative(const Type& type) {
    if (type.is_scalar()) {
      if (type == Scalar::kBool) return choose_.Of({"\\a b -> a && b", "\\a b -> a != b"});
      if (IsHalf(type.scalar())) return "\\a b -> b";
      if (IsInteger(type.scalar()) && choose_.OneIn(4))
        return choose_.Of({"bitAnd", "bitOr", "bitXor"});
      return choose_.Of({"add", "add", "max", "min", "\\a b -> b + a", "\\a b -> b",
                         IsFloat(type.scalar()) ? "add" : "mul"});
    }
    if (type.is_array())
      return "\\a b -> zip(a, b) |> map(\\(a, b) -> (" + Associative(type.element()) + ")(a, b))";
    return Cat({"\\(a, c) (b, d) -> ((", Associative(type.first()), ")(a, b), (",
                Associative(type.second()), ")(c, d))"});
  }

  string Regroupable(const Type& type) {
    const string op = Associative(type);
    const bool commutes = op.find("\\a b -> b)") == string::npos && op != "\\a b -> b";
    if (!commutes || !choose_.OneIn(3)) return op;
    // Behind a let, it is no operator that the search knows.
    return "commutative(\\a b -> let c = (" + op + ")(a, b) in c)";
  }

  Scalar AnyInteger() {
    return choose_.Of({Scalar::kI32, Scalar::kI32, Scalar::kU8, Scalar::kI64, Scalar::kI8,
                       Scalar::kU32, Scalar::kU64});
  }

  // Positions that are mostly near to a short array, and otherwise anywhere.
  string Position(int depth) {
    return Cat({"(", Make(AnyInteger(), depth), choose_.Of({" % 6)", " % 6)", ")", " * 99)"})});
  }
  string Positions(const Size& count, int depth) {
    const string all = Make(Type::Array(count, AnyInteger()), depth);
    return choose_.OneIn(3) ? all : "map(\\p -> p % 6, " + all + ")";
  }

  string Bound() {
    if (choose_.OneIn(3)) return "i64(" + Make(Scalar::kI32, 1) + " % 9)";
    if (indices_.empty() || choose_.OneIn(3)) return choose_.Of({"0", "0", "n", "m + 1", "-2"});
    return Cat({choose_.Of(indices_).name, choose_.Of({"", " + 1", " * 2", " - 1"})});
  }

  // A lookup or a reduceRange.
  string Chosen(const Type& type, int depth) {
    if (choose_.OneIn(2)) {
      return Cat({"lookup(", Make(Type::Array(AnyLength() + 1, type), depth), ", ",
                  Position(depth / 2), ")"});
    }
    const string at = NewName("p");
    return Cat({"reduceRange(", Regroupable(type), ", ", Make(type, depth / 3), ", ", Bound(), ", ",
                Bound(), ", \\", at, " -> lookup(", Make(Type::Array(AnyLength() + 1, type), depth),
                ", ", at, "))"});
  }

  string Filled(const Type& type, int depth) {
    const Size& length = type.length();
    const Type& element = type.element();
    const Size count = AnyLength();
    switch (choose_.Below(9)) {
      case 0:
      case 1:
        return Cat({"scan(", Regroupable(element), ", ", Make(element, depth / 3), ", ",
                    Make(type, depth), ")"});
      case 2: {
        const Typed xs = Source(length, depth);
        return Cat({"scanSeq(", Step(element, xs.type.element(), depth), ", ",
                    Make(element, depth / 2), ", ", xs.text, ")"});
      }
      case 3:
        return Cat({"gather(", Positions(length, depth / 2), ", ",
                    Make(Type::Array(count + 1, element), depth), ")"});
      case 4:
      case 5:
        return Cat({choose_.OneIn(3) ? "scatter(" : "reduceByIndex(" + Regroupable(element) + ", ",
                    Make(type, depth / 2), ", ", Positions(count, depth / 2), ", ",
                    Make(Type::Array(count, element), depth), ")"});
      case 6:
        return Chosen(type, depth);
      default:
        return Steps({Make(type, depth / 2), type}, depth + 1);
    }
  }

  // A fold that updates `start`.
  string Steps(const Typed& start, int depth) {
    const Index index = indices_.emplace_back(Index{NewName("j"), AnyLength()});
    const Typed state = locals_.emplace_back(Typed{NewName("x"), start.type});
    const string step = Changed(state, depth);
    locals_.pop_back();
    indices_.pop_back();
    return Cat({"fold(", Text(index.count), ", ", start.text, ", \\", index.name, " ", state.text,
                " -> ", step, ")"});
  }

  // `xs` after some updates, whose values may read any of its versions.
  string Changed(const Typed& xs, int depth) {
    if (!xs.type.is_array() || depth <= 0) return xs.type.is_array() ? xs.text : Make(xs.type, 1);
    const int kind = choose_.Below(9);
    if (kind == 0) return Steps(xs, depth - 1);
    if (kind == 1) {
      return Cat({"(if ", Make(Scalar::kBool, 1), " then ", Changed(xs, depth - 1), " else ",
                  Changed(xs, depth / 2), ")"});
    }
    if (kind <= 3) {
      const string value = Changed(xs, depth - 1);
      const Typed next = locals_.emplace_back(Typed{NewName("x"), xs.type});
      const string rest = Changed(choose_.OneIn(5) ? xs : next, depth - 1);
      locals_.pop_back();
      return Cat({"(let ", next.text, " = ", value, " in ", rest, ")"});
    }
    const string length = Text(xs.type.length());
    const string at = Cat({"max(0, min(", choose_.Of(indices_).name,
                           choose_.Of({"", " + 1", " - 1", " * 0"}), ", ", length, " - 1))"});
    const Typed old = {xs.text + "[" + at + "]", xs.type.element()};
    return Cat({"(if size(", length, ") < 1 then ", xs.text, " else update(",
                kind == 4 ? Changed(xs, depth - 1) : xs.text, ", ", at, ", ",
                kind == 5 ? Make(old.type, depth - 1) : Changed(old, depth), "))"});
  }

  string Reduction(const Type& type, int depth) {
    if (choose_.OneIn(3)) {
      const Typed xs = Source({}, depth);
      const bool unrolls = lowered_ && xs.type.length().constant() && choose_.OneIn(2);
      return Cat({unrolls ? "reduceSeqUnroll(" : "reduceSeq(", Step(type, xs.type.element(), depth),
                  ", ", Make(type, depth / 2), ", ", xs.text, ")"});
    }
    const Size length = AnyLength();
    return Cat({"reduce(", Regroupable(type), ", ", Make(type, depth / 3), ", ",
                Make(Type::Array(length, type), depth + 1), ")"});
  }

  string Step(const Type& type, const Type& element, int depth) {
    const bool is_float = type.is_scalar() && IsFloat(type.scalar()) && !IsHalf(type.scalar());
    if (!is_float) return Lambda({type, element}, type, depth);
    return Binder("\\", {type, element}, "-> max(-99.0, min(99.0, ", type, depth) + "))";
  }

  string Loop(const Type& type, int depth) {
    const Size& length = type.length();
    if (choose_.OneIn(2)) {
      indices_.push_back({NewName("j"), length});
      string loop = "generate(" + Text(length) + ", \\" + indices_.back().name + " -> ";
      loop += Make(type.element(), depth + (choose_.OneIn(2) ? 1 : 0)) + ")";
      indices_.pop_back();
      return loop;
    }
    const Typed xs = Source(length, depth);
    const string map = lowered_ ? choose_.Of({"map", "map", "mapSeq", "mapVec", "mapVec", "mapPar",
                                              length.constant() ? "mapUnroll" : "map"})
                                : "map";
    return map + "(" +
           Lambda({xs.type.element()}, type.element(), depth + (choose_.OneIn(2) ? 1 : 0)) + ", " +
           xs.text + ")";
  }

  string View(const Type& type, int depth) {
    const Size& length = type.length();
    const Type& element = type.element();
    const auto of = [&](const Size& count, const Type& each) {
      return Make(Type::Array(count, each), depth) + ")";
    };
    if (choose_.OneIn(10)) return "reverse(" + of(length, element);
    const int64_t extra = choose_.Below(3);
    const int kind = choose_.Below(9);
    if (element.is_pair() && kind < 6)
      return Cat({"zip(", Make(Type::Array(length, element.first()), depth), ", ",
                  of(length, element.second())});
    if (element.is_array() && kind < 6) {
      const int64_t row = element.length().constant().value_or(0);
      if (row == 0 || kind < 2)
        return "transpose(" + of(element.length(), Type::Array(length, element.element()));
      if (kind == 2) return "split(" + Text(row) + ", " + of(length * row, element.element());
      const int64_t step = std::min(row, extra + 1);
      return "slide(" + Text(row) + ", " + Text(step) + ", " +
             of((length - 1) * step + row, element.element());
    }
    if (kind == 0 && length.constant() > 0 && length.constant() < 4) {
      string items = Make(element, depth);
      for (int i = 1; i < length.constant_part(); ++i) items += ", " + Make(element, depth / 2);
      return "[" + items + "]";
    }
    if (kind <= 2 && Mod(length, 2) == 0) {
      const Size half = ExactDiv(length, 2);
      return "join(" +
             (kind == 1 ? of(2, Type::Array(half, element)) : of(half, Type::Array(2, element)));
    }
    const int64_t left = std::clamp<int64_t>(length.constant_part() - 1, 0, extra);
    if (kind == 7)
      return "concat(" + Make(Type::Array(length - left, element), depth) + ", " +
             of(left, element);
    const int64_t right = choose_.Below(std::clamp<int64_t>(length.constant_part() - left, 1, 3));
    const string pads = Text(left) + ", " + Text(right) + ", ";
    if (kind % 4 == 0) return "padClamp(" + pads + of(length - left - right, element);
    if (kind % 4 == 1)
      return Cat(
          {"padCst(", pads, Make(element, depth / 2), ", ", of(length - left - right, element)});
    return (kind % 4 == 2 ? "take(" + Text(length) : "drop(" + Text(extra)) + ", " +
           of(length + extra, element);
  }

  string Test(int depth) {
    const auto operand = [&] { return Make(Scalar::kBool, depth); };
    const int kind = choose_.Below(8);
    if (kind == 5) return "(!" + operand() + ")";
    if (kind > 5)
      return Cat({"(", operand(), choose_.Of({" && ", " || ", " == "}), operand(), ")"});
    const string relation = choose_.Of({" < ", " <= ", " > ", " >= ", " == ", " != "});
    if (kind == 4 && !indices_.empty()) {
      return Cat({"(", choose_.Of(indices_).name, relation,
                  choose_.Of<string>({"1", "n - 1", indices_[0].name}), ")"});
    }
    const Scalar type = favourite_;
    return Cat({"(", Make(type, depth), relation, Make(type, depth), ")"});
  }

  string Arithmetic(Scalar type, int depth) {
    if (type == Scalar::kBool) return Test(depth);
    if (IsHalf(type)) return Converted({Make(favourite_, depth), favourite_}, type);
    const auto operand = [&] { return Make(type, depth); };
    const auto small = [&] {
      return IsFloat(type) ? "max(-9.0, min(9.0, " + operand() + "))" : operand();
    };
    if (choose_.OneIn(7)) {
      if (IsFloat(type)) return Cat({"round(0.5 * ", operand(), ")"});
      if (choose_.OneIn(6)) return Cat({"bitNot(", operand(), ")"});
      return Cat({choose_.Of({"shiftLeft(", "shiftRight(", "bitAnd(", "bitOr(", "bitXor("}),
                  operand(), ", ", operand(), ")"});
    }
    switch (choose_.Below(12)) {
      case 0:
      case 1:
      case 2:
        return Cat({"(", operand(), " + ", operand(), ")"});
      case 3:
        return Cat({"(", operand(), " - ", operand(), ")"});
      case 4:
      case 5:
        return Cat({"(", small(), " * ", small(), ")"});
      case 6:
        return Cat({choose_.Of({"min(", "max(", "add(", "sub("}), operand(), ", ", operand(), ")"});
      case 7:
        return Cat({choose_.Of({"abs(", "(-"}), operand(), ")"});
      case 8: {
        const Scalar from = AnyScalar();
        return Converted({Make(from, depth), from}, type);
      }
      case 9:
        if (IsFloat(type)) return Cat({"floor(", operand(), " / (abs(", operand(), ") + 1.0))"});
        return Cat({"(", operand(), choose_.Of({" / ", " % "}), operand(), ")"});
      default:
        if (!IsFloat(type))
          return Cat({choose_.Of({"mul(", "div("}), operand(), ", ", operand(), ")"});
        // Rounded where no whole argument comes near to a tie.
        return Cat({"floor(0.45 + 2.0 * ",
                    choose_.Of({"sin(", "cos(", "tanh(", "erf(", "exp(-5.0 + ", "sqrt(9.0 + ",
                                "log(10.0 + ", "pow(1.25, "}),
                    small(), "))"});
    }
  }

  Choices& choose_;
  Scalar favourite_ = Scalar::kI32;
  bool lowered_ = false;
  bool by_data_ = false;  // whether it has scans, updates and positions that are data
  std::vector<Typed> inputs_;
  std::vector<Typed> locals_;
  std::vector<Index> indices_;
  int names_ = 0;
  int budget_ = 30;
};

}  // namespace

std::string RandomProgram(Choices& choices) { return Generator(choices).Program(); }

}  // namespace sketchsat
