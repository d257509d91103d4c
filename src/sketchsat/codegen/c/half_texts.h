#pragma once

#include "sketchsat/codegen/c/vector_texts.h"

namespace sketchsat::ir::vector_texts {

// The conversions of f16 and bf16, as print/halves.cc has them for scalars. They are functions for
// f32, or for f64, and $HALVES is a vector of u16 that holds the bits. $FROMHALVES and $TOHALVES
// convert between that and $U. No function is called under an `#if`, or clang would find it unused.
inline constexpr VectorDefinition kHalfFunctions[] = {
    {"f16_to", R"(static inline $V $N($HALVES x) {
#if defined(__F16C__) && __clang_major__ >= 17
  typedef _Float16 Halves __attribute__((vector_size(sizeof x)));
  return __builtin_convertvector((Halves)x, $V);
#elif defined(__AVX512F__) && $L == 16
  typedef short Halves __attribute__((vector_size(32)));
  return __builtin_ia32_vcvtph2ps512_mask((Halves)x, ($V){0}, 0xffff, 4);
#elif defined(__F16C__) && $L == 8
  typedef short Halves __attribute__((vector_size(16)));
  return __builtin_ia32_vcvtph2ps256((Halves)x);
#elif defined(__F16C__) && $L == 4
  typedef short Halves __attribute__((vector_size(16)));
  typedef long long Words __attribute__((vector_size(16)));
  return __builtin_ia32_vcvtph2ps((Halves)(Words){(long long)x});
#elif defined(__aarch64__) && $L == 4
  $V y;
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(y) : "w"(x));
  return y;
#else
  const $U bits = __builtin_convertvector(x, $U);
  const $M size = ($M)bits & 0x7fff;
  const $M normal = (size << 13) + 0x38000000 + ((size >= 0x7c00) & 0x38000000);
  const $M small = ($M)(__builtin_convertvector(size, $V) * 0x1p-24f), is_small = size < 0x400;
  return ($V)(($U)((is_small & small) | (~is_small & normal)) | (bits & 0x8000) << 16);
#endif
})"},
    {"f16_of", R"(static inline $HALVES $N($V x) {
#if defined(__AVX512F__) && $L == 16
  typedef short Halves __attribute__((vector_size(32)));
  return ($HALVES)__builtin_ia32_vcvtps2ph512_mask(x, 0, (Halves){0}, 0xffff);
#elif defined(__F16C__) && $L == 8
  return ($HALVES)__builtin_ia32_vcvtps2ph256(x, 0);
#elif defined(__F16C__) && $L == 4
  typedef long long Words __attribute__((vector_size(16)));
  return ($HALVES)((Words)__builtin_ia32_vcvtps2ph(x, 0))[0];
#elif defined(__aarch64__) && $L == 4
  $HALVES y;
  __asm__("fcvtn %0.4h, %1.4s" : "=w"(y) : "w"(x));
  return y;
#else
  const $M size = ($M)x & 0x7fffffff, is_small = size < 0x38800000, is_large = size >= 0x47800000;
  const $M small = ($M)(($V)size + 0.5f) & 0x7ff;
  const $M normal = (size - 0x37fff001 + (size >> 13 & 1)) >> 13;
  const $M large = 0x7c00 | ((size > 0x7f800000) & 0x200);
  const $M y = (is_small & small) | (is_large & large) | (~(is_small | is_large) & normal);
  return __builtin_convertvector(($U)y | (($U)x >> 16 & 0x8000), $HALVES);
#endif
})"},
    {"bf16_to", "static inline $V $N($HALVES x) { return ($V)($FROMHALVES(x) << 16); }"},
    {"bf16_of", R"(static inline $HALVES $N($V x) {
  const $U bits = ($U)x, rounded = bits + 0x7fff + (bits >> 16 & 1);
  return $TOHALVES(($U)@select(($M)(x != x), ($V)(bits | 0x400000), ($V)rounded) >> 16);
})"},
    {"sticky",
     R"(// The first 13 digits, the last set if any after it is. Rounding that is like rounding x.
static inline $V $N($V x) {
  const uint64_t low = 0xffffffffffu;
  return ($V)((($U)x | ((($U)x & low) + low)) & ~low);
})"},
};

}  // namespace sketchsat::ir::vector_texts
