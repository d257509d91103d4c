// What `auto` and the time model choose. No test here is timed: each asks for a choice that is far
// better than its rivals on any machine.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/sketches/parse.h"
#include "tests/search/random_nest.h"
#include "tests/search/searching.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr char kSum[] = "def sum(n, f) = generate(n, f) |> reduce(add, 0.0)\n";
constexpr char kProduct[] = R"(def f[m, n, k](a: [m][k]f32, b: [k][n]f32) =
  generate(m, \i -> generate(n, \j -> sum(k, \p -> a[i][p] * b[p][j]))))";
constexpr char kSquare[] = R"(def f[n, k](a: [n][k]f32, b: [k][n]f32) =
  generate(n, \i -> generate(n, \j -> sum(k, \p -> a[i][p] * b[p][j]))))";

struct Found {
  Program source;
  SearchResult result;

  std::string Sketch() const {
    return WholeSketch(result.loops, source, {}, result.machine).Text();
  }
  std::string Loops() const { return LoopsOf(result.program); }
};

Found Find(const std::string& text, const std::string& sketch, const SearchOptions& options = {}) {
  const Program source = LoadProgram({"f.rise", kSum + text}).value();
  const Source file = {"f.sketch", sketch};
  const Schedule schedule = ParseSchedule({&file, 1}, source).value();
  Found found = {source, Search(source, schedule, options)};
  found.result.program = Specialize(found.result.program, schedule.ParamValues());
  return found;
}

// For one core of the default machine. The result must be right, and its sketch must lead to it.
Found Choose(const std::string& text, SizeValues estimates = {}, int cores = 1,
             const std::string& sketch = "auto") {
  Found found =
      Find(text, sketch, {.machine = Machine(), .cores = cores, .estimates = std::move(estimates)});
  EXPECT_EQ(found.result.status, absl::OkStatus());
  SizeValues sizes;
  for (const std::string& name : found.source.sizes) sizes[name] = 19 - 3 * std::ssize(sizes);
  EXPECT_EQ(AgreesWithInterpreter(found.source, found.result.program, {sizes}), absl::OkStatus());
  EXPECT_EQ(Find(text, found.Sketch()).Loops(), found.Loops()) << found.Sketch();
  return found;
}

TEST(Auto, FillsTheRegistersOfEachMachine) {
  for (const auto& [name, least, most] :
       {std::tuple("avx512", 16, 28), {"avx2", 8, 13}, {"neon", 16, 28}}) {
    const Machine machine = *MachineNamed(name);
    const Found found = Find(kProduct, "auto", {.machine = machine});
    int64_t elements = 1;
    for (const Param& param : found.result.loops.written.value_or(WrittenSketch()).params) {
      if (param.name == "i_unroll" || param.name == "j_lanes") elements *= param.value;
    }
    EXPECT_GE(elements * 4 / machine.vector_bytes, least) << found.Sketch();
    EXPECT_LE(elements * 4 / machine.vector_bytes, most) << found.Sketch();
  }
}

TEST(Auto, PacksAnOperandWhoseLanesWouldBeStrided) {
  EXPECT_THAT(Choose(R"(def f[m, n, k](a: [m][k]f32, b: [n][k]f32) =
                 generate(m, \i -> generate(n, \j -> sum(k, \p -> a[i][p] * b[j][p]))))")
                  .Sketch(),
              ContainsRegex("store .*mapVec j_lanes @j: b }"));
}

TEST(Auto, PacksAnArrayThatTheProgramComputes) {
  EXPECT_THAT(Choose(R"(def f[n, k](a: [n][k]f32) =
                 let e = a |> map(map(exp)) in
                 generate(n, \i -> generate(n, \j -> sum(k, \p -> e[i][p] * e[j][p]))))",
                     {{"k", 128}})
                  .Sketch(),
              HasSubstr("f32(e) }"));
}

TEST(Auto, GivesEachOfTwoUnnamedProductsARegisterTile) {
  const Found found = Choose(R"(
    def times(a, b) = a |> map(\r -> transpose(b) |> map(\c ->
      zip(r, c) |> map(\(x, y) -> x * y) |> reduce(add, 0.0)))
    def f[n](a: [n][n]f32, b: [n][n]f32, c: [n][n]f32) = times(times(a, b), c))");
  EXPECT_THAT(found.Loops(), ContainsRegex("mapUnroll.*mapVec.*mapUnroll.*mapVec"));
}

TEST(Auto, KeepsThePassesOverARowTogether) {
  EXPECT_THAT(Choose(R"(def f[m, n](x: [m][n]f32) = generate(m, \i ->
                 let s = sum(n, \j -> x[i][j]) in generate(n, \j -> x[i][j] * s)))",
                     {}, 4)
                  .Sketch(),
              ContainsRegex("mapPar m @i: [{]\n  reduceSeq n/.*mapVec.*;\n  map n/.*mapVec"));
}

TEST(Auto, SharesOutASumButNotTheStepsOfAFold) {
  EXPECT_THAT(Choose(R"(def f[n](x: [n]f32) = sum(n, \i -> x[i]))", {{"n", 1 << 22}}, 4).Loops(),
              ContainsRegex("mapPar 4.*mapVec"));
  EXPECT_THAT(Choose("def f[n](x: [n]f32) = reduceSeq(add, 0.0, x)", {{"n", 1 << 22}}, 4).Loops(),
              Not(HasSubstr("map")));
}

TEST(Auto, HasNoThreadsForLittleWorkOrOneCore) {
  EXPECT_THAT(Choose(kProduct, {{"m", 8}, {"n", 16}, {"k", 8}}, 4).Loops(), Not(HasSubstr("Par")));
  EXPECT_THAT(Choose(kProduct).Loops(), Not(HasSubstr("Par")));
  EXPECT_THAT(Choose(kProduct, {}, 4).Loops(), HasSubstr("Par"));
}

TEST(Auto, StartsBelowTheLoopsOfASketch) {
  const Found found = Choose(kProduct, {}, 4, "mapPar n/256: auto");
  EXPECT_THAT(found.Sketch(), ContainsRegex("\n\nmapPar n/256 @j:.*mapUnroll.*mapVec"));
  EXPECT_THAT(found.Sketch(), Not(ContainsRegex("Par.*Par")));
}

TEST(Auto, LeavesAloneWhatEndsInAQuestionMark) {
  const Found found = Choose(R"(def f[n](x: [n]f32) = (map(exp, x), sum(n, \i -> x[i] * x[i])))",
                             {}, 1, "{ map n: ?; auto }");
  EXPECT_THAT(found.Sketch(), ContainsRegex("map n @[a-z0-9]+: [?];.*reduceSeq n/.*mapVec"));
}

TEST(Auto, IsRightForRandomContractionsOnEachMachine) {
  for (int seed = 0; seed < Setting("SKETCHSAT_NESTS", 200) / 4 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const Contraction program = DrawContraction(dice);
    SearchOptions options = {.machine = *MachineNamed(dice.Pick({"avx512", "avx2", "neon"})),
                             .cores = dice.Pick({1, 2, 16})};
    std::vector<SizeValues> sizes(2);
    for (const Contraction::Dimension& dimension : program.dimensions) {
      options.estimates[dimension.size] = dice.Pick({3, 24, 100, 512, 2000});
      sizes[0][dimension.size] = dice.Roll(5, program.dimensions.size() > 3 ? 9 : 37);
      sizes[1][dimension.size] = dice.Roll(0, 3);
    }
    const Found found = Find(program.text, "auto", options);
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", program.text, found.Sketch()));
    ASSERT_EQ(found.result.status, absl::OkStatus());
    EXPECT_EQ(InterpretsAlike(found.source, found.result.program, sizes), absl::OkStatus());
    EXPECT_EQ(Find(program.text, found.Sketch()).Loops(), found.Loops());
    if (seed >= Setting("SKETCHSAT_COMPILED", 50) / 4) continue;
    EXPECT_EQ(AgreesWithInterpreter(found.source, found.result.program, sizes), absl::OkStatus());
  }
}

TEST(Auto, SchedulesLongPipelinesAndLeavesLongerOnes) {
  const auto pipeline = [](int stages) {
    std::string text = R"(def step(xs) = let sum = reduce(add, 0.0, xs) in map(\x -> x / sum, xs)
      def f[n](xs: [n]f32) = xs)";
    for (int i = 0; i < stages; ++i) text += " |> step";
    return text;
  };
  EXPECT_THAT(Find(pipeline(20), "auto").Sketch(), HasSubstr("mapVec"));
  const Found longer = Find(pipeline(110), "auto");
  ASSERT_EQ(longer.result.status, absl::OkStatus());
  EXPECT_THAT(longer.result.stages[0].caps, testing::Contains(HasSubstr("more than 100 nests")));
}

TEST(PredictedTime, SettlesAlternativesInEitherOrder) {
  const std::string slow = "map m: map n: reduceSeq k: ?";
  const std::string fast = "map m: reduceSeq k: map n: ?";
  for (const std::string& sketch :
       {absl::StrCat("(", slow, ") | ", fast), absl::StrCat("(", fast, ") | ", slow)}) {
    const Found found = Find(kProduct, sketch);
    EXPECT_EQ(found.Loops(), LoopsIn(fast));
    EXPECT_EQ(found.result.stages[0].runners_up.size(), 1);
  }
}

TEST(PredictedTime, SettlesAlternativesThatHaveAuto) {
  const Found found =
      Choose(kProduct, {}, 4, "(map m: map n: reduceSeq k: ?) | (mapPar m/48: auto)");
  EXPECT_THAT(found.Sketch(), ContainsRegex("mapPar m/48 @i:.*mapVec"));
}

TEST(PredictedTime, SettlesAnAmbiguousPieceUnlessItHasAName) {
  const std::string tile = "reduceSeq k: mapUnroll 6: mapVec 32: ?";
  EXPECT_THAT(Find(kSquare, "map n/32: map n/6: " + tile).Sketch(), HasSubstr("mapVec 32 @j"));
  EXPECT_THAT(Find(kSquare, "map n/32 @i: map n/6: " + tile).Sketch(), HasSubstr("mapVec 32 @i"));
  EXPECT_THAT(Find(kSquare, "map n/32 @1: map n/6: " + tile).Sketch(), HasSubstr("mapVec 32 @i"));
}

TEST(NamedLoops, AreInterchangedThoughTheProgramHasTheirTripCounts) {
  EXPECT_THAT(Find(kSquare, "map n @j: map n @i: ?").Sketch(), HasSubstr("map n @j: map n @i:"));
  EXPECT_THAT(Find(kSquare, "map n @q: ?").result.status.ToString(),
              ContainsRegex("no loop of the nest is called `q`.*its loops are @i, @j, @p"));
}

TEST(Stores, HoldConvertedElements) {
  const std::string program = R"(def f[m, n](a: [m]i32, b: [n]i8) =
    generate(m, \i -> generate(n, \j -> a[i] * i32(b[j]) + i32(b[j] / 3))))";
  const Found found = Find(program, "store { map n: i32(b) } map m: map n: ?");
  ASSERT_EQ(found.result.status, absl::OkStatus());
  EXPECT_THAT(CCode(found.result.program)->text, ContainsRegex("int32_t [*]restrict bCopy"));
  EXPECT_EQ(AgreesWithInterpreter(found.source, found.result.program, {{{"m", 3}, {"n", 21}}}),
            absl::OkStatus());
  EXPECT_FALSE(Find(program, "store { map n: f64(b) } map m: map n: ?").result.status.ok());
}

std::vector<std::string> WarningsOf(const std::string& sketch,
                                    const std::string& program = kProduct,
                                    const SearchOptions& options = {}) {
  const Found found = Find(program, sketch, options);
  EXPECT_EQ(found.result.status, absl::OkStatus());
  return found.result.warnings;
}

auto WarnsAt(int column, const std::string& cause) {
  return ElementsAre(ContainsRegex(absl::StrCat("^f.sketch:1:", column, ": warning: .*", cause)));
}

TEST(Warnings, PointAtTheCause) {
  EXPECT_THAT(WarningsOf("map m/16: map n: reduceSeq k: mapVec 16: ?"),
              WarnsAt(31, "read `a`.*@j"));
  EXPECT_THAT(WarningsOf("map m: store { map n/16: map k: mapVec 16: b } map n/16: reduceSeq k: "
                         "mapVec 16: ?"),
              WarnsAt(8, "filled 1024 times over"));
  EXPECT_THAT(WarningsOf("map m/12: map n/64: reduceSeq k: mapUnroll 12: mapVec 64: ?"),
              WarnsAt(34, "spills"));
  EXPECT_THAT(WarningsOf("map m: reduceSeq k: mapPar n/16: mapVec 16: ?"),
              WarnsAt(21, "too little to do"));
  EXPECT_THAT(WarningsOf("inline e: map n: reduceSeq n: ?", R"(def f[n](x: [n]f32) =
                  let e = map(exp, x) in generate(n, \i -> sum(n, \j -> e[j] * x[i])))"),
              WarnsAt(8, "`e` is computed many times over"));
}

TEST(Warnings, GoByTheMachine) {
  const std::string tile = "map n/64: map m/6: reduceSeq k: mapUnroll 6: mapVec 64: ?";
  EXPECT_THAT(WarningsOf(tile), IsEmpty());
  EXPECT_THAT(WarningsOf(tile, kProduct, {.machine = *MachineNamed("avx2")}),
              WarnsAt(33, "spills"));
}

}  // namespace
}  // namespace sketchsat
