#include "sketchsat/lang/arithmetic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "sketchsat/lang/halves.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat {
namespace {

int64_t Wrapped(Scalar type, uint64_t value) {
  const unsigned spare = 64 - 8 * ScalarBytes(type);
  if (IsSigned(type)) return static_cast<int64_t>(value << spare) >> spare;
  return static_cast<int64_t>(value << spare >> spare);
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
    case Op::kRound:
      return std::rint(a);
    case Op::kErf:
      return std::erf(a);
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

// Modulo 2^64, for operands of a type of so many bits. T has the sign of that type.
template <typename T>
uint64_t OnIntegers(Op op, T a, T b, int bits) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool cannot_divide = b == 0 || std::cmp_equal(b, -1);
  switch (op) {
    case Op::kNeg:
      return -x;
    case Op::kNot:
      return x ^ 1U;
    case Op::kAbs:
      return std::cmp_less(a, 0) ? -x : x;
    case Op::kAdd:
      return x + y;
    case Op::kSub:
      return x - y;
    case Op::kMul:
      return x * y;
    case Op::kDiv:
      return cannot_divide ? x * y : a / b;
    case Op::kRem:
      return cannot_divide ? 0 : a % b;
    case Op::kShiftLeft:
      return x << y % bits;
    case Op::kShiftRight:
      return a >> y % bits;
    case Op::kBitAnd:
      return x & y;
    case Op::kBitOr:
      return x | y;
    case Op::kBitXor:
      return x ^ y;
    case Op::kBitNot:
      return ~x;
    case Op::kMin:
    case Op::kAnd:
      return std::min(a, b);
    default:
      return std::max(a, b);
  }
}

int64_t Saturated(Scalar type, double value) {
  if (std::isnan(value)) return 0;
  if (type == Scalar::kU64) {
    return value >= 0x1p64 ? -1 : static_cast<int64_t>(static_cast<uint64_t>(std::max(value, 0.0)));
  }
  const int64_t least = Least(type).integer;
  const int64_t greatest = Greatest(type).integer;
  if (value >= static_cast<double>(greatest)) return greatest;
  return value <= static_cast<double>(least) ? least : static_cast<int64_t>(value);
}

// The nearest float to an integer.
double FloatOf(Scalar from, Scalar to, int64_t integer) {
  const bool is_negative = IsSigned(from) && integer < 0;
  uint64_t size = is_negative ? -static_cast<uint64_t>(integer) : integer;
  if (to != Scalar::kF64 && std::bit_width(size) > 53) {
    // The bits that a double would round away only tell whether it is past a tie.
    constexpr uint64_t kLow = 0x7ff;
    size = (size | ((size & kLow) + kLow)) & ~kLow;
  }
  return Rounded(to, is_negative ? -static_cast<double>(size) : static_cast<double>(size));
}

// The double with the fewest digits that rounds to this f16 or bf16.
double WithFewestDigits(Scalar type, double value) {
  for (int precision = 1;; ++precision) {
    std::array<char, 32> text{};
    const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                    std::chars_format::general, precision)
                          .ptr;
    double read = 0;
    std::from_chars(text.data(), end, read);
    if (read == value || Rounded(type, read) == value) return read;
  }
}

}  // namespace

double Rounded(Scalar type, double value) {
  if (IsHalf(type)) return HalfValue(type, HalfBits(type, value));
  return type == Scalar::kF32 ? static_cast<float>(value) : value;
}

Number Compute(Op op, Scalar type, Number a, Number b) {
  const auto x = static_cast<uint64_t>(a.integer);
  const auto y = static_cast<uint64_t>(b.integer);
  if (IsComparison(op)) {
    const bool holds = IsFloat(type)    ? Compare(op, a.real, b.real)
                       : IsSigned(type) ? Compare(op, a.integer, b.integer)
                                        : Compare(op, x, y);
    return {.integer = holds ? 1 : 0};
  }
  // Single precision is worked in double and then rounded, which is exact for + - * / and sqrt.
  if (IsFloat(type)) return {.real = Rounded(type, OnFloats(op, a.real, b.real))};
  const int bits = 8 * ScalarBytes(type);
  return {.integer = Wrapped(type, IsSigned(type) ? OnIntegers(op, a.integer, b.integer, bits)
                                                  : OnIntegers(op, x, y, bits))};
}

Number Convert(Scalar from, Scalar to, Number value) {
  if (to == Scalar::kBool) return Compute(Op::kNe, from, value, {});
  if (IsFloat(from)) {
    if (IsFloat(to)) return {.real = Rounded(to, value.real)};
    return {.integer = Saturated(to, value.real)};
  }
  if (IsFloat(to)) return {.real = FloatOf(from, to, value.integer)};
  return {.integer = Wrapped(to, value.integer)};
}

Number Greatest(Scalar type) {
  if (IsFloat(type)) return {.real = std::numeric_limits<double>::infinity()};
  const int bits = type == Scalar::kBool ? 1 : 8 * ScalarBytes(type) - (IsSigned(type) ? 1 : 0);
  return {.integer = static_cast<int64_t>(~uint64_t{0} >> (64 - bits))};
}

Number Least(Scalar type) {
  if (IsFloat(type)) return {.real = -Greatest(type).real};
  return {.integer = IsSigned(type) ? -Greatest(type).integer - 1 : 0};
}

std::string NumberText(Scalar type, Number value) {
  if (type == Scalar::kBool) return value.integer != 0 ? "true" : "false";
  if (type == Scalar::kU64) return std::to_string(static_cast<uint64_t>(value.integer));
  if (!IsFloat(type)) return std::to_string(value.integer);
  if (std::isnan(value.real)) return "nan";
  if (IsHalf(type)) value.real = WithFewestDigits(type, value.real);
  std::array<char, 32> digits{};
  char* const first = digits.data();
  char* const end = first + digits.size();
  std::string text(first, type == Scalar::kF32
                              ? std::to_chars(first, end, static_cast<float>(value.real)).ptr
                              : std::to_chars(first, end, value.real).ptr);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

}  // namespace sketchsat
