#include "sketchsat/lang/arithmetic.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "sketchsat/lang/primitives.h"

namespace sketchsat {
namespace {

int64_t Wrapped(Scalar type, uint64_t value) {
  const unsigned spare = 64 - 8 * ScalarBytes(type);
  if (IsSigned(type)) return static_cast<int64_t>(value << spare) >> spare;
  return static_cast<int64_t>(value << spare >> spare);
}

// Single precision is worked in double and then rounded, which is exact for + - * / and sqrt.
double Rounded(Scalar type, double value) {
  return type == Scalar::kF32 ? static_cast<float>(value) : value;
}

template <typename T>
bool Compare(Op op, T a, T b) {
  switch (op) {
    case Op::kEq:
      return a == b;
    case Op::kNe:
      return a != b;
    case Op::kLt:
      return a < b;
    case Op::kLe:
      return a <= b;
    case Op::kGt:
      return a > b;
    default:
      return a >= b;
  }
}

double OnFloats(Op op, double a, double b) {
  switch (op) {
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return std::abs(a);
    case Op::kFloor:
      return std::floor(a);
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kSin:
      return std::sin(a);
    case Op::kCos:
      return std::cos(a);
    case Op::kTanh:
      return std::tanh(a);
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return a / b;
    case Op::kMin:
      return a < b ? a : b;
    case Op::kMax:
      return a > b ? a : b;
    default:
      return std::pow(a, b);
  }
}

// Modulo 2^64.
uint64_t OnIntegers(Op op, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::kNeg:
      return -x;
    case Op::kNot:
      return x ^ 1U;
    case Op::kAbs:
      return a < 0 ? -x : x;
    case Op::kAdd:
      return x + y;
    case Op::kSub:
      return x - y;
    case Op::kMul:
      return x * y;
    case Op::kDiv:
      return b == 0 || b == -1 ? x * y : a / b;
    case Op::kRem:
      return b == 0 || b == -1 ? 0 : a % b;
    case Op::kMin:
    case Op::kAnd:
      return std::min(a, b);
    default:
      return std::max(a, b);
  }
}

int64_t Saturated(Scalar type, double value) {
  if (std::isnan(value)) return 0;
  const int64_t least = Least(type).integer;
  const int64_t greatest = Greatest(type).integer;
  if (value >= static_cast<double>(greatest)) return greatest;
  return value <= static_cast<double>(least) ? least : static_cast<int64_t>(value);
}

}  // namespace

Number Compute(Op op, Scalar type, Number a, Number b) {
  if (IsComparison(op)) {
    const bool holds =
        IsFloat(type) ? Compare(op, a.real, b.real) : Compare(op, a.integer, b.integer);
    return {.integer = holds ? 1 : 0};
  }
  if (IsFloat(type)) return {.real = Rounded(type, OnFloats(op, a.real, b.real))};
  return {.integer = Wrapped(type, OnIntegers(op, a.integer, b.integer))};
}

Number Convert(Scalar from, Scalar to, Number value) {
  if (to == Scalar::kBool) return Compute(Op::kNe, from, value, {});
  if (IsFloat(from)) {
    if (IsFloat(to)) return {.real = Rounded(to, value.real)};
    return {.integer = Saturated(to, value.real)};
  }
  if (to == Scalar::kF32) return {.real = static_cast<float>(value.integer)};
  if (to == Scalar::kF64) return {.real = static_cast<double>(value.integer)};
  return {.integer = Wrapped(to, value.integer)};
}

Number Greatest(Scalar type) {
  if (IsFloat(type)) return {.real = std::numeric_limits<double>::infinity()};
  const int bits = type == Scalar::kBool ? 1 : 8 * ScalarBytes(type) - (IsSigned(type) ? 1 : 0);
  return {.integer = static_cast<int64_t>((uint64_t{1} << bits) - 1)};
}

Number Least(Scalar type) {
  if (IsFloat(type)) return {.real = -Greatest(type).real};
  return {.integer = IsSigned(type) ? -Greatest(type).integer - 1 : 0};
}

std::string NumberText(Scalar type, Number value) {
  if (type == Scalar::kBool) return value.integer != 0 ? "true" : "false";
  if (!IsFloat(type)) return std::to_string(value.integer);
  if (std::isnan(value.real)) return "nan";
  std::array<char, 32> digits{};
  char* const first = digits.data();
  char* const end = first + digits.size();
  std::string text(first, type == Scalar::kF32
                              ? std::to_chars(first, end, static_cast<float>(value.real)).ptr
                              : std::to_chars(first, end, value.real).ptr);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

}  // namespace sketchsat
