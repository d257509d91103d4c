#pragma once

#include "absl/strings/string_view.h"

// The C of the functions on vectors. vector_helpers.cc fills in the placeholders.
namespace sketchsat::ir::vector_texts {

// In these texts `@name` is another of the functions, for the same type. $T is the element type, $V
// the vector, $M and $U the signed and unsigned integer vectors of its size, and $L the lanes.
// $N is the function's name. Longer placeholders are below, or in float_texts.h.
struct VectorDefinition {
  absl::string_view name;
  absl::string_view text;
};

inline constexpr VectorDefinition kFunctions[] = {
    {"load", "static inline $V $N(const $T *p) { return *(const $V *)p; }"},
    {"store", "static inline void $N($T *p, $V x) { *($V *)p = x; }"},
    {"keep", R"(// Holds in a register what gcc would load again for each use.
static inline $V $N($V x) {
#if defined(__SSE2__) && !defined(__clang__) && $L * $BYTES >= 16
  __asm__("" : "+v"(x));
#endif
  return x;
})"},
    {"keep_in_tile", R"(// The same, if the registers have room for so many lanes in all.
static inline $V $N($V x, int lanes) {
  return lanes < $REGISTERS * $L ? @keep(x) : x;
})"},
    {"splat", "static inline $V $N($T x) { return x - ($V){0}; }"},
    {"select", R"(static inline $V $N($M mask, $V a, $V b) {
  return ($V)((mask & ($M)a) | (~mask & ($M)b));
})"},
    // Of a mask register, gcc makes two instructions for each `select`.
    {"select_shared", R"(// For a mask that serves several choices.
static inline $V $N($M mask, $V a, $V b) {
#if $MASKS == 512 && $L * $BYTES == 64 && !defined(__clang__)
  return ($V)__builtin_ia32_pternlogd512_mask(($WORDS64)mask, ($WORDS64)a, ($WORDS64)b, 0xca, -1);
#else
  return @select(mask, a, b);
#endif
})"},
    {"any", R"(static inline int $N($M mask) {
#if $MASKS == 512 && $L * $BYTES == 64
  return __builtin_ia32_cvtb2mask512(($BYTES64)mask) != 0;
#elif defined(__AVX__) && $L * $BYTES == 32
  typedef float Floats __attribute__((vector_size(32)));
  return __builtin_ia32_movmskps256((Floats)mask) != 0;
#elif defined(__SSE2__) && $L * $BYTES == 16
  return __builtin_ia32_pmovmskb128(($BYTES16)mask) != 0;
#else
  $SIGNED some = 0;
  for (int i = 0; i < $L; i++) some |= mask[i];
  return some != 0;
#endif
})"},
    {"lane_numbers", R"(static inline $U $N(void) {
  $U lane = {0};
#pragma GCC unroll 64
  for (int i = 0; i < $L; i++) lane[i] = ($UNSIGNED)i;
  return lane;
})"},
    {"lanes_below", R"(static inline $M $N(int64_t count) {
  return ($M)(($M)@lane_numbers() < ($SIGNED)@lanes_of(count));
})"},
    // With a branch in it, gcc would not take the masks out of loops.
    {"lanes_of", R"(static inline int $N(int64_t count) {
  const int64_t some = count > 0 ? count : 0;
  return (int)(some < $L ? some : $L);
})"},
    // gcc may swap a masked move of AVX-512, even its intrinsic, for an instruction that touches
    // the other lanes too: a blend if the mask is constant, or an extraction into memory if it is
    // one of words. So the mask is one of bytes, and its value is hidden. Moves written in assembly
    // would keep gcc from hoisting the loads of full tiles.
    {"load_lanes", R"(// The lanes from <= i < to from memory, and 0 in the others.
static inline $V $N(const $T *p, int from, int to) {
#if $MASKS == 512
  uint64_t bytes = $LOWBITS(to * $BYTES) & ~$LOWBITS(from * $BYTES);
#ifndef __clang__
  __asm__("" : "+Yk"(bytes));
#endif
#if $L * $BYTES == 64
  return ($V)__builtin_ia32_loaddquqi512_mask((const void *)p, ($BYTES64){0}, bytes);
#elif $L * $BYTES == 32
  return ($V)__builtin_ia32_loaddquqi256_mask((const void *)p, ($BYTES32){0}, bytes);
#else
  union { $BYTES16 all; $V x; } u;
  u.all = __builtin_ia32_loaddquqi128_mask((const void *)p, ($BYTES16){0}, bytes);
  return u.x;
#endif
#elif $MASKS == 256 && $BYTES >= 4 && $L * $BYTES == 32
  const $WORDS32 at = {0, 4, 8, 12, 16, 20, 24, 28};
  return ($V)__builtin_ia32_maskloadps256((const void *)p, (at >= from * $BYTES) & (at < to * $BYTES));
#elif $MASKS == 256 && $BYTES >= 4 && $L * $BYTES == 16
  const $WORDS16 at = {0, 4, 8, 12};
  return ($V)__builtin_ia32_maskloadps((const void *)p, (at >= from * $BYTES) & (at < to * $BYTES));
#else
  __asm__("" : "+r"(p));  // or gcc warns of lanes that are never reached
  if (to - from == $L) return *(const $V *)p;
  $V x = {0};
#pragma GCC unroll 4
  for (int i = 0; i < $L; i++) {
    $KEEPSCALAR();
    if (i >= from && i < to) x[i] = p[i];
  }
  return x;
#endif
})"},
    {"load_part", R"(static inline $V $N(const $T *p, int64_t count) {
  return @load_lanes(p, 0, @lanes_of(count));
})"},
    {"load_first",
     R"(// The first lanes from array[offset] on. If there are none, that may lie outside the array.
static inline $V $N(const $T *array, int64_t offset, int64_t count) {
  return @load_part((const $T *)((uintptr_t)array + (uintptr_t)offset * $BYTES), count);
})"},
    {"load_clamped", R"(// Lane i is row[first + i], with that index clamped to low..high.
static inline $V $N(const $T *row, int64_t first, int64_t low, int64_t high) {
  const int from = @lanes_of(low - first), to = @lanes_of(high - first + 1);
  // Lane 0 may lie before the array, where C allows no pointer to be computed.
  const $V inside = @load_lanes((const $T *)((uintptr_t)row + (uintptr_t)first * $BYTES), from, to);
  return @select(@lanes_below(from), @splat(row[low]),
                 @select(@lanes_below(to), inside, @splat(row[high])));
})"},
    {"store_part", R"(static inline void $N($T *p, $V x, int64_t count) {
  const int to = @lanes_of(count);
#if $MASKS == 512
  uint64_t bytes = $LOWBITS(to * $BYTES);
#ifndef __clang__
  __asm__("" : "+Yk"(bytes));
#endif
#if $L * $BYTES == 64
  __builtin_ia32_storedquqi512_mask((void *)p, ($BYTES64)x, bytes);
#elif $L * $BYTES == 32
  __builtin_ia32_storedquqi256_mask((void *)p, ($BYTES32)x, bytes);
#else
  union { $BYTES16 all; $V x; } u = {{0}};
  u.x = x;
  __builtin_ia32_storedquqi128_mask((void *)p, u.all, bytes);
#endif
#elif $MASKS == 256 && $BYTES >= 4 && $L * $BYTES == 32
  typedef float Floats __attribute__((vector_size(32)));
  const $WORDS32 at = {0, 4, 8, 12, 16, 20, 24, 28};
  __builtin_ia32_maskstoreps256((void *)p, at < to * $BYTES, (Floats)x);
#elif $MASKS == 256 && $BYTES >= 4 && $L * $BYTES == 16
  typedef float Floats __attribute__((vector_size(16)));
  const $WORDS16 at = {0, 4, 8, 12};
  __builtin_ia32_maskstoreps((void *)p, at < to * $BYTES, (Floats)x);
#else
  __asm__("" : "+r"(p));  // or gcc warns of lanes that are never reached
  if (to == $L) {
    *($V *)p = x;
    return;
  }
#pragma GCC unroll 4
  for (int i = 0; i < $L; i++) {
    $KEEPSCALAR();
    if (i < to) p[i] = x[i];
  }
#endif
})"},
    {"update_part", R"(// For a whole vector of a local, which can so stay in a register.
static inline void $N($T *p, $V x, int64_t count) {
  @store(p, @select(@lanes_below(count), x, @load(p)));
})"},
    {"stream", R"(// A large array is written past the caches, which spares reading it first.
static inline void $N($T *p, $V x, int64_t count, bool is_large) {
  if (count < $L) {
    @store_part(p, x, count);
    return;
  }
#if defined(__SSE2__) && $L * $BYTES >= 16
  if (is_large && (uintptr_t)p % sizeof x == 0) {
    typedef long long Aligned __attribute__((vector_size(sizeof x)));
#if defined(__clang__)
    __builtin_nontemporal_store((Aligned)x, (Aligned *)p);
#elif $L * $BYTES == 64
    __builtin_ia32_movntdq512((Aligned *)p, (Aligned)x);
#elif $L * $BYTES == 32
    __builtin_ia32_movntdq256((Aligned *)p, (Aligned)x);
#else
    __builtin_ia32_movntdq((Aligned *)p, (Aligned)x);
#endif
    return;
  }
#endif
  if (is_large) __builtin_prefetch((void *)((uintptr_t)p + $AHEAD));
  @store(p, x);
})"},
    // Each compiler makes one instruction of one of these forms.
    {"min", R"(static inline $V $N($V a, $V b) {
#ifdef __clang__
  const $M mask = ($M)(a < b);
  return ($V)((mask & ($M)a) | (~mask & ($M)b));
#else
  $T x[$L], y[$L];
  *($V *)x = a;
  *($V *)y = b;
#pragma omp simd simdlen($L)
  for (int i = 0; i < $L; i++) x[i] = x[i] < y[i] ? x[i] : y[i];
  return *($V *)x;
#endif
})"},
    {"max", R"(static inline $V $N($V a, $V b) {
#ifdef __clang__
  const $M mask = ($M)(a > b);
  return ($V)((mask & ($M)a) | (~mask & ($M)b));
#else
  $T x[$L], y[$L];
  *($V *)x = a;
  *($V *)y = b;
#pragma omp simd simdlen($L)
  for (int i = 0; i < $L; i++) x[i] = x[i] > y[i] ? x[i] : y[i];
  return *($V *)x;
#endif
})"},

    // Shuffles. Once these are inlined and unrolled, each `from` is a constant.
    {"shuffle", R"(// Lane i is lane from[i] of a and b, end to end.
$INLINE $V $N($V a, $V b, $U from) {
#ifdef __clang__
  $V x = a;
#pragma unroll
  for (int i = 0; i < $L; i++) x[i] = from[i] & $L ? b[from[i] % $L] : a[from[i] % $L];
  return x;
#else
  return __builtin_shuffle(a, b, from);
#endif
})"},
    {"merge", R"(// Lane i is b[from_b[i]] where `mask` is set, and otherwise a[from_a[i]].
$INLINE $V $N($M mask, $V a, $U from_a, $V b, $U from_b) {
  return @shuffle(a, b, (($U)mask & (from_b % $L + $L)) | (~($U)mask & (from_a % $L)));
})"},
    {"reverse", "$INLINE $V $N($V x) { return @shuffle(x, x, $L - 1 - @lane_numbers()); }"},
    {"shift_up", R"($INLINE $V $N($V x, int by) {
  return @shuffle(x, x, (@lane_numbers() - ($UNSIGNED)by) % $L);
})"},
    {"keep_first", R"(// The first lanes of a, and the others of b.
$INLINE $V $N($V a, $V b, int count) {
  return @merge(@lanes_below(count), b, @lane_numbers(), a, @lane_numbers());
})"},
    {"splat_last", "$INLINE $V $N($V x) { return @shuffle(x, x, ($U){0} + ($L - 1)); }"},
    {"load_strided",
     R"(// Lane i is p[stride * i + position]. The array goes on to p[stride * i + width - 1].
$INLINE $V $N(
    const $T *p, int stride, int position, int width) {
  const $U lane = @lane_numbers(), at = lane * ($UNSIGNED)stride + ($UNSIGNED)position;
  const int last = stride * ($L - 1) + width - $L;
  $V x = @load(p);
#pragma GCC unroll 3
  for (int i = 1; i < stride; i++) {
    const $UNSIGNED start = ($UNSIGNED)(i * $L < last ? i * $L : last);
    x = @merge(($M)(at >= start), x, i == 1 ? at : lane, @load(p + start), at - start);
  }
  return x;
})"},
    {"load_strided_first",
     R"(// As load_strided from array[offset], with 0 in the lanes from `count` on.
$INLINE $V $N(
    const $T *array, int64_t offset, int stride, int position, int width, int64_t count) {
  const $U lane = @lane_numbers(), at = lane * ($UNSIGNED)stride + ($UNSIGNED)position;
  const int length = stride * (@lanes_of(count) - 1) + width;
  $V x = @load_first(array, offset, length);
#pragma GCC unroll 3
  for (int i = 1; i < stride; i++) {
    const $UNSIGNED start = ($UNSIGNED)(i * $L);
    const $V next = @load_first(array, offset + i * $L, length - i * $L);
    x = @merge(($M)(at >= start), x, i == 1 ? at : lane, next, at - start);
  }
  return x;
})"},
    {"store_interleaved", R"(// p[stride * i + j] becomes x[j][i], in the lanes i < count.
$INLINE void $N($T *p, const $V *x, int stride, int64_t count) {
  const $U lane = @lane_numbers();
#pragma GCC unroll 4
  for (int i = 0; i < stride; i++) {
    const $U at = lane + ($UNSIGNED)(i * $L), from = at / ($UNSIGNED)stride;
    $V y = x[0];
#pragma GCC unroll 3
    for (int j = 1; j < stride; j++) {
      y = @merge(($M)(at % ($UNSIGNED)stride == ($UNSIGNED)j), y, j == 1 ? from : lane, x[j], from);
    }
    if (count >= $L) {
      @store(p + i * $L, y);
    } else if (count * stride > i * $L) {
      @store_part(p + i * $L, y, count * stride - i * $L);
    }
  }
})"},
    {"transpose",
     R"(// Of a square: x[i][j] and x[j][i] change places, one bit of i and j at a time.
$INLINE void $N($V *x) {
  const $U lane = @lane_numbers();
#pragma GCC unroll 5
  for (int shift = 0; shift < __builtin_ctz($L); shift++) {
    const $UNSIGNED bit = ($UNSIGNED)(1 << shift);
    const $U from = lane + (lane >> shift & 1) * ($UNSIGNED)($L - bit);
#pragma GCC unroll 16
    for (int pair = 0; pair < $L / 2; pair++) {
      const int i = pair + (pair >> shift << shift);
      const $V a = x[i], b = x[i + (1 << shift)];
      x[i] = @shuffle(a, b, from);
      x[i + (1 << shift)] = @shuffle(a, b, from + bit);
    }
  }
})"},
    {"load_transposed", R"(// x[j][i] becomes p[stride * i + j], for j < width.
$INLINE void $N($V *x, const $T *p, int64_t stride, int width) {
#pragma GCC unroll 16
  for (int j = 0; j < width; j += $L) {
#pragma GCC unroll 32
    for (int i = 0; i < $L; i++) x[j + i] = @load(p + stride * i + j);
    @transpose(x + j);
  }
})"},
    {"store_transposed", R"(// p[stride * i + j] becomes x[j][i], for j < width.
$INLINE void $N($T *p, $V *x, int64_t stride, int width) {
#pragma GCC unroll 16
  for (int j = 0; j < width; j += $L) {
    @transpose(x + j);
#pragma GCC unroll 32
    for (int i = 0; i < $L; i++) @store(p + stride * i + j, x[j + i]);
  }
})"},

    // Lookups.
    {"load_run", R"(// Lane i is row[first + i], with that index clamped to 0..last.
$INLINE $V $N(const $T *row, int64_t first, int64_t last) {
  __asm__("" : "+r"(row));  // or gcc warns of rows that are too short to get here
  if (__builtin_expect(first >= 0 && first <= last - ($L - 1), 1)) return @load(row + first);
  $T x[$L];
#pragma GCC unroll 1
  for (int i = 0; i < $L; i++) {
    const int64_t at = (int64_t)((uint64_t)first + (uint64_t)i);
    x[i] = row[at < 0 ? 0 : at < last ? at : last];
  }
  return @load(x);
})"},
    // AMD's processors, which alone have SSE4A, take longer for a gather than for its loads.
    {"gather", R"(static inline $V $N(const $T *row, $POSITIONS at) {
#if $MASKS == 512 && !defined(__SSE4A__) && $L * $BYTES == 64 && $BYTES == 4
  return ($V)__builtin_ia32_gathersiv16si(($WORDS64){0}, row, ($WORDS64)at, -1, 4);
#elif $MASKS == 512 && !defined(__SSE4A__) && $L * $BYTES == 32 && $BYTES == 4
  return ($V)__builtin_ia32_gather3siv8si(($WORDS32){0}, row, ($WORDS32)at, -1, 4);
#elif $MASKS == 512 && !defined(__SSE4A__) && $L * $BYTES == 64
  typedef long long Longs __attribute__((vector_size(64)));
  return ($V)__builtin_ia32_gathersiv8di((Longs){0}, row, ($WORDS32)at, -1, 8);
#else
  $V x = {0};
#pragma GCC unroll 16
  for (int i = 0; i < $L; i++) x[i] = row[at[i]];
  return x;
#endif
})"},

    // Integers.
    {"add", "static inline $V $N($V a, $V b) { return ($V)(($U)a + ($U)b); }"},
    {"sub", "static inline $V $N($V a, $V b) { return ($V)(($U)a - ($U)b); }"},
    {"mul", "static inline $V $N($V a, $V b) { return ($V)(($U)a * ($U)b); }"},
    {"neg", "static inline $V $N($V a) { return ($V)(-($U)a); }"},
    {"abs", "static inline $V $N($V a) { return @max(a, @neg(a)); }"},
    {"shl",
     "static inline $V $N($V a, $V b) { return ($V)(($U)a << (($U)b & (8 * $BYTES - 1))); }"},
    {"shr", "static inline $V $N($V a, $V b) { return a >> (b & (8 * $BYTES - 1)); }"},
    {"and", "static inline $V $N($V a, $V b) { return a & b; }"},
    {"or", "static inline $V $N($V a, $V b) { return a | b; }"},
    {"xor", "static inline $V $N($V a, $V b) { return a ^ b; }"},
};

// Placeholders for what is defined once for all types.
struct Shared {
  absl::string_view placeholder;
  const char* name;
  const char* definition;
};

inline constexpr Shared kShared[] = {
    {"BYTES16", "raw_i8v16", "typedef char raw_i8v16 __attribute__((vector_size(16)));"},
    {"BYTES32", "raw_i8v32", "typedef char raw_i8v32 __attribute__((vector_size(32)));"},
    {"BYTES64", "raw_i8v64", "typedef char raw_i8v64 __attribute__((vector_size(64)));"},
    {"WORDS16", "raw_i32v4", "typedef int raw_i32v4 __attribute__((vector_size(16)));"},
    {"WORDS32", "raw_i32v8", "typedef int raw_i32v8 __attribute__((vector_size(32)));"},
    {"WORDS64", "raw_i32v16", "typedef int raw_i32v16 __attribute__((vector_size(64)));"},
    {"MASKS", "LANES_MASKED",
     R"(// The masked moves to use: of AVX-512, of AVX, or none. gcc's sanitizer does not see them.
#if !defined(__x86_64__) || defined(__SANITIZE_ADDRESS__)
#define LANES_MASKED 0
#elif defined(__AVX512BW__) && defined(__AVX512VL__)
#define LANES_MASKED 512
#elif defined(__AVX__)
#define LANES_MASKED 256
#else
#define LANES_MASKED 0
#endif)"},
    {"LOWBITS", "low_bits_u64",
     "#define low_bits_u64(n) (((uint64_t)((n) < 64) << ((n) & 63)) - 1)"},
    {"RESIZES", "LANES_RESIZED",
     R"(// Whether to write out the instructions that widen integers (1), and narrow them too (2).
#if !defined(__x86_64__) || __GNUC__ < 12
#define LANES_RESIZED 0
#elif defined(__AVX512BW__) && defined(__AVX512VL__)
#define LANES_RESIZED 2
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define LANES_RESIZED 1
#else
#define LANES_RESIZED 0
#endif)"},
    {"FUSES", "LANES_FUSED",
     R"(// Whether the machine has an instruction for a * b + c that rounds only once.
#if defined(__FMA__) || defined(__AVX512F__) || defined(__aarch64__)
#define LANES_FUSED 1
#else
#define LANES_FUSED 0
#endif)"},
    {"REGISTERS", "LANES_REGISTERS", R"(#ifdef __AVX512F__
#define LANES_REGISTERS 32
#else
#define LANES_REGISTERS 16
#endif)"},
};

inline constexpr absl::string_view kVectorBytes = R"(#if defined(__AVX512F__)
#define VECTOR_BYTES_MOST 64
#elif defined(__AVX__)
#define VECTOR_BYTES_MOST 32
#else
#define VECTOR_BYTES_MOST 16
#endif
// On x86 the registers are known, and no wider vector is used.
#if !defined(VECTOR_BYTES) || (defined(__SSE2__) && VECTOR_BYTES > VECTOR_BYTES_MOST)
#undef VECTOR_BYTES
#define VECTOR_BYTES VECTOR_BYTES_MOST
#endif)";

inline constexpr absl::string_view kSaturate = R"(static inline $TO $N($V x) {
  const $M low = ($M)(x <= $LOW), high = ($M)(x >= $HIGH), fits = ($M)(x > $LOW) & ~high;
  return __builtin_convertvector(($V)(($M)x & fits), $TO) |
         (__builtin_convertvector(low, $TO) & $LEAST) |
         (__builtin_convertvector(high, $TO) & $GREATEST);
})";

// Of __builtin_convertvector gcc makes several instructions where the machine has one, and scalar
// ones unless the width just doubles or halves.
inline constexpr absl::string_view kResize = R"(static inline $TO $N($V x) {
#if $RESIZES >= $NEEDS && $L * $NARROW >= 8
  $TO y;
  __asm__("$INSTRUCTION {%1, %0|%0, %1}" : "=v"(y) : "v"(x));
  return y;
#else
  return $STEPS;
#endif
})";

}  // namespace sketchsat::ir::vector_texts
