// Sketches of every kind on programs of every kind, and what a search says when it fails.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/sketches/parse.h"
#include "tests/search/searching.h"

namespace sketchsat {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kMatmul = "matmul/matmul.rise";
constexpr const char* kLayerNorm = R"(
  def f[m, n](x: [m][n]i32) = x |> map(\row ->
    let mean = reduce(add, 0, row) / 7 in
    let spread = row |> map(\v -> abs(v - mean)) |> reduce(add, 0) in
    row |> map(\v -> (v - mean) * spread)))";
constexpr const char* kTwoProducts = R"(
  def dot(xs, ys) = zip(xs, ys) |> map(\(x, y) -> x * y) |> reduce(add, 0.0)
  def times(a, b) = a |> map(\row -> transpose(b) |> map(dot(row)))
  def unnamed[m, k, n, p](a: [m][k]f32, b: [k][n]f32, c: [n][p]f32) = times(times(a, b), c))";
constexpr const char* kArgMax = R"(
  def f[n](xs: [n]f32) = generate(n, \i -> (xs[i], i))
    |> reduce(\(a, i) (b, j) -> if b > a then (b, j) else (a, i), (-inf, -1)))";
constexpr const char* kByHand = R"(
  def dot(xs, ys) = zip(xs, ys) |> map(\(x, y) -> x * y) |> reduce(add, 0.0)
  def f[m, n, k](a: [m][k]f32, b: [k][n]f32) =
    let bt = toMem(transpose(b)) in
    a |> split(2) |> mapPar(\rows -> bt |> mapSeq(\col -> rows |> mapUnroll(dot(col))) |> transpose)
      |> join)";
constexpr const char* kPadded = R"(
  def f[h, w](x: [h][w]i32) = let e = x |> map(map(\v -> v / 2)) in
    e |> map(padCst(1, 1, 3) >> slide(3, 1)) |> padClamp(1, 1) |> slide(3, 1)
      |> map(transpose >> map(\v -> v[0][0] + 2 * v[1][2] - v[2][1])))";

// The sketches are reached, with these loops or else those of the last, and the same values.
void ExpectReached(const std::string& program, const std::vector<std::string>& sketches,
                   const std::string& loops = "") {
  SCOPED_TRACE(sketches.back());
  std::vector<std::string> texts;
  texts.reserve(sketches.size());
  for (const std::string& sketch : sketches) texts.push_back(Example(sketch));
  const absl::StatusOr<Optimized> optimized = OptimizeText(Example(program), texts);
  ASSERT_TRUE(optimized.ok()) << optimized.status();
  EXPECT_EQ(LoopsOf(optimized->result), LoopsIn(loops.empty() ? texts.back() : loops));
  SizeValues sizes;
  int64_t next = 6;
  for (const std::string& name : optimized->source.sizes)
    sizes[name] = std::exchange(next, next % 7 + 5);
  EXPECT_EQ(InterpretsAlike(optimized->source, optimized->result, {sizes}), absl::OkStatus());
}

std::string Failure(const std::string& program, const std::string& sketch,
                    const SearchOptions& options = {}) {
  const absl::Status status = OptimizeText(Example(program), {sketch}, options).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kNotFound) << status;
  return std::string(status.message());
}

TEST(Search, ReadsABufferThatHasAPieceOfOneElement) {
  ExpectReached("def f[n](x: [4]i32) = generate(n, \\j -> x)",
                {"map n: store { map 4: map 1: x } map 4: ?"});
}

TEST(Search, ContinuesFromStageToStage) {
  ExpectReached(kMatmul, {"matmul/split.sketch", "matmul/reorder2.sketch", "matmul/store.sketch",
                          "matmul/lower5.sketch"});
  ExpectReached(kMatmul, {"mapPar m: ?", "map n/8: mapVec 8: ?"},
                "mapPar m: map n/8: mapVec 8: reduceSeq k: ?");
  ExpectReached(kMatmul, {"matmul/store.sketch", "matmul/reorder1.sketch"});
  ExpectReached("stencil/blur.rise",
                {"inline bx: map h: map w: ?", "store { map h+2: map w: bx } ?"},
                "store { map h+2: map w: bx } map h: map w: ?");
}

TEST(Search, KeepsTheOrderOfLoopsThatLookAlike) {
  const auto read_of_a = [](const std::string& sketch) {
    return PrintProgram(OptimizeText(Example(kMatmul), {sketch}).value().result);
  };
  // The outer loop of 4 is a's, and then b's.
  EXPECT_THAT(read_of_a("map n/4: map m/4: reduceSeq k: mapUnroll 4: mapVec 4: ?"),
              HasSubstr("upTo(m-4*m1) |> as(mapUnroll)"));
  EXPECT_THAT(read_of_a("param r = 4 param c = 4 "
                        "map n/c: map m/r: reduceSeq k: mapUnroll c: mapVec r: ?"),
              HasSubstr("upTo(m-4*m1) |> as(mapVec)"));
}

TEST(Search, SettlesWhatASketchLeavesOpen) {
  ExpectReached(kMatmul, {"mapVec 8: ?"}, "map m: map n/8: mapVec 8: reduceSeq k: ?");
  ExpectReached(kMatmul, {"map ?: map ?: reduceSeq ?: mapVec 8: ?"},
                "map m: map n/8: reduceSeq k: mapVec 8: ?");
  ExpectReached(kMatmul, {"map m/4: map n/2: ?"}, "map m/4: map n/2: map 4: map 2: reduceSeq k: ?");
  ExpectReached(kMatmul, {"map n/4: store { map k: mapVec 4: b } ?"},
                "map n/4: store { map k: mapVec 4: b } map m: map 4: reduceSeq k: ?");
  ExpectReached(kMatmul, {"(map m: reduceSeq n: ?) | (mapPar m: ?)"},
                "mapPar m: map n: reduceSeq k: ?");
  ExpectReached("stencil/blur.rise", {"map h/4: store { mapVec 2: bx } ?"},
                "map h/4: store { map 6: map w/2: mapVec 2: bx } map 4: map w: ?");
}

TEST(Search, TakesTheCheaperOfTwoAlternativesThatItReaches) {
  const std::string program = R"(def f[n](x: [n+2]f32) = let e = map(exp, x) in
                                   generate(n, \i -> e[i] + e[i + 1] + e[i + 2]))";
  const std::string stored = "store { map n+2: e } map n: ?";
  const std::string inlined = "inline e: map n/4: map 4: ?";
  ExpectReached(program, {inlined});
  ExpectReached(program, {"(" + stored + ") | (" + inlined + ")"}, stored);
  ExpectReached(program, {"(" + inlined + ") | (" + stored + ")"}, stored);
  // It is the cost that decides: one that shuns buffers takes the other.
  const TermCost no_buffers = [](const Head& head, std::span<const double> arguments) {
    return SizeCost()(head, arguments) + (head.op == Op::kStore ? 1000 : 0);
  };
  const std::string either = "(" + stored + ") | (" + inlined + ")";
  EXPECT_EQ(LoopsOf(OptimizeText(program, {either}, {.cost = no_buffers}).value().result),
            LoopsIn(inlined));
}

TEST(Search, ReachesAnAlternativeAfterOneWhoseStoreFails) {
  const std::string recomputed = "map m: map p: reduceSeq n: reduceSeq k: ?";
  ExpectReached(kTwoProducts, {"(store { map k+1: map n: b } map m: ?) | " + recomputed},
                recomputed);
}

TEST(Search, TriesManyAlternativesAndSaysWhenTheyAreTooMany) {
  const std::string program = "def f[n](x: [n]f32) = map(abs, x)";
  std::string hopeless;
  for (int i = 0; i < 100; ++i) absl::StrAppend(&hopeless, "(reduceSeq ", i, ": ?) | ");
  ExpectReached(program, {hopeless + "(map n/4: mapVec 4: ?)"}, "map n/4: mapVec 4: ?");
  std::string many = "(map n: ?)";
  for (int i = 0; i < 11; ++i) absl::StrAppend(&many, " | { (", hopeless, "map 1: ?); map 2: ? }");
  EXPECT_THAT(OptimizeText(program, {many}).value().stages[0].notes,
              testing::ElementsAre(HasSubstr("only the first 1024 choices")));
}

TEST(Search, UsesTheValuesOfParamsOnlyIfItMust) {
  const Program program = LoadProgram({"matmul.rise", Example(kMatmul)}).value();
  for (const std::string lanes : {"t", "8"}) {
    const Source file = {"s", "param t = 8 map n/t: map m: reduceSeq k: mapVec " + lanes + ": ?"};
    const SearchResult result = Search(program, ParseSchedule({&file, 1}, program).value());
    EXPECT_EQ(result.status, absl::OkStatus());
    EXPECT_EQ(result.general_in_params, lanes == "t");
  }
}

TEST(Search, GivesRulesTheValuesOfParamsOnceAStageHasUsedThem) {
  const Program program = LoadProgram({"matmul.rise", Example(kMatmul)}).value();
  const Source file = {"s", R"(param t = 8
    stage a = map n/t: map m: reduceSeq k: map 8: ?
    stage b using splitLoop(t) = map m/t: map t: ?)"};
  EXPECT_EQ(Search(program, ParseSchedule({&file, 1}, program).value()).status, absl::OkStatus());
}

TEST(Search, ReportsTheNestsOnItsWay) {
  const Program program = LoadProgram({"matmul.rise", Example(kMatmul)}).value();
  const Source file = {"s", "map m: map n/8: reduceSeq k: map 8: ?"};
  const Schedule schedule = ParseSchedule({&file, 1}, program).value();
  EXPECT_THAT(Search(program, schedule).stages[0].guides,
              testing::ElementsAre("map m: map n/8: map 8: reduceSeq k: ?", file.text));
  const StageReport unguided = Search(program, schedule, {.guides = false}).stages[0];
  EXPECT_TRUE(unguided.found);
  EXPECT_TRUE(unguided.guides.empty());
}

TEST(Search, SchedulesEachNestOfASequence) {
  ExpectReached(kLayerNorm,
                {"mapPar m: { reduceSeq n/4: mapVec 4: ? ; reduceSeq n/2: mapVec 2: ? ; "
                 "map n/4: mapVec 4: ? }"});
  ExpectReached(kLayerNorm,
                {"{ map m: reduceSeq n: ? ; reduceSeq n: map m: ? ; map m: map n: ? }"});
  ExpectReached("tensor/scale-reduce.rise", {"{ map n: map m: ? ; reduceSeq n: map m: ? }"});
  ExpectReached("tensor/gemm.rise",
                {"map m/4: map n/2: { reduceSeq k: map 4: map 2: ? ; map 4: mapVec 2: ? }"});
}

TEST(Search, ReadsASequenceAsAProducerAndItsReader) {
  ExpectReached(kTwoProducts, {"map m: reduceSeq n: { reduceSeq k: ?; map p: ? }"},
                "map m: reduceSeq n: store { reduceSeq k: ? } map p: ?");
  ExpectReached(kTwoProducts,
                {"map m: reduceSeq n: store { reduceSeq k/4: mapVec 4: ? } map p: ?"});
}

TEST(Search, TilesAReductionThatStandsInABranch) {
  ExpectReached(R"(def lower[n, k](a: [n][k]f32) = generate(n, \i -> generate(n, \j ->
                     if j > i then -1.0 else generate(k, \p -> a[i][p] * a[j][p]) |> reduce(add, 0.0))))",
                {"map n/2: map n/4: reduceSeq k: mapUnroll 2: mapVec 4: ?"});
}

TEST(Search, TilesAReductionThatAConditionMaySkip) {
  const std::string sum = R"(reduce(add, 0, generate(k, \r -> x[r][i])) > 0)";
  const std::string top = R"(reduce(max, 0, generate(m, \r -> y[r][i])) > 1)";
  const auto where = [](const std::string& test) {
    return R"(def f[n, k, m](x: [k][n]i32, y: [m][n]i32, z: [n]i32) = generate(n, \i -> if )" +
           test + " then 1 else 0)";
  };
  const std::string sketch = "map n/4: reduceSeq k: mapVec 4: ?";
  ExpectReached(where("z[i] > 0 && " + sum), {sketch});
  ExpectReached(where("z[i] > 0 || " + sum), {sketch});
  ExpectReached(where("z[i] > 0 || z[i] < -1 && !(" + sum + ")"), {sketch});
  ExpectReached(where(top + " && " + sum), {sketch},
                "map n/4: { mapVec 4: reduceSeq m: ?; reduceSeq k: mapVec 4: ? }");
}

TEST(Search, StoresATileOfAnArrayThatIsReadRoundItsEnds) {
  const std::string ring = R"(def f[n](a: [n]i32) = let t = a |> map(\v -> v / 3) in
                                generate(n, \i -> t[mod(i - 1, n)] + 2 * t[mod(i + 1, n)]))";
  ExpectReached(ring, {"map n/4: store { map 6: t } map 4: ?"});
  ExpectReached(ring, {"map n/16: store { mapVec 2: t } map 16: ?"},
                "map n/16: store { map 9: mapVec 2: t } map 16: ?");
}

TEST(Search, StoresATileThatIsReadThroughAJoinOrAClampedArray) {
  ExpectReached(
      R"(def f[h](a: [h][8]i32) = let t = map(map(\v -> v / 3), a) in join(t) |> map(abs))",
      {"map (8*h)/12: store { t } map 12: ?"}, "map (8*h)/12: store { map 2: map 8: t } map 12: ?");
  ExpectReached(R"(def f[n](a: [n+1]i32) = let t = map(\v -> v / 3, a) in
                     generate(n, \i -> t[min(max(i - 1, 0), n - 1)] + t[min(max(i - 1, 0), n - 1) + 1]))",
                {"map n/4: store { map 5: t } map 4: ?"});
}

TEST(Search, ComputesOnceWhatItStoresAndReturns) {
  const std::string program = R"(def f[n](a: [n]i32) = let x = a |> map(\v -> v / 7) in
                                   let y = x |> map(\v -> v * 2) in (x, y))";
  for (const char* sketch : {"store { map n/4: mapVec 4: x } map n/4: mapVec 4: y",
                             "map n/4: store { mapVec 4: x } mapVec 4: y",
                             "map n/4: store { mapVec 4: x } mapVec 4: ?"}) {
    ExpectReached(program, {sketch});
    const std::string text = PrintProgram(OptimizeText(program, {sketch}).value().result);
    EXPECT_EQ(text.find("/ 7"), text.rfind("/ 7")) << text;
  }
  // Where a tile cannot serve the other reader, the user is told.
  const Optimized twice =
      OptimizeText(R"(def f[n](a: [n]f32) = let x = map(exp, a) in
      let total = reduce(add, 0.0, x) in map(\v -> v / total, x))",
                   {"{ reduceSeq n: ?; map n/4: store { mapVec 4: x } mapVec 4: ? }"})
          .value();
  EXPECT_THAT(twice.stages[0].notes,
              testing::ElementsAre(HasSubstr("`x` is also read outside its store")));
}

TEST(Search, FusesLoopsThatStandSideBySide) {
  const std::string two_results =
      "def f[m, n](x: [m][n]f32) = (map(map(abs), x), map(map(neg), x))";
  ExpectReached(two_results, {"map n/4: mapPar m: mapVec 4: ?"});
  ExpectReached(two_results, {"mapPar m: { map n: ?; map n/4: mapVec 4: ? }"});
  ExpectReached(two_results, {"{ mapPar m: map n: ?; map n: map m: ? }"});
  ExpectReached("def range[n](x: [n]i32) = reduce(max, 0, x) - reduce(min, 0, x)",
                {"reduceSeq n/4: mapVec 4: ?"});
  ExpectReached(R"(def moments[m, n](x: [m][n]i32) = x |> reduceSeq(\(s, q) r ->
                     (zip(s, r) |> map(\(a, b) -> a + b), zip(q, r) |> map(\(a, b) -> a + b * b)),
                     (generate(n, \i -> 0), generate(n, \i -> 1))))",
                {"map n/4: reduceSeq m: mapVec 4: ?"});
}

TEST(Search, ReadsThroughAPadOfWholeRows) {
  ExpectReached(R"(def f[h, w](x: [h][w]i32) = let p = padCst(1, 1, generate(w, \i -> 0), x) in
                     generate(h, \i -> generate(w, \j -> p[i][j] + p[i + 2][j])))",
                {"map h: map w/4: mapVec 4: ?"});
}

TEST(Search, StoresArraysThatHaveNoName) {
  ExpectReached(kTwoProducts, {"map m/4: store { map 4: map n/2: reduceSeq k: mapVec 2: ? } "
                               "map p: reduceSeq n: mapUnroll 4: ?"});
  ExpectReached(kTwoProducts, {"map m: reduceSeq n: store { reduceSeq k: ? } map p: ?"});
  ExpectReached(kTwoProducts, {"map m: map p: reduceSeq n: reduceSeq k: ?"});
  ExpectReached(
      R"(def f[m, n](x: [m]i32, y: [n]i32) = map(\v -> v / 3, y) |> \z -> x |> map(\u -> map(add(u), z)))",
      {"map n/4: store { mapVec 4: y } map m: mapVec 4: ?"});
  ExpectReached(kMatmul, {"store { map n: map k: ? } map m: map n: reduceSeq k: ?"});
}

TEST(Search, GivesThePartsOfARangeLoopsOfTheirOwn) {
  const std::string halves = R"(def f[m, d](x: [m][2*d]i32) = x |> map(\r ->
    generate(2*d, \i -> if i < d then r[i] - r[i + d] else r[i] * r[i - d])))";
  ExpectReached(halves, {"mapPar m: { map d/4: mapVec 4: ?; map d/2: mapVec 2: ? }"});
  ExpectReached(halves, {"{ map m: map d/4: mapVec 4: ?; map d: map m: ? }"});
  ExpectReached(halves, {"map m: { map d: ?; map d: ? }", "map m: map 2*d: ?"});
  ExpectReached(R"(def f[m, n](x: [m][n]i32) = generate(m + 2, \i -> generate(n + 2, \j ->
                     if i == 0 || i > m || j == 0 || j > n then 7 else x[i - 1][j - 1])))",
                {"{ map 1: map n+2: ?; map m: { map 1: ?; map n/4: mapVec 4: ?; map 1: ? };"
                 "  map 1: map n+2: ? }"});
  ExpectReached(R"(def f[a, b](x: [a]i32, y: [b]i32) = concat(x, y) |> reduce(add, 3))",
                {"{ reduceSeq a: ?; reduceSeq b/4: mapVec 4: ? }"});
  ExpectReached(R"(def f[a, b](x: [a]i32, y: [b]i32) = concat(map(abs, x), y))",
                {"{ mapPar a: ?; map b/4: mapVec 4: ? }"});
  EXPECT_THAT(Failure(R"(def f[n](x: [n]i32) = generate(n, \i -> if i < 1 then 0 else x[i - 1]))",
                      "{ map 1: ?; map n-1: ? }"),
              HasSubstr("must `require` that 1 lies between 0 and n"));
}

TEST(Search, StoresPaddedAndNestedArrays) {
  ExpectReached(kPadded, {"map h/4: map w/2: store { map 6: map 4: e } map 4: mapVec 2: ?"});
  ExpectReached(
      R"(def f[h](x: [h+4][5]i32) = let e = x |> map(map(\v -> v / 2)) in
                   let box = e |> slide(3, 1) |> map(join >> reduce(add, 0)) |> map(\v -> [v, 1]) in
                   box |> slide(3, 1) |> map(join >> reduce(add, 0)))",
      {"inline box: map h/4: store { map 8: map 5: e } map 4: reduceSeq 6: reduceSeq 15: ?"});
  ExpectReached(kPadded, {"map h: store { map 3: map w: e } map w: ?"});
  ExpectReached(
      "tensor/softmax.rise", {"store { map m: map n: e } map m: map n: ?"},
      "store { map m: { reduceSeq n: ?; map n: e } } map m: { reduceSeq n: ?; map n: ? }");
  ExpectReached(kMatmul, {"map n/4: reduceSeq k/2: store { map 2: map 4: b } map m: reduceSeq 2: "
                          "store { map 4: b } mapVec 4: ?"});
}

TEST(Search, RegroupsAnyAssociativeOperator) {
  ExpectReached(kArgMax, {"mapPar 2: reduceSeq n/2: ?"});
  ExpectReached(kArgMax, {"reduceSeq n/4: mapVec 4: ?"});
  ExpectReached(kArgMax, {"mapPar n/4: reduceSeq 4/2: mapUnroll 2: ?"});
  ExpectReached("tensor/dot.rise", {"mapPar n/8: reduceSeq 8/4: mapUnroll 2: mapVec 2: ?"});
}

TEST(Search, KeepsWhatTheSourceLoweredUnlessAskedOtherwise) {
  ExpectReached(kByHand, {"reduceSeq k: mapUnroll 2: ?"},
                "store { map n: map k: b } mapPar m/2: map n: reduceSeq k: mapUnroll 2: ?");
  ExpectReached(kByHand, {"map n: mapPar m/2: ?"},
                "store { map n: map k: b } map n: mapPar m/2: mapUnroll 2: reduceSeq k: ?");
  ExpectReached(kByHand, {"map n/4: map m: reduceSeq k: mapVec 4: ?"});
}

TEST(Failure, NamesThePlaceTheCauseAndTheClosestNest) {
  EXPECT_THAT(Failure(kMatmul, "stage fast =\n  map m: map n: reduceSeq k/4: reduceSeq 8: ?"),
              AllOf(HasSubstr("s0.sketch:2:32: error: stage 'fast'"), HasSubstr("do not multiply"),
                    HasSubstr("4 steps of `reduceSeq k`"),
                    HasSubstr("the closest nest: map m: map n: reduceSeq k: ?")));
  EXPECT_THAT(Failure(kMatmul, "map n: map m: reduceSeq k: ? - ?"),
              AllOf(HasSubstr(":1:30:"), HasSubstr("closest nest: map n: map m:")));
}

TEST(Failure, ExplainsDependences) {
  EXPECT_THAT(Failure("semantics/horner.rise", "map n: mapPar d: ?"),
              AllOf(HasSubstr(":1:8:"), HasSubstr("depends on the last")));
  EXPECT_THAT(Failure("semantics/recurrence.rise", "map n: reduceSeq t: ?"),
              HasSubstr("`map n` cannot move outside `reduceSeq t`"));
  EXPECT_THAT(Failure(R"(def f[m, n](x: [m][n]f32) = x |> reduceSeq(reduceSeq(add), 0.0))",
                      "reduceSeq n: reduceSeq m: ?"),
              HasSubstr("order of the steps of a `reduceSeq` is fixed"));
}

TEST(Failure, ExplainsStores) {
  EXPECT_THAT(
      Failure("stencil/blur.rise", "map h/32: store { map 32: map w: bx } map 32: map w: ?"),
      AllOf(HasSubstr(":1:11:"), HasSubstr("read [34][w] of `bx`")));
  EXPECT_THAT(
      Failure("def f[n](x: [n]f32, y: [n]f32) = map(abs, x)", "store { map n: y } map n: ?"),
      HasSubstr("does not read `y`"));
}

TEST(Failure, RefusesATileThatWouldBeTheWholeArray) {
  const std::string start = "def f[h, w](a: [h][w]f32) = let t = map(map(exp), a) in ";
  for (const char* sketch :
       {"map ?: store { map 64: t } map 64: ?", "map ?: store { t } map 64: ?"}) {
    EXPECT_THAT(Failure(start + "join(t) |> map(abs)", sketch), HasSubstr("cannot be bounded"));
  }
  const std::string mirror =
      start + R"(generate(h, \i -> generate(w, \j -> t[i][j] - t[h - 1 - i][j])))";
  EXPECT_THAT(Failure(mirror, "map h/8: store { map 8: map w: t } map 8: map w: ?"),
              AllOf(HasSubstr(":1:10:"), HasSubstr("each step would make [h][w] of it")));
  EXPECT_TRUE(OptimizeText(mirror, {"map h/8: store { map h: map w: t } map 8: map w: ?"}).ok());
}

TEST(Failure, ShowsTheBodyThatLacksALeaf) {
  EXPECT_THAT(
      Failure("def f[n](a: [n]f32) = map(\\v -> v * 2.0 - v, a)", "map n/4: mapVec 4: ? / ?"),
      HasSubstr("the loops match, but their body is `a * 2.0 - a`, which does not contain this"));
}

TEST(Failure, NamesLimits) {
  const std::string sketch = Example("matmul/lower5.sketch");
  EXPECT_THAT(
      Failure(kMatmul, sketch, {.guides = false, .limits = {.nodes = 200}}),
      AllOf(HasSubstr("the limit of 200 e-nodes"), HasSubstr("the rules that added most: ")));
  EXPECT_THAT(Failure(kMatmul, "stage s within size 9 = map m/2: ?"), HasSubstr("`within size`"));
  EXPECT_THAT(Failure(kMatmul, Example("errors/too-few-rules.sketch")),
              HasSubstr("`using mapFusion`"));
}

}  // namespace
}  // namespace sketchsat
