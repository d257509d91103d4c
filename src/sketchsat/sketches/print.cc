// Prints a sketch so that it parses back.

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "sketchsat/frontend/parse/expressions.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

using Kind = SketchNode::Kind;

// How tightly a sketch holds together. Those of the binary operators lie between kShape and
// kPrefix.
constexpr int kEither = -1;
constexpr int kShape = 0;
constexpr int kPrefix = 8;
constexpr int kPostfix = 9;

struct Text {
  std::string text;
  int precedence = kPostfix;
};

Text TextOf(const SketchNode& sketch);

std::string Print(const Sketch& sketch, int context = kEither) {
  const auto [text, precedence] = TextOf(*sketch);
  return precedence < context ? "(" + text + ")" : text;
}

std::string Joined(std::span<const Sketch> parts, const char* separator, int context = kEither) {
  return absl::StrJoin(parts.begin(), parts.end(), separator,
                       [&](std::string* out, const Sketch& part) { *out += Print(part, context); });
}

std::string SizeText(const std::optional<Size>& size) { return size ? size->ToString() : "?"; }

// In a trip count `/` rounds up by itself.
std::string WrittenTrips(const SketchNode& loop) {
  const std::optional<Size> trips = loop.sizes.empty() ? std::nullopt : loop.sizes[0];
  std::string text = SizeText(trips);
  const Atom* atom = trips ? trips->atom() : nullptr;
  return atom != nullptr && atom->kind == Atom::Kind::kCeil ? text.substr(5, text.size() - 6)
                                                            : text;
}

std::string TypeText(const Type& type) {
  const auto blank = [](const Size& size) {
    return size == Size::Unknown(0) ? Size::Name("?") : size;
  };
  return type.MapSizes(blank).ToString();
}

Text Call(const SketchNode& node) {
  const Head head{.op = node.op, .loop = node.loop, .space = node.space};
  const Primitive& primitive = PrimitiveOf(head);
  const std::string name(primitive.name);
  if (node.parts.size() == 2 && syntax::Precedence(name) > 0) {
    const int precedence = syntax::Precedence(name);
    return {
        Print(node.parts[0], precedence) + " " + name + " " + Print(node.parts[1], precedence + 1),
        precedence};
  }
  if (node.op == Op::kNot && !node.parts.empty())
    return {"!" + Print(node.parts[0], kPostfix), kPrefix};
  std::vector<std::string> arguments;
  if (primitive.parameters[0] == 'c') arguments.push_back(std::to_string(node.loop.dimension));
  for (const std::optional<Size>& size : node.sizes) arguments.push_back(SizeText(size));
  for (const Sketch& part : node.parts) arguments.push_back(Print(part));
  return {arguments.empty() ? std::string(OpName(node.op))
                            : name + "(" + absl::StrJoin(arguments, ", ") + ")"};
}

Text NodeText(const SketchNode& node) {
  const auto part = [&](size_t i, int context = kEither) {
    return i < node.parts.size() ? Print(node.parts[i], context) : "?";
  };
  switch (node.op) {
    case Op::kVar:
      return {"x"};
    case Op::kLambda:
      return {"\\x -> " + part(0), kEither};
    case Op::kApply:
      return {part(0, kPostfix) + "(" + part(1) + ")"};
    case Op::kLet: {
      const bool has_body = node.parts.size() == 2 && node.parts[1]->op == Op::kLambda &&
                            !node.parts[1]->parts.empty();
      return {"let x = " + part(0) + " in " + (has_body ? Print(node.parts[1]->parts[0]) : part(1)),
              kEither};
    }
    case Op::kSize:
      return {node.sizes.empty() ? "?" : SizeText(node.sizes[0])};
    case Op::kArray:
      return {"[" + Joined(node.parts, ", ") + "]"};
    case Op::kPair:
      return {"(" + part(0) + ", " + part(1) + ")"};
    case Op::kIf:
      return {"if " + part(0) + " then " + part(1) + " else " + part(2), kEither};
    case Op::kCast:
      return {(node.type ? node.type->ToString() : "?") + "(" + part(0) + ")"};
    case Op::kAt:
      return {part(0, kPostfix) + "[" + (node.sizes.empty() ? "?" : SizeText(node.sizes[0])) + "]"};
    case Op::kCall:
      return {node.callee->name()};
    case Op::kInput:
    case Op::kHole:
    case Op::kLiteral:
      return {"?"};
    default:
      return Call(node);
  }
}

Text TextOf(const SketchNode& sketch) {
  const std::vector<Sketch>& parts = sketch.parts;
  switch (sketch.kind) {
    case Kind::kNode:
      return NodeText(sketch);
    case Kind::kNumber: {
      const std::string text = NumberText(Scalar::kF64, {sketch.number});
      return {text.ends_with(".0") ? text.substr(0, text.size() - 2) : text,
              std::signbit(sketch.number) ? kPrefix : kPostfix};
    }
    case Kind::kContains:
      return {"contains(" + Print(parts[0]) + ")"};
    case Kind::kEither:
      return {Joined(parts, " | ", kShape), kEither};
    case Kind::kTyped:
      return {"(" + Print(parts[0], kShape) +
              " :: " + TypeText(sketch.type.value_or(Type::Unknown(0))) + ")"};
    case Kind::kInput:
    case Kind::kArray:
      return {sketch.name};
    case Kind::kLoop:
      return {LoopKeyword(sketch.op == Op::kMap, sketch.loop) + " " + WrittenTrips(sketch) +
                  (sketch.name.empty() ? "" : " @" + sketch.name) + ": " + Print(parts[0], kShape),
              kShape};
    case Kind::kStore: {
      const std::string space = sketch.space == Space::kLocal ? "local " : "private ";
      return {"store " + (sketch.space == Space::kMemory ? "" : space) + "{ " + Print(parts[0]) +
                  " } " + Print(parts[1], kShape),
              kShape};
    }
    case Kind::kInline:
      return {"inline " + sketch.name + ": " + Print(parts[0], kShape), kShape};
    case Kind::kSequence:
      return {"{ " + Joined(parts, "; ") + " }", kShape};
    case Kind::kAny:
      break;
  }
  return {sketch.is_auto ? "auto" : "?"};
}

}  // namespace

std::string PrintSketch(const Sketch& sketch) { return Print(sketch); }

}  // namespace sketchsat
