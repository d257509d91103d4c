#include "sketchsat/codegen/c/vector_helpers.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/c/guarded_loops.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/cost/machine.h"

namespace sketchsat::ir {
namespace {

// In these texts `@name` is another of the functions, for the same type. $T is the element type, $V
// the vector, $M and $U the signed and unsigned integer vectors of its size, and $L the lanes.
// $N is the function's name. Longer placeholders are the constants below.
struct VectorDefinition {
  absl::string_view name;
  absl::string_view text;
};

constexpr VectorDefinition kFunctions[] = {
    {"load", "static inline $V $N(const $T *p) { return *(const $V *)p; }"},
    {"store", "static inline void $N($T *p, $V x) { *($V *)p = x; }"},
    {"keep", R"(// Holds in a register what gcc would load again for each use.
static inline $V $N($V x) {
#if defined(__SSE2__) && !defined(__clang__) && $L * $BYTES >= 16
  __asm__("" : "+v"(x));
#endif
  return x;
})"},
    {"splat", "static inline $V $N($T x) { return x - ($V){0}; }"},
    {"select", R"(static inline $V $N($M mask, $V a, $V b) {
  return ($V)((mask & ($M)a) | (~mask & ($M)b));
})"},
    {"lanes_below", R"(static inline $M $N(int64_t count) {
  $M lane = {0};
  for (int i = 0; i < $L; i++) lane[i] = ($SIGNED)i;
  return ($M)(lane < ($SIGNED)(count < 0 ? 0 : count < $L ? count : $L));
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
  if (to - from == $L) return @load(p);
  $V x = {0};
  for (int i = 0; i < $L; i++) {
    $KEEPSCALAR();
    if (i >= from && i < to) x[i] = p[i];
  }
  return x;
#endif
})"},
    {"load_part", R"(static inline $V $N(const $T *p, int64_t count) {
  return @load_lanes(p, 0, count < $L ? (int)count : $L);
})"},
    {"load_first",
     R"(// The first lanes from array[offset] on. If there are none, that may lie outside the array.
static inline $V $N(const $T *array, int64_t offset, int64_t count) {
  return @load_part((const $T *)((uintptr_t)array + (uintptr_t)offset * $BYTES), count < 0 ? 0 : count);
})"},
    {"load_clamped", R"(// Lane i is row[first + i], with that index clamped to low..high.
static inline $V $N(const $T *row, int64_t first, int64_t low, int64_t high) {
  const int from = low < first ? 0 : low - first > $L ? $L : (int)(low - first);
  const int to = high < first ? 0 : high - first >= $L ? $L : (int)(high - first) + 1;
  // Lane 0 may lie before the array, where C allows no pointer to be computed.
  const $V inside = @load_lanes((const $T *)((uintptr_t)row + (uintptr_t)first * $BYTES), from, to);
  return @select(@lanes_below(from), @splat(row[low]),
                 @select(@lanes_below(to), inside, @splat(row[high])));
})"},
    {"store_part", R"(static inline void $N($T *p, $V x, int64_t count) {
  const int to = count < $L ? (int)count : $L;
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

    // Integers.
    {"add", "static inline $V $N($V a, $V b) { return ($V)(($U)a + ($U)b); }"},
    {"sub", "static inline $V $N($V a, $V b) { return ($V)(($U)a - ($U)b); }"},
    {"mul", "static inline $V $N($V a, $V b) { return ($V)(($U)a * ($U)b); }"},
    {"neg", "static inline $V $N($V a) { return ($V)(-($U)a); }"},
    {"abs", "static inline $V $N($V a) { return @max(a, @neg(a)); }"},

    // Floats.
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
    {"sqrt", R"(#ifdef __SSE2__
#include <immintrin.h>
#endif
static inline $V $N($V x) {
#if defined(__SSE2__) && $L * $BYTES == 64
  return _mm512_sqrt_$PACKED(x);
#elif defined(__SSE2__) && $L * $BYTES == 32
  return _mm256_sqrt_$PACKED(x);
#elif defined(__SSE2__) && $L * $BYTES == 16
  return _mm_sqrt_$PACKED(x);
#else
  for (int i = 0; i < $L; i++) x[i] = $SQRT(x[i]);
  return x;
#endif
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
  return (p + 1) * @exp2i(n >> 1) * @exp2i(n - (n >> 1));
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
};

// Placeholders for what is defined once for all types.
struct Shared {
  absl::string_view placeholder;
  const char* name;
  const char* definition;
};

constexpr Shared kShared[] = {
    {"BYTES16", "raw_i8v16", "typedef char raw_i8v16 __attribute__((vector_size(16)));"},
    {"BYTES32", "raw_i8v32", "typedef char raw_i8v32 __attribute__((vector_size(32)));"},
    {"BYTES64", "raw_i8v64", "typedef char raw_i8v64 __attribute__((vector_size(64)));"},
    {"WORDS16", "raw_i32v4", "typedef int raw_i32v4 __attribute__((vector_size(16)));"},
    {"WORDS32", "raw_i32v8", "typedef int raw_i32v8 __attribute__((vector_size(32)));"},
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
     "#define low_bits_u64(n) ((n) < 64 ? ((uint64_t)1 << (n)) - 1 : ~(uint64_t)0)"},
};

struct Constant {
  absl::string_view name;
  absl::string_view f32;
  absl::string_view f64;
};

constexpr Constant kConstants[] = {
    {"BIAS", "127", "1023"},
    {"FRACTION", "23", "52"},
    {"WHOLE", "0x1p23f", "0x1p52"},      // from here on every float is an integer
    {"ROUND", "0x1.8p23f", "0x1.8p52"},  // adding it leaves the nearest integer in the low bits
    {"NORMAL", "0x1p-126f", "0x1p-1022"},
    {"EXPMOST", "110.0f", "750.0"},
    {"LOG2E", "1.44269504f", "1.4426950408889634"},
    // The high part of log(2) is short enough for its products with exponents to be exact.
    {"LN2HIGH", "0x1.62ep-1f", "0x1.62e42feep-1"},
    {"LN2LOW", "3.19461849e-5f", "1.9082149292705877e-10"},
    {"SQRTHALF", "0.70710678f", "0.7071067811865476"},
    {"SQRT", "sqrtf", "sqrt"},
    {"PACKED", "ps", "pd"},
};

// Statements that leave in `p` the polynomial in `r` with these coefficients, lowest first.
std::string Horner(const std::vector<double>& coefficients, Scalar scalar) {
  const auto term = [&](size_t i) { return CLiteral(scalar, coefficients[i], 0); };
  size_t i = coefficients.size() - 2;
  std::string text = absl::StrCat("  $V p = r * ", term(i + 1), " + ", term(i), ";");
  while (i-- > 0) absl::StrAppend(&text, "\n  p = p * r + ", term(i), ";");
  return text;
}

// (exp(r) - 1 - r) / r^2.
std::string ExpSeries(Scalar scalar) {
  std::vector<double> coefficients = {0.5};
  for (int n = 3; n <= (scalar == Scalar::kF32 ? 7 : 13); ++n) {
    coefficients.push_back(coefficients.back() / n);
  }
  return Horner(coefficients, scalar);
}

// (2 * atanh(s) - 2 * s) / s^3, in r = s^2.
std::string LogSeries(Scalar scalar) {
  std::vector<double> coefficients;
  for (int n = 3; n <= (scalar == Scalar::kF32 ? 9 : 21); n += 2) coefficients.push_back(2.0 / n);
  return Horner(coefficients, scalar);
}

constexpr absl::string_view kVectorBytes = R"(#if defined(__AVX512F__)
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

constexpr absl::string_view kSaturate = R"(static inline $TO $N($V x) {
  const $M low = ($M)(x <= $LOW), high = ($M)(x >= $HIGH), fits = ($M)(x > $LOW) & ~high;
  return __builtin_convertvector(($V)(($M)x & fits), $TO) |
         (__builtin_convertvector(low, $TO) & $LEAST) |
         (__builtin_convertvector(high, $TO) & $GREATEST);
})";

}  // namespace

void UseVectorBytes(Helpers& helpers) {
  helpers.Use("VECTOR_BYTES", [] { return std::string(kVectorBytes); });
}

std::string VectorHelpers::Lanes() {
  const std::string name = absl::StrCat("LANES", most_);
  return helpers_.Use(name, [&] {
    const int bytes = most_ * widest_;
    if (bytes <= kMachine.narrowest_vector_bytes())
      return absl::StrCat("#define ", name, " ", most_);
    UseVectorBytes(helpers_);
    return absl::StrCat("#define ", name, " (VECTOR_BYTES < ", bytes, " ? VECTOR_BYTES / ", widest_,
                        " : ", most_, ")");
  });
}

std::string VectorHelpers::Type(absl::string_view name, absl::string_view element, int bytes) {
  const std::string type = absl::StrCat(name, "v", most_);
  return helpers_.Use(type, [&] {
    return absl::StrCat("typedef ", element, " ", type, " __attribute__((vector_size(", bytes,
                        " * ", Lanes(), "), aligned(", bytes, ")));");
  });
}

std::string VectorHelpers::Placeholder(absl::string_view name, Scalar scalar) {
  const int bytes = ScalarBytes(scalar);
  if (name == "T") return std::string(CType(scalar));
  if (name == "V") return Type(scalar);
  if (name == "M") return Type(SignedOfSize(bytes));
  if (name == "U")
    return Type(absl::StrCat("u", 8 * bytes), absl::StrCat("uint", 8 * bytes, "_t"), bytes);
  if (name == "L") return Lanes();
  if (name == "SIGNED") return std::string(CType(SignedOfSize(bytes)));
  const auto* shared = std::ranges::find(kShared, name, &Shared::placeholder);
  if (shared != std::end(kShared)) {
    return helpers_.Use(shared->name, [&] { return shared->definition; });
  }
  if (name == "KEEPSCALAR") return UseKeepScalar(helpers_);
  if (name == "AHEAD") return absl::StrCat(kMachine.prefetch_bytes / 2);
  if (name == "BYTES") return absl::StrCat(bytes);
  if (name == "EXPSERIES") return Expand(ExpSeries(scalar), scalar);
  if (name == "LOGSERIES") return Expand(LogSeries(scalar), scalar);
  const Constant& constant = *std::ranges::find(kConstants, name, &Constant::name);
  return std::string(scalar == Scalar::kF32 ? constant.f32 : constant.f64);
}

std::string VectorHelpers::Expand(absl::string_view text, Scalar scalar) {
  std::string result;
  for (size_t at = text.find_first_of("$@"); at != absl::string_view::npos;
       at = text.find_first_of("$@")) {
    size_t end = at + 1;
    while (end < text.size() && (absl::ascii_isalnum(text[end]) || text[end] == '_')) ++end;
    const absl::string_view name = text.substr(at + 1, end - at - 1);
    absl::StrAppend(&result, text.substr(0, at),
                    text[at] == '@' ? Function(name, scalar) : Placeholder(name, scalar));
    text.remove_prefix(end);
  }
  return absl::StrCat(result, text);
}

std::string VectorHelpers::Function(absl::string_view operation, Scalar scalar) {
  const std::string name = absl::StrCat(operation, "_", Type(scalar));
  return helpers_.Use(name, [&] {
    const absl::string_view text =
        std::ranges::find(kFunctions, operation, &VectorDefinition::name)->text;
    return Expand(absl::StrReplaceAll(text, {{"$N(", name + "("}}), scalar);
  });
}

std::string VectorHelpers::Saturate(Scalar from, Scalar to) {
  const std::string name = absl::StrCat(ShortName(from), "_to_", Type(to));
  return helpers_.Use(name, [&] {
    const Range range = RangeOf(to, from);
    return Expand(absl::StrReplaceAll(kSaturate, {{"$N", name},
                                                  {"$TO", Type(to)},
                                                  {"$LOW", range.low},
                                                  {"$HIGH", range.high},
                                                  {"$LEAST", range.least},
                                                  {"$GREATEST", range.greatest}}),
                  from);
  });
}

}  // namespace sketchsat::ir
