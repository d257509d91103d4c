#include "sketchsat/frontend/parse/read_type.h"

#include <array>
#include <charconv>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::syntax {
namespace {

using Kind = Expr::Kind;

bool IsCall(const Expr& expr, std::string_view function, size_t arguments) {
  return expr.kind == Kind::kCall && expr.parts[0].Is(Kind::kName, function) &&
         expr.parts.size() == arguments + 1;
}

Scalar ReadScalar(const Expr& expr) {
  if (const std::optional<Scalar> scalar = FindScalar(expr.text)) return *scalar;
  constexpr auto kForeignTypes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"float", "f32"},
                                                                    {"float32", "f32"},
                                                                    {"double", "f64"},
                                                                    {"float64", "f64"},
                                                                    {"int", "i32"},
                                                                    {"int32", "i32"},
                                                                    {"long", "i64"},
                                                                    {"int64", "i64"},
                                                                    {"uint8", "u8"}});
  std::string fix =
      "the scalar types are f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 and bool";
  for (const auto& [habit, spelling] : kForeignTypes) {
    if (expr.text == habit) fix = "write " + std::string(spelling);
  }
  Fail(expr.place, "unknown type " + Quoted(expr.text), fix);
}

}  // namespace

std::optional<int64_t> IntegerOf(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return stop == end && error == std::errc() ? std::optional(value) : std::nullopt;
}

Size Bounded(Size size, const Span& place) {
  if (size.overflowed() || size.constant_part() == INT64_MIN) {
    Fail(place, "this size passes the limit on size arithmetic: 64 bits, 256 terms, degree 32");
  }
  int parts = 0;
  size.ForEachLeaf([&](const Atom&) { ++parts; });
  if (parts > limits::kSizeParts) FailLimit(place, limits::kSizeParts, "names in one size");
  return size;
}

Size ReadSize(const Expr& expr, absl::FunctionRef<Size(const Expr&)> leaf, Atom::Kind slash,
              const Span* use) {
  const Span& place = use != nullptr ? *use : expr.place;
  const auto read = [&](const Expr& part) { return ReadSize(part, leaf, slash, use); };
  const auto combine = [&](Atom::Kind kind, const Expr& a, const Expr& b) {
    const std::array<Size, 2> operands = {read(a), read(b)};
    if (kind < Atom::Kind::kMin && operands[1].constant().value_or(1) < 1) {
      Fail(use != nullptr ? *use : b.place, "a size can only be divided by a positive number");
    }
    return Bounded(Combine(kind, operands), place);
  };
  const std::vector<Expr>& parts = expr.parts;
  if (expr.kind == Kind::kNumber) {
    if (const std::optional<int64_t> value = IntegerOf(expr.text)) return *value;
    Fail(expr.place, "a size is an integer of at most 64 bits");
  }
  if (parts.empty()) return leaf(expr);
  if (expr.Is(Kind::kOperator, "/")) return combine(slash, parts[0], parts[1]);
  if (expr.Is(Kind::kOperator, "-") && parts.size() == 1) return -read(parts[0]);
  if (expr.Is(Kind::kOperator, "-")) return Bounded(read(parts[0]) - read(parts[1]), place);
  if (expr.Is(Kind::kOperator, "+")) return Bounded(read(parts[0]) + read(parts[1]), place);
  if (expr.Is(Kind::kOperator, "*")) return Bounded(read(parts[0]) * read(parts[1]), place);
  if (IsCall(expr, "min", 2)) return combine(Atom::Kind::kMin, parts[1], parts[2]);
  if (IsCall(expr, "max", 2)) return combine(Atom::Kind::kMax, parts[1], parts[2]);
  if (IsCall(expr, "mod", 2)) return combine(Atom::Kind::kMod, parts[1], parts[2]);
  const bool is_ceil = IsCall(expr, "ceil", 1);
  if ((is_ceil || IsCall(expr, "floor", 1)) && parts[1].Is(Kind::kOperator, "/")) {
    return combine(is_ceil ? Atom::Kind::kCeil : Atom::Kind::kFloor, parts[1].parts[0],
                   parts[1].parts[1]);
  }
  Fail(expr.place, "this is no size",
       "a size is made of integers and size names under + - * / and ceil(a / b)");
}

Type ReadType(const Expr& expr, absl::FunctionRef<Size(const Expr&)> size,
              absl::FunctionRef<Type(const Expr&)> leaf) {
  if (expr.kind == Kind::kName) return ReadScalar(expr);
  if (expr.parts.size() != 2) return leaf(expr);
  if (expr.kind == Kind::kArrayType) {
    Size length = size(expr.parts[0]);
    Type element = ReadType(expr.parts[1], size, leaf);
    if (element.is_function()) Fail(expr.place, "an array holds data, not functions");
    return Type::Array(std::move(length), std::move(element));
  }
  Type first = ReadType(expr.parts[0], size, leaf);
  Type second = ReadType(expr.parts[1], size, leaf);
  if (expr.kind == Kind::kPair) return Type::Pair(std::move(first), std::move(second));
  return Type::Function(std::move(first), std::move(second));
}

}  // namespace sketchsat::syntax
