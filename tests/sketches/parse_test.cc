#include "sketchsat/sketches/parse.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "sketchsat/frontend/load.h"

namespace sketchsat {
namespace {

using Texts = std::vector<std::pair<std::string, std::string>>;
using testing::HasSubstr;

absl::StatusOr<Schedule> ParseFiles(const std::vector<std::string>& texts,
                                    const SizeValues& overrides = {}) {
  const absl::StatusOr<Program> program = LoadProgram({"p.rise", R"(
      def stage(ys) = let u = map(abs, ys) in u
      def f[m, n](a: [m][n]f32, g: f32 -> f32) =
        let e = map(stage >> stage, a) in let top = e[0][0] in map(map(\x -> g(x - top)), e))"});
  std::vector<Source> files;
  files.reserve(texts.size());
  for (const std::string& text : texts) files.push_back({"folder/s.sketch", text});
  return ParseSchedule(files, *program, overrides);
}

// The last stage's sketch as it prints, or the error.
std::string Reprinted(const std::string& text) {
  const absl::StatusOr<Schedule> schedule = ParseFiles({text});
  return schedule.ok() ? PrintSketch(schedule->stages.back().sketch)
                       : std::string(schedule.status().message());
}

TEST(SketchParser, ReadsWhatItPrints) {
  for (const std::string text : {
           "mapPar m/4: map (n+4)/8: reduceSeq ?: mapVec 8: ? + ? * ?",
           "mapWorkGroup(1) m: store local { mapLocal(0) n: a } inline e: { map 2: e; map 3: ? }",
           "map m: ? | mapPar m: (? | min(?, -1.5))",
           "map max(4, m)/16: map min(m, n): ?",
           "contains((? :: [?][n](f32, ?)))",
           "slide(3, ?, map(\\x -> g(x), a))[0]",
           "if ? < f32(n) then (?, [1, ?]) else toMem(?)",
       }) {
    EXPECT_EQ(Reprinted(text), text);
  }
}

TEST(SketchParser, ExpandsNamesAndShorthands) {
  for (const auto& [text, meaning] : Texts{
           {"param r = 4 sketch tile(s, body) = map m/s: map s: body  tile(r, ?)",
            "map m/r: map r: ?"},
           {"sketch body = map(?) map m: body", "map m: map(?, ?)"},
           {"sketch without(x) = inline x: ? stage s = without(e)", "inline e: ?"},
           {"containsMap(m / 32, containsReduceSeqUnroll(4, containsAddMul))",
            "map m/32: reduceSeqUnroll 4: contains(? + contains(? * ?))"},
           {"map 256/8: map 100/8: map ceil(n/2): ?", "map 32: map 13: map n/2: ?"},
           {"? |> map(join >> abs) |> map(contains(max))",
            "map(contains(max(?, ?)), map(\\x -> abs(join(x)), ?))"},
       }) {
    EXPECT_EQ(Reprinted(text), meaning);
  }
}

TEST(SketchParser, ReadsStagesAndParamsAcrossFiles) {
  const absl::StatusOr<Schedule> schedule =
      ParseFiles({"param t = 8 in {4, 8}\nstage one using splitJoin(t), fusion within size 200, "
                  "rank 6 cost size = ?",
                  "map n/t: ?"},
                 {{"t", 16}});
  ASSERT_TRUE(schedule.ok()) << schedule.status();
  EXPECT_EQ(schedule->ParamValues(), (SizeValues{{"t", 16}}));
  EXPECT_THAT(schedule->params[0].choices, testing::ElementsAre(4, 8));
  const Stage& first = schedule->stages.at(0);
  EXPECT_THAT(first.rules.at(0).sizes, testing::ElementsAre(Size::Param("t")));
  EXPECT_EQ(std::tie(first.name, first.max_size, first.max_rank, first.cost),
            std::tuple("one", 200, 6, "size"));
  EXPECT_EQ(schedule->stages.at(1).name, "s");
  EXPECT_EQ(schedule->stages.at(1).sketch->divisor, Size::Param("t"));
  EXPECT_THAT(ParseFiles({"param tile = 8 ?"}, {{"tyle", 4}}).status().ToString(),
              HasSubstr("did you mean 'tile'?"));
  EXPECT_THAT(ParseFiles({"param t = 8 ?", "param t = 4 ?"}).status().ToString(),
              HasSubstr("an earlier file"));
}

TEST(SketchParser, PlacesEachError) {
  for (const auto& [text, error] : Texts{
           {"# nothing", "holds no sketch"},
           {"map m:\n  map q: ?", "s.sketch:2:7: error: unknown size 'q'"},
           {"map a: ?", "'a' is a parameter of the entry, and no size"},
           {"mapvec 8: ?", "did you mean 'mapVec'?"},
           {"reduce n: ?", "reduceSeq"},
           {"map m/0: ?", "positive"},
           {"map 8 map 4: ?", "expected ':'"},
           {"map m map n: ?", "colon"},
           {"map m:", "write '?' for any body"},
           {"mapGlobal m: ?", "mapGlobal(0)"},
           {"mapLocal(3) m: ?", "0, 1 or 2"},
           {"store { map m: u } ?", "'u' is ambiguous"},
           {"store { top } ?", "'top' is a scalar"},
           {"param a = 2 map a: ?", "'a' is ambiguous"},
           {"param m = 2 ?", "ambiguous"},
           {"param t = 0 ?", "a positive integer"},
           {"param t = 8 map n/(t-8): ?", "t-8 is no positive number"},
           {"param t = 8 mapVec t-12: ?", "t-12 is no positive number"},
           {"param t = 8 stage s using splitJoin(t-8) = ?", "t-8 is no positive number"},
           {"inline a: ?", "named arrays are e, u"},
           {"containsMap(m)", "takes 2 arguments"},
           {"stage s cost speed = ?", "unknown cost"},
           {"sketch s = map m: s  s", "used within itself"},
           {"sketch d(x) = x + x  d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(d(?))))))))))))))))))))",
            "nodes in a sketch"},
       }) {
    EXPECT_THAT(Reprinted(text), HasSubstr(error)) << text;
  }
}

}  // namespace
}  // namespace sketchsat
