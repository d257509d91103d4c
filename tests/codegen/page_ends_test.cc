// Partial vectors and borders, in arrays that begin or end at a guard page.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "sketchsat/frontend/load.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

// For the element type $0: partial vectors of unknown and of constant length, and clamped ones.
constexpr char kPartialVectors[] = R"(
  def twice(x) = x + x
  def f[n](xs: [n]$0, six: [6]$0) =
    ((xs |> mapVec(twice), six |> mapVec(twice)),
     (tiles(n |> by(8), \i -> generate(8 |> upTo(n-8*i) |> as(mapVec), \j -> twice(xs[8*i+j]))),
      xs |> padClamp(2, 1) |> mapVec(twice))))";

// Vectors of the narrow types fill only a part of a register here.
constexpr char kMixedWidths[] = R"(
  def f[n](xs: [n]f64, ys: [n]f32, bytes: [n]u8, picks: [n]bool) =
    generate(n |> as(mapVec), \i ->
      ((if picks[i] then f32(xs[i]) else ys[i], i16(bytes[i])), (bytes[i] + 1, xs[i] < 0.0))))";

// Short strides in both directions, to the very ends of their arrays, and a transposition.
constexpr char kShuffles[] = R"(
  def f[n](xs: [4*n-3]$0, threes: [n][3]$0, a: [n][n]$0) =
    ((generate(n |> as(mapVec), \i -> [xs[4*i], xs[2*i+2*n-2], xs[n-1-i], xs[3*(n-1-i)]]),
      threes |> mapVec(\x -> [x[2], x[0], x[0] + x[1]])),
     tiles(n |> by(16) |> along(1), \t ->
       generate(n, \j -> generate(16 |> upTo(n-16*t) |> as(mapVec), \i -> a[16*t+i][j])))))";

// A register tile that reads its inputs in place.
constexpr char kPartialTiles[] = R"(
  def f[n](a: [n][3]i32, b: [3][n]i32, pairs: [3][n][2]i32) =
    tiles(n |> by(32) |> along(1), \jc -> tiles(n |> by(4), \ic ->
      fold(3,
        generate(4 |> upTo(n-4*ic) |> as(mapUnroll), \i ->
          generate(32 |> upTo(n-32*jc) |> as(mapVec), \j -> b[2][32*jc+j])),
        \p acc ->
          generate(4 |> upTo(n-4*ic) |> as(mapUnroll), \i ->
            generate(32 |> upTo(n-32*jc) |> as(mapVec), \j ->
              acc[i][j] + a[4*ic+i][p] * b[p][32*jc+j] + pairs[p][32*jc+j][1]))))))";

// Integers of the type $0 to and from those of every other width.
constexpr char kConversions[] = R"(
  def f[n](xs: [n]$0, ys: [n]f32) =
    generate(n |> as(mapVec), \i ->
      (((i8(xs[i]), u16(xs[i])), (i32(xs[i]), f32(xs[i]))), $0(ys[i] * 300.0))))";

// No mapVec: it is the C compiler that would make masks of these tests.
constexpr char kPlainLoops[] = R"(
  def half(x) = x * 0.5
  def f[n](six: [6]f32, rows: [n][3]f64, xs: [n]f64) =
    ((six |> padCst(0, 2, 0.0) |> map(half), six |> padCst(2, 0, 0.0) |> map(half)),
     (rows |> map(padCst(0, 1, 0.0) >> map(half)),
      generate(8, \i -> if i < n && i != 2 then f32(xs[i]) else 1.0))))";

// The machine's own vectors, and those of the narrower targets that it can run.
std::vector<AgreeOptions> EveryTarget() {
  std::vector<AgreeOptions> targets = {{}, {.compiler = "clang"}};
#ifdef __x86_64__
  targets.push_back({.flags = {"-mno-avx512f"}});
  targets.push_back({.compiler = "clang", .flags = {"-mno-avx512f"}});
  targets.push_back({.flags = {"-mno-avx"}});
#endif
  return targets;
}

void ExpectInBounds(const std::string& text, const std::vector<AgreeOptions>& targets) {
  const absl::StatusOr<Program> program = LoadProgram({"test.rise", text});
  ASSERT_TRUE(program.ok()) << program.status();
  const std::vector<SizeValues> sizes = {{{"n", 1}}, {{"n", 5}}, {{"n", 14}}, {{"n", 67}}};
  for (const AgreeOptions& target : targets) {
    EXPECT_EQ(AgreesWithInterpreter(*program, *program, sizes, target), absl::OkStatus())
        << absl::StrJoin(StrictCompiler(target), " ") << text;
  }
}

TEST(PageEnds, AreNotCrossedByPartialVectors) {
  for (const char* type : {"u8", "i16", "f32", "f64"}) {
    ExpectInBounds(absl::Substitute(kPartialVectors, type), EveryTarget());
  }
  ExpectInBounds(kMixedWidths, EveryTarget());
}

TEST(PageEnds, AreNotCrossedByShuffles) {
  for (const char* type : {"u8", "f64"}) {
    ExpectInBounds(absl::Substitute(kShuffles, type), EveryTarget());
  }
}

TEST(PageEnds, AreNotCrossedByPaddedTiles) { ExpectInBounds(kPartialTiles, EveryTarget()); }

TEST(PageEnds, AreNotCrossedByConversions) {
  for (const char* type : {"i8", "u16", "i64"}) {
    ExpectInBounds(absl::Substitute(kConversions, type), EveryTarget());
  }
}

// gcc knows this array's bounds, and warns of a pointer before its start.
TEST(PageEnds, AreNotCrossedByThePointerOfAClampedLoad) {
  const char* text = R"(
    def f[n](xs: [n]f32, ys: [11]f32) =
      xs |> map(\x -> toMem(ys |> map(\y -> x * y)) |> padClamp(1, 0) |> mapVec(\y -> y + y)))";
  ExpectInBounds(text, {{}});
}

TEST(PageEnds, AreNotCrossedByVectorizedBorders) { ExpectInBounds(kPlainLoops, EveryTarget()); }

#ifdef __x86_64__
TEST(VectorBytes, MayBeWiderThanTheTarget) {
  const char* text = "def f[n](xs: [n]f32) = xs |> mapVec(\\x -> sqrt(x * x) + x * x)";
  ExpectInBounds(text, {{.flags = {"-mno-avx512f", "-DVECTOR_BYTES=64"}},
                        {.compiler = "clang", .flags = {"-mno-avx", "-DVECTOR_BYTES=32"}}});
}
#endif

}  // namespace
}  // namespace sketchsat
