// Rules and loop moves in one stage, however the program and the rules are spelled.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/prove/prove.h"
#include "tests/search/searching.h"

namespace sketchsat {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kDefs = R"(
  def dot(xs, ys) = zip(xs, ys) |> map(\(x, y) -> x * y) |> reduce(add, 0.0)
  def times(a, b) = a |> map(\row -> transpose(b) |> map(\col -> dot(row, col)))
  def sum(n, f) = generate(n, f) |> reduce(add, 0.0)
  def product[m, k, n](a: [m][k]f32, b: [k][n]f32) =
    generate(m, \i -> generate(n, \j -> sum(k, \p -> a[i][p] * b[p][j])))
)";
constexpr const char* kOnThree = "def f[m, k, r, n](x: [m][k]f32, a: [k][r]f32, b: [r][n]f32) = ";
constexpr const char* kOnTwo = "def f[n](x: [n]f32, y: [n]f32) = ";
constexpr const char* kAssociate =
    "rule assoc: times(?x, times(?a, ?b)) => times(times(?x, ?a), ?b)";
constexpr const char* kThinFirst =
    "store { map m: map r/2: reduceSeq k: mapVec 2: ? } map m/2: map n: reduceSeq r: mapUnroll 2: "
    "?";

RuleBook BookOf(const std::string& rules) {
  const Source file = {"test.rules", absl::StrCat(kDefs, rules)};
  return RuleBook::Load({&file, rules.empty() ? 0U : 1U}).value();
}

absl::StatusOr<Optimized> WithRules(const std::string& program, const std::string& rules,
                                    const std::vector<std::string>& sketches, bool explain = true) {
  const RuleBook book = BookOf(rules);
  SearchOptions options{.rules = &book, .explain = explain};
  options.limits.seconds = 300;  // for a slow machine under the sanitizers
  return OptimizeText(kDefs + program, sketches, options);
}

// The result as text. It has the loops of the last sketch, or these; it and each step of its
// derivation give the source's values; and it is right at every size.
std::string Reached(const std::string& program, const std::string& rules,
                    const std::vector<std::string>& sketches, const std::string& loops = "") {
  SCOPED_TRACE(program + "\n" + rules + "\n" + sketches.back());
  const absl::StatusOr<Optimized> optimized = WithRules(program, rules, sketches);
  EXPECT_TRUE(optimized.ok()) << optimized.status();
  if (!optimized.ok()) return "";
  const auto& [source, result, stages] = *optimized;
  EXPECT_EQ(LoopsOf(result), LoopsIn(loops.empty() ? sketches.back() : loops));
  EXPECT_EQ(result.conditions.size(), source.conditions.size());
  std::vector<SizeValues> sizes(2);
  int64_t next = 5;
  for (const std::string& name : source.sizes) {
    sizes[0][name] = std::exchange(next, next % 7 + 2);
    sizes[1][name] = next % 2;
  }
  EXPECT_EQ(InterpretsAlike(source, result, sizes), absl::OkStatus());
  for (const RewriteStep& step : stages.back().derivation) {
    EXPECT_NE(step.rule, "rewrite");
    Program between = source;
    between.body = step.result;
    EXPECT_EQ(InterpretsAlike(source, between, {sizes[0]}), absl::OkStatus()) << step.rule;
  }
  std::string text = PrintProgram(result);
  EXPECT_EQ(PrintProgram(WithRules(program, rules, sketches, false).value().result), text);
  return text;
}

TEST(Spelling, ARuleOfEitherFormMatchesAProgramOfEitherForm) {
  const std::string with_indices =
      "rule assoc: product(?x, product(?a, ?b)) => product(product(?x, ?a), ?b)";
  for (const std::string& rule : {std::string(kAssociate), with_indices}) {
    for (
        const char* body :
        {"times(x, times(a, b))", "product(x, product(a, b))", "times(x, product(a, b))",
         "let w = times(a, b) in times(x, w)", "let w = product(a, b) in product(x, w)",
         "let w = product(a, b) in let v = transpose(w) in product(x, transpose(v))",
         R"(generate(m, \i -> generate(n, \j -> sum(k, \p -> sum(r, \q -> b[q][j] * a[p][q]) * x[i][p]))))",
         R"(product(x, product(a, b)) |> map(map(\v -> max(v, 0.0))))"}) {
      Reached(kOnThree + std::string(body), rule, {kThinFirst});
    }
  }
}

TEST(Spelling, ARuleMatchesViewsAndComputedOperands) {
  Reached(
      "def f[m, k, r, n](x: [k][m]f32, a: [k+1][r]f32, b: [r][n]f32) = "
      "product(transpose(x), product(drop(1, a), map(map(abs), b)))",
      kAssociate, {kThinFirst});
  Reached(
      "def f[k, r, n](x: [k]f32, a: [k][r]f32, b: [r][n]f32) = transpose(product(a, b)) |> "
      "map(dot(x))",
      kAssociate, {"store { map r: reduceSeq k: ? } map n: reduceSeq r: ?"});
}

TEST(Spelling, WindowsMatchIndicesThatAddUp) {
  const std::string rule = R"(rule box: slide(3, 1, ?xs) |> map(reduce(add, 0.0))
                                     => slide(3, 1, ?xs) |> map(\w -> w[0] + w[1] + w[2]))";
  const std::string start =
      "def f[h, w](x: [h+2][w+2]f32) = generate(h, \\i -> generate(w, \\j -> ";
  const std::string sketch = "map h: map w/4: mapVec 4: ? + ? + ?";
  Reached(start + "sum(3, \\p -> x[i + p][j])))", rule, {sketch});
  Reached(start + "sum(3, \\p -> x[i + 2 - p][j + p] * 2.0)))", rule, {sketch});
}

TEST(Spelling, ReadsOfOneArrayMustAgree) {
  const std::string rule =
      R"(rule square: zip(?xs, ?xs) |> map(\(a, b) -> a * b) |> reduce(add, 0.0)
                                        => ?xs |> map(\a -> abs(a) * abs(a)) |> reduce(add, 0.0))";
  const std::string sketch = "reduceSeq n: abs(?)";
  Reached(kOnTwo + std::string("sum(n, \\i -> x[i] * x[i])"), rule, {sketch});
  EXPECT_FALSE(WithRules(kOnTwo + std::string("sum(n, \\i -> x[i] * y[i])"), rule, {sketch}).ok());
  EXPECT_FALSE(
      WithRules(kOnTwo + std::string("sum(n, \\i -> x[i] * x[n-1-i])"), rule, {sketch}).ok());

  const std::string telescope = R"(rule telescope:
    generate(?n, \i -> (?xs :: [?n+1]f32)[i+1] - ?xs[i]) |> reduce(add, 0.0) => ?xs[?n] - ?xs[0])";
  const std::string start = "def f[m, n](x: [m][n+2]f32) = x |> map(\\r -> sum(n, \\i -> ";
  Reached(start + "r[i+2] - r[i+1]))", telescope, {"mapPar m: ?"});
  Reached(start + "r[i+2] - r[i]))", telescope, {"mapPar m: ?"}, "mapPar m: reduceSeq n: ?");
}

TEST(Spelling, AFunctionOfTheElementsMatchesAnyElement) {
  const std::string rule =
      R"(rule factor: reduce(add, 0.0, map(\v -> ?c * ?g(v), ?xs)) => ?c * reduce(add, 0.0, map(?g, ?xs)))";
  const std::string start =
      "def f[m, n](x: [m][n]f32, s: [m]f32) = generate(m, \\i -> sum(n, \\j -> ";
  EXPECT_THAT(Reached(start + "x[i][j] * s[i]))", rule, {"mapPar m: reduceSeq n: ?"}),
              HasSubstr("] * fold"));
  EXPECT_THAT(Reached(start + "x[i][j] * x[i][n-1-j]))", rule, {"mapPar m: reduceSeq n: ?"}),
              Not(HasSubstr("] * fold")));
}

TEST(Spelling, ARuleSeesThroughLets) {
  const std::string rule = "rule negTwice: -(-?a) => ?a";
  const std::string sketch = "map n/4: mapVec 4: ?";
  for (const char* body :
       {"generate(n, \\i -> let t = -x[i] in -t * y[i])", "let t = map(neg, x) in map(neg, t)"}) {
    const std::string text = Reached(kOnTwo + std::string(body), rule, {sketch});
    EXPECT_THAT(text, Not(HasSubstr("-t"))) << text;
    EXPECT_THAT(text, Not(HasSubstr("-(-"))) << text;
  }
}

TEST(Spelling, ArraysThatARuleLeavesAloneKeepTheirNames) {
  Reached(kOnThree +
              std::string(
                  "let e = map(map(\\v -> v / 2.0), a) in let w = product(e, b) in product(x, w)"),
          kAssociate, {absl::StrCat("store { map k: mapVec r: e } ", kThinFirst)});
  // `w` is still needed, and computed just once.
  Reached(kOnThree + std::string("let w = product(a, b) in (product(x, w), w)"), kAssociate,
          {"store { map k: map n: reduceSeq r: w } store { map m: map r: reduceSeq k: ? } map m: "
           "map n: reduceSeq r: ?"});
}

TEST(Spelling, ProofsAndStagesWithUsingMatchBothFormsToo) {
  const std::string indexed = kOnThree + std::string("let w = product(a, b) in product(x, w)");
  Reached(
      indexed, kAssociate,
      {"stage thin using assoc = map m: map r: reduceSeq k: ?", "mapPar m: map n: reduceSeq r: ?"},
      "mapPar m: { map r: reduceSeq k: ?; map n: reduceSeq r: ? }");
  const auto load = [](const std::string& text) {
    return LoadProgram({"p.rise", kDefs + text}).value();
  };
  egraph::Budget budget;
  const Program other = load(kOnThree + std::string("let t = product(x, a) in product(t, b)"));
  EXPECT_EQ(Prove(load(indexed), other, BookOf(kAssociate), budget).value().verdict,
            Proof::Verdict::kEqual);
}

TEST(Rules, ApplyAtSeveralPlaces) {
  EXPECT_THAT(Reached(kOnTwo + std::string("generate(n, \\i -> x[i] * 2.0 - 2.0 * y[i])"),
                      "rule twice: ?a * 2.0 => ?a + ?a", {"map n/4: mapVec 4: (? + ?) - (? + ?)"}),
              Not(HasSubstr("2.0")));
  Reached(
      "def f[m, k, r, n, s](x: [m][k]f32, a: [k][r]f32, b: [r][n]f32, c: [n][s]f32) = "
      "product(x, product(a, product(b, c)))",
      kAssociate,
      {"store { map m: map r: reduceSeq k: ? } store { map m: map n: reduceSeq r: ? } map m: map "
       "s: reduceSeq n: ?"});
  Reached(kOnThree +
              std::string("(product(x, product(a, b)), product(map(map(abs), x), product(a, b)))"),
          kAssociate,
          {"store { map m: map r: reduceSeq k: ? } store { map m: map r: reduceSeq k: ? } "
           "{ map m: map n: reduceSeq r: ?; map m: map n: reduceSeq r: ? }"});
}

TEST(Rules, LeaveTheSourceToASketchThatWantsIt) {
  Reached(kOnThree + std::string("let w = product(a, b) in product(x, w)"), kAssociate,
          {"store { map k: map n: reduceSeq r: w } map m: map n: reduceSeq k: ?"});
}

TEST(Rules, MatchFullAndPartialTiles) {
  const std::string with_limit =
      R"(rule lanes: generate(4 |> upTo(?l) |> as(mapVec), \i -> abs((?f(i) :: f32)))
                                             => generate(4 |> upTo(?l) |> as(mapVec), \i -> max(?f(i), -?f(i))))";
  const std::string with_map =
      R"(rule lanes: mapVec(abs, (?xs :: [4]f32)) => mapVec(\v -> max(v, -v), ?xs))";
  for (const std::string& rule : {with_limit, with_map}) {
    EXPECT_THAT(
        Reached(kOnTwo + std::string("map(abs, x)"), rule, {"map n/4: mapVec 4: max(?, ?)"}),
        Not(HasSubstr("abs")));
    Reached("def f[n](x: [4*n]f32) = map(abs, x)", rule, {"map n: mapVec 4: max(?, ?)"});
    Reached(kOnTwo + std::string("map(abs, x)"), rule, {"map n/6: map 6/4: mapVec 4: max(?, ?)"});
    EXPECT_FALSE(
        WithRules(kOnTwo + std::string("map(abs, x)"), rule, {"map n/8: mapVec 8: max(?, ?)"})
            .ok());
    Reached(kOnTwo + std::string("map(abs, x)"), rule,
            {"map n/4: mapVec 4: abs(?)", "stage s using lanes = map n/4: mapVec 4: max(?, ?)"});
  }
  // A rule about a whole sum holds for the part of one that a tile adds.
  Reached(kOnTwo + std::string("reduce(add, 1.0, map(neg, x))"),
          "rule subtract: reduce(add, ?z, map(neg, ?xs)) => ?z - reduce(add, 0.0, ?xs)",
          {"reduceSeq n/4: ? - (reduceSeq 4: ?)"}, "reduceSeq n/4: reduceSeq 4: ?");
}

TEST(Rules, SeparateAFilterIntoALineBuffer) {
  const std::string sketch =
      "map h: store { map w+2: reduceSeqUnroll 3: ? } map w: reduceSeqUnroll 3: ?";
  const std::string rules = Example("algebra/separate.rules");
  const Source file = {"separate.rules", rules};
  const RuleBook book = RuleBook::Load({&file, 1}).value();
  const std::string indexed = R"(def f[h, w](x: [h+2][w+2]f32) =
    let taps = [[1.0, 2.0, 1.0], [2.0, 4.0, 2.0], [1.0, 2.0, 1.0]] in generate(h, \i -> generate(w, \j ->
      generate(9, \p -> join(taps)[p] * join(take(3, drop(0, slide(3, 1, x)[i])) |> map(\r -> slide(3, 1, r)[j]))[p]) |> reduce(add, 0.0))))";
  for (const std::string& program : {Example("algebra/binomial.rise"), indexed}) {
    const absl::StatusOr<Optimized> optimized = OptimizeText(program, {sketch}, {.rules = &book});
    ASSERT_TRUE(optimized.ok()) << optimized.status();
    EXPECT_EQ(LoopsOf(optimized->result), LoopsIn(sketch));
    EXPECT_EQ(InterpretsAlike(optimized->source, optimized->result,
                              {{{"h", 3}, {"w", 5}}, {{"h", 1}, {"w", 0}}}),
              absl::OkStatus());
  }
}

TEST(Library, SimplifiesALeafOnlyIfTheSketchNeedsIt) {
  const std::string program = kOnTwo + std::string("generate(n, \\i -> abs(x[i] * 1.0))");
  EXPECT_THAT(Reached(program, "", {"map n/4: mapVec 4: abs(x)"}), Not(HasSubstr("1.0")));
  EXPECT_THAT(Reached(program, "", {"map n/4: mapVec 4: abs(?)"}), HasSubstr("1.0"));
}

TEST(Library, MakesTheArrayThatAStoreDescribes) {
  Reached(kOnTwo + std::string("generate(n, \\i -> abs(x[i]) * y[i])"), "",
          {"store { map n: abs(?) } map n: ? * ?"});
  Reached("def f[n](x: [n+2]f32) = slide(3, 1, x) |> map(map(abs) >> reduce(add, 0.0))", "",
          {"map n/4: store { map 6: abs(?) } map 4: reduceSeq 3: ?"});
}

TEST(LoopRulesByName, SaturateWithNoPlan) {
  const std::string matmul = "def f[m, n, k](a: [m][k]f32, b: [k][n]f32) = times(a, b)";
  const std::string tiles = "map m/4: map n/4: map 4: map 4: reduceSeq k: ?";
  Reached(matmul, "", {"stage s using splitLoop(4), swapMaps = " + tiles}, tiles);
  const std::string lanes = "map m: map n/2: reduceSeq k: mapVec 2: ?";
  Reached(matmul, "", {"stage s using splitLoop, liftFold, lowerLoop = " + lanes}, lanes);
  EXPECT_THAT(WithRules(matmul, "", {"stage s using splitLoop(4) = " + tiles}).status().message(),
              HasSubstr("`using splitLoop` leads to no such program"));
  for (const char* bad :
       {"splitLoop(0)", "splitLoop(2, 4)", "splitLoop(n)", "swapMaps(2)", "stageArray"}) {
    const absl::Status status =
        WithRules(matmul, "", {absl::StrCat("stage s using ", bad, " = ", tiles)}).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << bad;
    EXPECT_THAT(status.message(), HasSubstr("s0.sketch:1:"));
  }
}

TEST(Report, ShowsTheOneEGraphAndNamesTheLoopsOfEachMove) {
  const std::string program = kOnThree + std::string("let w = product(a, b) in product(x, w)");
  const RuleBook book = BookOf(kAssociate);
  const StageReport stage = OptimizeText(kDefs + program, {kThinFirst},
                                         {.rules = &book, .explain = true, .dump_nodes = SIZE_MAX})
                                .value()
                                .stages[0];
  std::vector<std::string> rules;
  for (const RewriteStep& step : stage.derivation) rules.push_back(step.rule);
  EXPECT_THAT(rules, testing::IsSupersetOf(
                         {"toIndexForm", "assoc", "splitLoop(i, 2)", "swapMaps(i_inner, j)"}));
  // The source, what the rule made of it and the tiled nest are all there, and share classes.
  EXPECT_GT(stage.enodes, stage.eclasses + 4);
  for (const char* label : {"reduce", "let w", "fold", "mapUnroll"})
    EXPECT_THAT(stage.egraph_json, HasSubstr(label));
  EXPECT_EQ(stage.runs.iterations.back().nodes, stage.enodes);
}

TEST(Report, SaysWhenRulesLeadToTooManyPrograms) {
  const absl::StatusOr<Optimized> optimized =
      WithRules(kOnTwo + std::string("reduce(add, 0.0, x)"),
                "rule again: reduce(add, 0.0, ?xs) => reduce(add, 0.0, map(\\v -> -(-v), ?xs))",
                {"reduceSeq n/4: mapVec 4: ?"}, false);
  ASSERT_TRUE(optimized.ok()) << optimized.status();
  EXPECT_THAT(optimized->stages[0].notes, Contains(HasSubstr("the rules")));
}

}  // namespace
}  // namespace sketchsat
