#pragma once

#include "sketchsat/codegen/c/vector_texts.h"

namespace sketchsat::ir::vector_texts {

// The functions for f32 and f64. A placeholder on a line of its own is a polynomial of series.h.
inline constexpr VectorDefinition kFloatFunctions[] = {
    {"fabs", "static inline $V $N($V x) { return ($V)(($U)x << 1 >> 1); }"},
    {"copysign", R"(// For a magnitude whose own sign bit is clear.
static inline $V $N($V magnitude, $V sign) {
  return ($V)(($M)magnitude | (($M)sign ^ ($M)@fabs(sign)));
})"},
    {"floor", R"(static inline $V $N($V x) {
  const $V size = @fabs(x);
  const $V nearest = @copysign(size + $WHOLE - $WHOLE, x);
  return @select(($M)(size < $WHOLE), @select(($M)(nearest > x), nearest - 1, nearest), x);
})"},
    // In assembly, since <immintrin.h> takes longer to compile than most functions.
    {"sqrt", R"(static inline $V $N($V x) {
#if defined(__AVX__) && $L * $BYTES >= 16
  __asm__("vsqrt$PACKED %0, %0" : "+v"(x));
#elif defined(__SSE2__) && $L * $BYTES == 16
  __asm__("sqrt$PACKED %0, %0" : "+x"(x));
#else
  for (int i = 0; i < $L; i++) x[i] = sqrt$F(x[i]);
#endif
  return x;
})"},
    {"rint", R"(static inline $V $N($V x) {
#if defined(__AVX512F__) && $L * $BYTES == 64
  __asm__("vrndscale$PACKED {%1, %0, %0|%0, %0, %1}" : "+v"(x) : "i"(8));
#elif defined(__AVX__) && $L * $BYTES >= 16
  __asm__("vround$PACKED {%1, %0, %0|%0, %0, %1}" : "+x"(x) : "i"(8));
#else
  const $V size = ($V)(($U)x << 1 >> 1);
  const $V shift = ($V)(($M)(size < $WHOLE) & ($M)($WHOLE - ($V){0}));
  x = ($V)(($U)(size + shift - shift) | (($U)x ^ ($U)size));
#endif
  return x;
})"},
    {"erf_small", R"(static inline $V $N($V x) {
  const $V r = x * x;
$ERFSMALL
  return x * p + x;
})"},
    {"erf_large", R"(static inline $V $N($V x) {
  const $V r = x - 1;
$ERFLARGE
  p *= p;
  return 1 - p * p;
})"},
    {"erf", R"(static inline $V $N($V x) {
  const $V size = @min(@splat($ERFMOST), @fabs(x));  // a NaN passes
  return @copysign(@select(($M)(size < 1), @erf_small(size), @erf_large(size)), x);
})"},
    {"exp2i", "static inline $V $N($M n) { return ($V)(($U)(n + $BIAS) << $FRACTION); }"},
    {"reduced_expm1",
     R"(// exp(r) - 1 by its Taylor series, where x = n * log(2) + r and |r| <= log(2) / 2.
static inline $V $N($V x, $M *n) {
  const $V shifted = x * $LOG2E + $ROUND;
  const $V whole = shifted - $ROUND;
  const $V r = x - whole * $LN2HIGH - whole * $LN2LOW;
  *n = ($M)(($U)shifted - ($U)@splat($ROUND));
$EXPSERIES
  return p * (r * r) + r;
})"},
    {"exp", R"(static inline $V $N($V x) {
  // A NaN passes the clamps. Scaling in two steps reaches the subnormals and infinity.
  $M n;
  const $V p = @reduced_expm1(@min(@splat($EXPMOST), @max(@splat(-$EXPMOST), x)), &n);
  // A product that underflows is slow, so where the result is 0 anyway, a factor is.
  const $V last = ($V)(($M)@exp2i(n - (n >> 1)) & ~($M)(x < -$EXPZERO));
  return (p + 1) * @exp2i(n >> 1) * last;
})"},
    {"tanh", R"(static inline $V $N($V x) {
  $M n;
  const $V p = @reduced_expm1(@min(@splat(40), 2 * @fabs(x)), &n);
  const $V e = @exp2i(n) * p + (@exp2i(n) - 1);
  return @copysign(e / (e + 2), x);
})"},
    {"log", R"(static inline $V $N($V x) {
  // x = 2^n * (1 + f), with 1 + f near 1; log(1 + f) = 2 * atanh(s) by its series.
  const $M tiny = ($M)(x < $NORMAL);
  const $U bits = ($U)@select(tiny, x * $WHOLE, x);
  const $M scale = ($M)(bits - ($U)@splat($SQRTHALF)) >> $FRACTION;
  const $V f = ($V)(bits - (($U)scale << $FRACTION)) - 1;
  const $V n = ($V)(($M)@splat($ROUND) + scale - (tiny & $FRACTION)) - $ROUND;
  const $V s = f / (f + 2);
  const $V r = s * s;
$LOGSERIES
  const $V y = n * $LN2HIGH + (f - (s * (f - p * r) - n * $LN2LOW));
  const $V special = @select(($M)(x == 0), @splat(-INFINITY), @splat(NAN));
  return @select(($M)(x > 0), @select(($M)(x < INFINITY), y, x), special);
})"},

    // Sine and cosine. Of one argument, the compiler computes all but their last steps once.
    {"fma", R"(// a * b + c, fused wherever the machine can, whatever the compiler's flags say.
static inline $V $N($V a, $T factor, $V c) {
  const $V b = @splat(factor);
#if defined(__FMA__) && __clang_major__ >= 17
  return __builtin_elementwise_fma(a, b, c);
#elif defined(__AVX512F__) && $L * $BYTES == 64
  return $FMA64(a, b, c, -1, 4);
#elif defined(__FMA__) && $L * $BYTES == 32
  return $FMA32(a, b, c);
#elif defined(__FMA__) && $L * $BYTES == 16
  return $FMA16(a, b, c);
#elif $FUSES
#pragma GCC unroll 8
  for (int i = 0; i < $L; i++) c[i] = __builtin_fma$F(a[i], b[i], c[i]);
  return c;
#else
  return a * b + c;
#endif
})"},
    {"sin_small", R"(static inline $V $N($V x) {
  const $V r = x * x;
$SINSERIES
  return p * (r * x) + x;
})"},
    {"cos_small", R"(static inline $V $N($V x) {
  const $V r = x * x;
$COSSERIES
  return p * r + 1;
})"},
    {"turned_sin", R"(// sin(x + quarters * pi / 2), for an x that is neither negative nor huge.
$INLINE $V $N($V x, $UNSIGNED quarters) {
  const $V shifted = @fma(x, $TWOBYPI, @splat($ROUND)), n = shifted - $ROUND;
  // Near a multiple of pi / 2 most digits cancel, so no product but the last may be rounded.
  const $V r = $FUSES
      ? @fma(n, -($HALFPI3), @fma(n, -($HALFPI2), @fma(n, -$HALFPI1, x)))
      : x - n * $SHORTPI1 - n * $SHORTPI2 - n * $SHORTPI3 - n * $SHORTPI4;
  const $U quadrant = ($U)shifted + quarters;
  const $V y = @select(($M)-(quadrant & 1), @cos_small(r), @sin_small(r));
  return ($V)(($U)y ^ (quadrant >> 1 << (8 * $BYTES - 1)));
})"},
    {"call_in_lanes", R"(// y, with f(x) in the lanes of the mask.
static __attribute__((noinline, cold)) $V $N($M mask, $T (*f)($T), $V x, $V y) {
  for (int i = 0; i < $L; i++) {
    if (mask[i]) y[i] = f(x[i]);
  }
  return y;
})"},
    {"unless_huge", R"(// y, or f(x) where x is too large for the digits of pi that are used here.
$INLINE $V $N($V y, $T (*f)($T), $V x) {
  const $M huge = ($M)(@fabs(x) > ($FUSES ? $ANGLEMOST : $SHORTANGLEMOST));
  return __builtin_expect(@any(huge), 0) ? @call_in_lanes(huge, f, x, y) : y;
})"},
    {"sin", R"($INLINE $V $N($V x) {
  const $U sign = ($U)x ^ ($U)@fabs(x);
  return @unless_huge(($V)(($U)@turned_sin(@fabs(x), 0) ^ sign), sin$F, x);
})"},
    {"cos", R"($INLINE $V $N($V x) {
  return @unless_huge(@turned_sin(@fabs(x), 1), cos$F, x);
})"},

    // Powers. exp(y * log(x)) magnifies the error of the logarithm by up to 88 or 709, so that is
    // held as the sum of two floats. The products that must be exact have factors of few digits,
    // and are the same fused or not.
    {"leading", R"(// The first digits of x.
static inline $V $N($V x, int digits) {
  return ($V)(($M)x & -(($SIGNED)1 << ($FRACTION + 1 - digits)));
})"},
    {"long_log", R"(// log(x) is *low plus the result, which has half of a float's digits.
// Below and above the normal numbers, it is about that of the nearest one.
$INLINE $V $N($V x, $V *low) {
  const $M scale = ($M)(($U)x - ($U)@splat($SQRTHALF)) >> $FRACTION;
  const $V f = ($V)(($U)x - (($U)scale << $FRACTION)) - 1;
  const $V n = ($V)(($M)@splat($ROUND) + scale) - $ROUND;
  // log(1 + f) = 2 * s + 2 / 3 * s^3 + p * s^5, and s = a + b with an exact cube of a.
  const $V s = f / (f + 2), r = s * s;
  const $V a = @leading(($V)(($U)s + (($UNSIGNED)1 << ($FRACTION - $THIRD))), $THIRD);
  const $V first = @leading(f, $HALF);
  const $V b = (f - 2 * a - a * first - a * (f - first)) * (($T)0.5 - ($T)0.5 * s);
$LOGTAIL
  const $V tail = p * (r * r * s) + n * $LN2LOW;
  const $V high = @leading(n * $LN2HIGH + 2 * s + r * s * ($T)(2.0 / 3) + tail, $HALF);
  const $V left = (n * $LN2HIGH - high + 2 * a) * ($T)1.5 + a * a * a + b * (3 + r + a * (s + a));
  *low = left * ($T)(2.0 / 3) + tail;
  return high;
})"},
    {"long_exp", R"(// exp(high + low), if that is normal and `low` is small.
$INLINE $V $N($V high, $V low) {
  const $V shifted = high * $LOG2E + $ROUND, n = shifted - $ROUND;
  const $V a = high - n * $LN2HIGH, b = low - n * $LN2LOW, r = a + b;
$POWSERIES
  // Only the last rounding is large, so that 10^3 is exactly 1000.
  const $V first = 1 + a, y = first + (p * (r * r) + (1 - first + a + b));
  return ($V)(($U)y + (($U)shifted << $FRACTION));
})"},
    {"pow_in_lanes", R"(// z, with pow(x, y) in the lanes of the mask.
static __attribute__((noinline, cold)) $V $N($M mask, $V x, $V y, $V z) {
  for (int i = 0; i < $L; i++) {
    if (mask[i]) z[i] = pow$F(x[i], y[i]);
  }
  return z;
})"},
    {"pow", R"($INLINE $V $N($V x, $V y) {
  const $V size = @fabs(x), first = @leading(y, $HALF);
  $V low;
  const $V high = @long_log(size, &low), exponent = y * high;
  const $V z = @long_exp(first * high, (y - first) * high + y * low);
  const $M in_range = ($M)(@fabs(exponent) < $EXPNORMAL);
  if (__builtin_expect(!@any(~(($M)(x >= $NORMAL) & ($M)(x < INFINITY) & in_range)), 1)) return z;

  // Data is often full of zeros, negative numbers or NaNs, so those stay in vectors too.
  const $M normal = ($M)(size >= $NORMAL) & ($M)(size < INFINITY);
  const $M at_end = ($M)(size == 0) | ($M)(size == INFINITY);
  const $M extreme = ($M)(@fabs(exponent) > ($V)(($M)@splat($EXPMOST) & ~at_end));
  const $V magnitude = @select(extreme, ($V)(($M)(exponent > 0) & ($M)@splat(INFINITY)), z);
  const $M whole = ($M)(@rint(y) == y), odd = whole & ($M)(@rint(y / 2) != y / 2);
  const $M undefined = (($M)(x < 0) & ~at_end & ~whole) | (($M)(x != x) & ($M)(y != 0));
  const $M sign = odd & (($M)x ^ ($M)size);
  const $V result = ($V)(($M)magnitude | sign | (undefined & ($M)@splat(NAN)));
  const $M rare = ~((normal & in_range) | ($M)(y == 0) | extreme | undefined);
  return __builtin_expect(@any(rare), 0) ? @pow_in_lanes(rare, x, y, result) : result;
})"},
};

struct Constant {
  absl::string_view name;
  absl::string_view f32;
  absl::string_view f64;
};

inline constexpr Constant kConstants[] = {
    {"BIAS", "127", "1023"},
    {"FRACTION", "23", "52"},
    {"WHOLE", "0x1p23f", "0x1p52"},      // from here on every float is an integer
    {"ROUND", "0x1.8p23f", "0x1.8p52"},  // adding it leaves the nearest integer in the low bits
    {"NORMAL", "0x1p-126f", "0x1p-1022"},
    {"EXPMOST", "110.0f", "750.0"},
    {"EXPZERO", "104.0f", "746.0"},
    {"ERFMOST", "4.0f", "6.0"},
    {"LOG2E", "1.44269504f", "1.4426950408889634"},
    // The high part of log(2) is short enough for its products with exponents to be exact.
    {"LN2HIGH", "0x1.62ep-1f", "0x1.62e42feep-1"},
    {"LN2LOW", "3.19461849e-5f", "1.9082149292705877e-10"},
    {"SQRTHALF", "0.70710678f", "0.7071067811865476"},
    {"EXPNORMAL", "87.0f", "708.0"},  // up to here exp(x) and exp(-x) are normal
    {"HALF", "12", "26"},             // of the digits
    {"THIRD", "8", "17"},
    {"TWOBYPI", "0.636619772f", "0.6366197723675814"},
    // pi / 2 as a sum, and the largest angle for which that has digits enough.
    {"HALFPI1", "0x1.921fb6p0f", "0x1.921fb54442d18p0"},
    {"HALFPI2", "-0x1.777a5cp-25f", "0x1.1a62633145c07p-54"},
    {"HALFPI3", "-0x1.ee59dap-50f", "-0x1.f1976b7ed8fbcp-110"},
    {"ANGLEMOST", "0x1p20f", "0x1p40"},
    // The same, of parts so short that their products are exact without being fused.
    {"SHORTPI1", "0x1.922p0f", "0x1.921fb544p0"},
    {"SHORTPI2", "-0x1.2cp-18f", "0x1.0b462p-34"},
    {"SHORTPI3", "0x1.11p-26f", "-0x1.cb3b399cp-55"},
    {"SHORTPI4", "0x1.68c234p-39f", "-0x1.747f23e32ed7p-87"},
    {"SHORTANGLEMOST", "0x1p13f", "0x1p22"},
    // How the C library and x86 name the type.
    {"F", "f", ""},
    {"PACKED", "ps", "pd"},
    {"FMA16", "__builtin_ia32_vfmaddps", "__builtin_ia32_vfmaddpd"},
    {"FMA32", "__builtin_ia32_vfmaddps256", "__builtin_ia32_vfmaddpd256"},
    {"FMA64", "__builtin_ia32_vfmaddps512_mask", "__builtin_ia32_vfmaddpd512_mask"},
};

}  // namespace sketchsat::ir::vector_texts
