#include "sketchsat/sketches/satisfy.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "sketchsat/cost/cost.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

Program ProgramOf(const std::string& body) {
  absl::StatusOr<Program> program = LoadProgram(
      {"test.rise", "def entry[m, n](a: [m][n]f32, b: [m][n]f32, xs: [n]f32) = " + body});
  EXPECT_TRUE(program.ok()) << program.status();
  return *std::move(program);
}

Sketch SketchOf(const std::string& text, const Program& program) {
  const Source file = {"test.sketch", text};
  const absl::StatusOr<Schedule> schedule = ParseSchedule({&file, 1}, program);
  EXPECT_TRUE(schedule.ok()) << schedule.status();
  return schedule->stages[0].sketch;
}

enum Forms : uint8_t { kAsWritten = 1, kIndexed = 2, kBoth = 3 };

void ExpectSatisfies(const std::string& body, Forms forms, const std::vector<std::string>& yes,
                     const std::vector<std::string>& no) {
  const Program program = ProgramOf(body);
  for (const Forms form : {kAsWritten, kIndexed}) {
    if ((forms & form) == 0) continue;
    SCOPED_TRACE(body + (form == kIndexed ? ", in index form" : ""));
    const Term term = form == kIndexed ? ToIndexForm(program.body) : program.body;
    for (const std::string& text : yes)
      EXPECT_TRUE(Satisfies(term, SketchOf(text, program))) << text;
    for (const std::string& text : no)
      EXPECT_FALSE(Satisfies(term, SketchOf(text, program))) << text;
  }
}

TEST(Satisfies, TheCore) {
  ExpectSatisfies("xs |> map(\\x -> 2.0 * x - 0.1) |> slide(3, 1)", kAsWritten,
                  {"?", "slide(3, ?, ?)", "xs |> map(?) |> slide(3, 1)", "contains(? * 2)",
                   "contains(? - 0.1)", "join(?) | contains(mul)", "(? :: [n-2][?]f32)"},
                  {"map(?, ?)", "slide(2, 1, ?)", "contains(0.1 - ?)", "contains(? * 3)",
                   "contains(mapVec(?, ?))", "contains(a)", "(? :: [n][?]f32)"});
}

TEST(Satisfies, LoopsByKindTripCountAndOrder) {
  ExpectSatisfies(
      "a |> mapPar(split(4) >> mapSeq(reduce(add, 0.0)))", kBoth,
      {"mapPar m: map n/4: reduceSeq 4: ? + ?", "mapPar ?: reduceSeq 4: ?", "map n/4: ?"},
      {"map m: ?", "map n/4: mapPar m: ?", "map n/8: ?", "map 4: ?", "reduceSeqUnroll 4: ?",
       "reduceSeq 4: ? * ?"});
}

TEST(Satisfies, NoLoopInAViewOrAnAccumulatorsStart) {
  ExpectSatisfies("a |> map(split(4)) |> join |> map(reduce(add, 0.0))", kAsWritten,
                  {"map ?: reduceSeq 4: ?"}, {"map m: ?"});
  ExpectSatisfies(
      "fold(m, generate(n |> auxiliary, \\j -> 0.0), \\i s -> generate(n, \\j -> s[j] + a[i][j]))",
      kIndexed, {"reduceSeq m: map n: ? + a"}, {"map n: 0", "{ map n: ?; reduceSeq m: ? }"});
}

TEST(Satisfies, AStoreOfTheRightArrayInTheRightLayoutThatIsRead) {
  const std::string reader = " in t |> map(reduce(add, 0.0))";
  ExpectSatisfies("let t = toMem(transpose(a) |> mapSeq(mapSeq(\\x -> x)))" + reader, kBoth,
                  {"store { map n: map m: a } map n: reduceSeq m: ?"},
                  {"store { map n: map m: b } ?", "store { map m: map n: a } ?",
                   "store local { map n: ? } ?", "store { ? } map m: ?"});
  ExpectSatisfies("let t = toMem(a |> mapSeq(mapSeq(abs)) |> transpose)" + reader, kBoth,
                  {"store { ? } ?"}, {"store { map m: map n: ? } ?"});
  ExpectSatisfies("let t = toMem(map(abs, xs)) in map(exp, xs)", kAsWritten, {}, {"store { ? } ?"});
}

TEST(Satisfies, NamedArraysAndSequences) {
  ExpectSatisfies(
      "let e = toMem(map(exp, xs)) in let s = reduce(add, 0.0, e) in map(\\x -> x / s, e)", kBoth,
      {"store { map n: exp(?) } ?", "{ map n: exp(?); reduceSeq n: ?; map n: ? / ? }",
       "{ map n: ?; map n: ? }"},
      {"inline e: ?", "{ map n: ? / ?; reduceSeq n: ? }", "{ reduceSeq n: ?; reduceSeq n: ? }"});
  ExpectSatisfies("let e = toMem(map(exp, xs)) in let u = map(abs, e) in zip(u, u)", kBoth,
                  {"store { map n: e } ?"}, {"store { map n: u } ?"});
}

TEST(Satisfies, AFoldOnThreadsAfterTheNestsOfItsStart) {
  ExpectSatisfies("fold(m |> as(mapPar), map(map(exp), a), \\i rows -> update(rows, i, xs))",
                  kIndexed, {"{ map m: map n: ?; mapPar m: ? }"}, {"{ map 7: ?; mapPar m: ? }"});
  ExpectSatisfies("mapPar(map(exp), a)", kBoth, {"mapPar m: ?"}, {"{ map n: ?; mapPar m: ? }"});
}

TEST(Extract, TakesTheCheapestTermOfTheSketch) {
  const Program inside = ProgramOf("map(\\x -> x + reduce(add, 0.0, xs), xs)");
  const Program outside = ProgramOf("let s = reduce(add, 0.0, xs) in map(\\x -> x + s, xs)");
  TermGraph graph(inside.body);
  graph.MergeIntoRoot(outside.body, "hoist");
  const auto best = [&](const std::string& sketch, const TermCost& cost) {
    return Extract(graph, SketchOf(sketch, outside), cost);
  };
  EXPECT_TRUE(AlphaEqual(best("?", WorkCost()), outside.body));
  EXPECT_TRUE(AlphaEqual(best("?", SizeCost()), inside.body));
  EXPECT_TRUE(AlphaEqual(best("map n: reduceSeq n: ?", WorkCost()), inside.body));
  EXPECT_EQ(best("mapVec n: ?", WorkCost()), nullptr);
}

TEST(WorkCost, ChargesForLoopsAndCopies) {
  const auto cost = [](const std::string& body) {
    return CostOf(ToIndexForm(ProgramOf(body).body), WorkCost());
  };
  EXPECT_LT(cost("map(abs, xs)"), cost("split(4, xs) |> map(map(abs)) |> join"));
  EXPECT_LT(cost("xs |> map(abs) |> map(exp)"), cost("xs |> map(abs) |> toMem |> map(exp)"));
}

TEST(NearMiss, PointsAtTheFirstPartThatIsNotMet) {
  const Program program = ProgramOf("a |> map(reduce(add, 0.0))");
  const NearMiss miss = FindNearMiss(TermGraph(program.body),
                                     SketchOf("map m: reduceSeq n: mapVec 4: ? + ?", program));
  EXPECT_EQ(PrintSketch(miss.reached), "map m: reduceSeq n: ?");
  EXPECT_EQ(PrintSketch(miss.unmet), "mapVec 4: ? + ?");
}

}  // namespace
}  // namespace sketchsat
