#include "sketchsat/cli/engine/fraction.h"

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sketchsat::cli {
namespace {

constexpr int kMostDigits = 18;
constexpr int64_t kLargestPart = 1'000'000'000'000'000'000;

}  // namespace

std::optional<Fraction> IfShort(const Fraction& number) {
  if (abs(number).numerator() > kLargestPart || number.denominator() > kLargestPart) {
    return std::nullopt;
  }
  return number;
}

std::optional<Fraction> ReadDecimal(std::string_view text) {
  using Halves = std::pair<std::string, std::string>;
  const Halves parts = absl::StrSplit(std::string(text), absl::MaxSplits(absl::ByAnyChar("eE"), 1));
  const Halves digits = absl::StrSplit(parts.first, absl::MaxSplits('.', 1));
  int64_t whole = 0;
  int32_t written = 0;
  if (!absl::SimpleAtoi(digits.first + digits.second, &whole) ||
      (!parts.second.empty() && !absl::SimpleAtoi(parts.second, &written))) {
    return std::nullopt;
  }
  const int64_t exponent = written - std::ssize(digits.second);
  if (std::abs(exponent) > kMostDigits) return std::nullopt;
  Fraction number(whole);
  for (int64_t i = 0; i < std::abs(exponent); ++i) {
    number *= exponent < 0 ? Fraction(1, 10) : Fraction(10);
  }
  return IfShort(number);
}

std::optional<std::string> AsDecimal(const Fraction& number) {
  const boost::int128_type below = number.denominator();
  boost::int128_type rest = number.numerator() % below;
  std::string text =
      absl::StrCat(static_cast<int64_t>(number.numerator() / below), rest != 0 ? "." : "");
  for (int place = 0; rest != 0 && place < kMostDigits; ++place) {
    text += static_cast<char>('0' + rest * 10 / below);
    rest = rest * 10 % below;
  }
  return rest == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace sketchsat::cli
