// Stands in for CUDA's header on the CPU: see cuda_runtime.h.
#pragma once

#include "cuda_runtime.h"

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half x) { return x.bits; }

inline float __half2float(__half x) {
  const int exponent = x.bits >> 10 & 31, digits = x.bits & 1023;
  const float size = exponent == 31  ? (digits != 0 ? NAN : INFINITY)
                     : exponent == 0 ? ldexpf(digits, -24)
                                     : ldexpf(1024 + digits, exponent - 25);
  return x.bits >> 15 ? -size : size;
}

inline __half __float2half_rn(float x) {
  if (x != x) return {0x7fff};
  const int sign = signbit(x) ? 0x8000 : 0;
  const float size = fabsf(x);
  if (size >= 0x1p16f) return {(unsigned short)(sign | 0x7c00)};
  // Digits that round up to 2048 carry into the exponent.
  const int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
  const int digits = (int)rintf(ldexpf(size, 10 - exponent));
  return {(unsigned short)(sign | (((exponent + 14) << 10) + digits))};
}
