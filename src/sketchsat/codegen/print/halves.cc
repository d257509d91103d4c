#include "sketchsat/codegen/print/halves.h"

#include "absl/strings/str_cat.h"

namespace sketchsat::ir {
namespace {

constexpr char kF16ToF32[] = R"(static inline float f16_to_f32(uint16_t x) {
#if defined(__F16C__) && __clang_major__ >= 17
  const union { uint16_t bits; _Float16 real; } y = {x};
  return y.real;
#elif defined(__F16C__)
  typedef short Halves __attribute__((vector_size(16)));
  return __builtin_ia32_vcvtph2ps((Halves){(short)x})[0];
#elif defined(__aarch64__)
  const union { uint16_t bits; __fp16 real; } y = {x};
  return y.real;
#else
  const uint32_t size = x & 0x7fffu;
  union { float real; uint32_t bits; } y = {(float)size * 0x1p-24f};
  if (size >= 0x400) y.bits = (size << 13) + (size >= 0x7c00 ? 0x70000000u : 0x38000000u);
  y.bits |= (x & 0x8000u) << 16;
  return y.real;
#endif
})";

constexpr char kF16OfF32[] = R"(static inline uint16_t f16_of_f32(float x) {
#if defined(__F16C__)
  typedef float Floats __attribute__((vector_size(16)));
  return (uint16_t)__builtin_ia32_vcvtps2ph((Floats){x}, 0)[0];
#elif defined(__aarch64__)
  const union { __fp16 real; uint16_t bits; } y = {(__fp16)x};
  return y.bits;
#else
  union { float real; uint32_t bits; } y = {x};
  const uint32_t sign = y.bits >> 16 & 0x8000, size = y.bits &= 0x7fffffff;
  y.real += 0.5f;  // leaves a subnormal, rounded, in the low bits
  return (uint16_t)(sign | (size > 0x7f800000    ? 0x7e00
                            : size >= 0x47800000 ? 0x7c00
                            : size >= 0x38800000 ? (size - 0x37fff001 + (size >> 13 & 1)) >> 13
                                                 : y.bits & 0x7ff));
#endif
})";

constexpr char kBf16ToF32[] = R"(static inline float bf16_to_f32(uint16_t x) {
  const union { uint32_t bits; float real; } y = {(uint32_t)x << 16};
  return y.real;
})";

// The instruction of x86 for this would flush subnormals to zero.
constexpr char kBf16OfF32[] = R"(static inline uint16_t bf16_of_f32(float x) {
  const union { float real; uint32_t bits; } y = {x};
  return (uint16_t)((x != x ? y.bits | 0x400000 : y.bits + 0x7fff + (y.bits >> 16 & 1)) >> 16);
})";

constexpr char kSticky[] =
    R"(// The first 13 digits, the last set if any after it is. Rounding that is like rounding x.
static inline float sticky_f64(double x) {
  const uint64_t low = 0xffffffffffu;
  union { double real; uint64_t bits; } y = {x};
  y.bits = (y.bits | ((y.bits & low) + low)) & ~low;
  return (float)y.real;
})";

}  // namespace

std::string HalfFunctionName(Scalar from, Scalar to) {
  return IsHalf(from) ? absl::StrCat(ShortName(from), "_to_", ShortName(to))
                      : absl::StrCat(ShortName(to), "_of_", ShortName(from));
}

std::string UseHalfFunction(Helpers& helpers, Scalar from, Scalar to) {
  return helpers.Use(HalfFunctionName(from, to), [&]() -> std::string {
    if (IsHalf(from)) return from == Scalar::kF16 ? kF16ToF32 : kBf16ToF32;
    return to == Scalar::kF16 ? kF16OfF32 : kBf16OfF32;
  });
}

std::string UseSticky(Helpers& helpers) { return helpers.Use("sticky_f64", kSticky); }

}  // namespace sketchsat::ir
