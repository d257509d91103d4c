#include "sketchsat/lang/halves.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sketchsat {
namespace {

struct HalfLayout {
  int fraction;        // its number of bits
  int least_exponent;  // of a normal number
  int infinity;        // its bits
};

constexpr int kHalfSign = 0x8000;

constexpr HalfLayout LayoutOf(Scalar type) {
  return type == Scalar::kF16 ? HalfLayout{10, -14, 0x7c00} : HalfLayout{7, -126, 0x7f80};
}

}  // namespace

uint16_t HalfBits(Scalar type, double value) {
  const auto [fraction, least_exponent, infinity] = LayoutOf(type);
  const int sign = std::signbit(value) ? kHalfSign : 0;
  if (std::isnan(value)) return sign | infinity | 1 << (fraction - 1);
  if (std::isinf(value)) return sign | infinity;
  // The leading bit of the digits adds one to the exponent's field, and so does a carry.
  const int exponent = std::max(std::ilogb(value), least_exponent);
  const auto digits = static_cast<int>(std::rint(std::ldexp(std::abs(value), fraction - exponent)));
  return sign | std::min(((exponent - least_exponent) << fraction) + digits, infinity);
}

double HalfValue(Scalar type, uint16_t bits) {
  const auto [fraction, least_exponent, infinity] = LayoutOf(type);
  const int size = bits & ~kHalfSign;
  if (size > infinity) return std::numeric_limits<double>::quiet_NaN();
  const int steps = std::max((size >> fraction) - 1, 0);
  const double magnitude =
      size == infinity ? std::numeric_limits<double>::infinity()
                       : std::ldexp(size - (steps << fraction), least_exponent + steps - fraction);
  return size == bits ? magnitude : -magnitude;
}

}  // namespace sketchsat
