// Draws sequences of steps. Each is refused, or gives a program that passes the verifier and has
// the values of the source.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/search/strategies/freeze.h"
#include "sketchsat/sketches/parse.h"
#include "tests/random/random_step.h"
#include "tests/search/searching.h"
#include "tests/support/agrees.h"
#include "tests/support/dice.h"

namespace sketchsat::strategies {
namespace {

constexpr char kHeading[] = R"(
  def sum(n, f) = generate(n, f) |> reduce(add, 0)
  def set(a, i, j, x) = update(a, i, update(a[i], j, x))
  def f[t, m, n](x: [m][n]i32, y: [n]i32) = )";

const std::vector<std::string>& Bodies() {
  static const std::vector<std::string> bodies = {
      R"(generate(m, \i -> generate(m, \j -> 3 * sum(n, \p -> x[i][p] * x[j][p]))))",
      R"(let e = map(\v -> v / 3, y) in
         (generate(n, \i -> e[i] * e[max(i - 1, 0)]), sum(n, \j -> e[j] - y[j])))",
      R"(sum(m, \i -> sum(n, \j -> x[i][j] * y[j])))",
      R"(x |> map(\r -> let e = map(\v -> v / 3, r) in
           generate(n, \j -> e[j] * y[mod(j + 1, n)] + reduce(max, 0, e))))",
      R"(let e = map(map(\v -> v / 3), x) in
         generate(m, \i -> generate(n, \j -> e[max(i - 1, 0)][j] - e[min(i + 1, m - 1)][j])))",
      R"((generate(n, \j -> sum(m, \i -> x[i][j] * i32(i))),
          generate(m, \i -> sum(n, \j -> x[i][j] * y[j]))))",
      R"(fold(t, x, \k s -> generate(m, \i -> generate(n, \j ->
           s[max(i - 1, 0)][j] - s[min(i + 1, m - 1)][max(j - 1, 0)] + i32(k)))))",
      R"(fold(t, x, \k a -> fold(m, a, \i a -> fold(n, a, \j a ->
           if i < 1 || j < 1 || j >= n - 1 then a
           else set(a, i, j, a[i - 1][j + 1] - a[i][j - 1] + y[j])))))",
      R"(x |> map(map(\v -> v + 1) >> map(\v -> v * v)) |> transpose |> map(scan(add, 0)))",
      R"(generate(m, \i -> fold(m |> upTo(i + 1) |> associative, 0, \p a ->
           a + sum(n, \j -> x[p][j]))))"};
  return bodies;
}

TEST(RandomStrategies, KeepTheMeaningOrFail) {
  const std::vector<SizeValues> sizes = {{{"t", 3}, {"m", 5}, {"n", 7}},
                                         {{"t", 1}, {"m", 0}, {"n", 1}},
                                         {{"t", 2}, {"m", 2}, {"n", 0}}};
  const int first = Setting("SKETCHSAT_FIRST", 0);
  const int count = Setting("SKETCHSAT_STRATEGIES", 150);
  std::set<std::string> made;
  int refused = 0;
  for (int seed = first; seed < first + count; ++seed) {
    Dice dice(seed);
    const std::string program = kHeading + Bodies()[seed % Bodies().size()];
    std::string stage = "stage s by id";
    Optimized last = OptimizeText(program, {stage}).value();
    StepNames names = NamesAfter(last.source, stage);
    const auto below = [&](size_t choices) { return dice.Below(choices); };
    for (int taken = 0, tries = 0; taken < 5 && tries < 30 && !names.loops.empty(); ++tries) {
      const std::string longer = absl::StrCat(stage, " ; ", RandomStep(names, below));
      SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << longer);
      const absl::StatusOr<Optimized> next = OptimizeText(program, {longer});
      const bool names_twice = next.status().message().find("twice") != absl::string_view::npos;
      if (absl::IsNotFound(next.status()) || names_twice) {
        ++refused;
        continue;
      }
      ASSERT_EQ(next.status(), absl::OkStatus());
      ASSERT_EQ(Verify(next->result.body), absl::OkStatus());
      ASSERT_EQ(next->result.conditions.size(), next->source.conditions.size());
      ASSERT_EQ(InterpretsAlike(next->source, next->result, sizes), absl::OkStatus());
      for (const egraph::RuleReport& rule : next->stages[0].runs.rules) made.insert(rule.name);
      ++taken;
      last = *next;
      stage = longer;
      names = NamesAfter(last.source, stage);
    }

    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << stage);
    const Source file = {"s.sketch", stage};
    EXPECT_EQ(Freeze(last.source, ParseSchedule({&file, 1}, last.source).value(), {}).status(),
              absl::OkStatus());
    // The back end may refuse what lanes or threads are asked for, but not get it wrong.
    const absl::StatusOr<KernelCode> code = CCode(last.result);
    EXPECT_TRUE(code.ok() || absl::IsInvalidArgument(code.status())) << code.status();
    if (code.ok() && seed - first < Setting("SKETCHSAT_COMPILED", 10)) {
      EXPECT_EQ(AgreesWithInterpreter(last.source, *code, sizes, {.flags = {"-O1"}}),
                absl::OkStatus());
    }
  }
  EXPECT_THAT(made, testing::IsSupersetOf({"splitLoop", "lowerLoop", "swapMaps", "liftFold",
                                           "partialResults", "stageArray", "inlineArray",
                                           "collapseLoops", "fuseLoops", "divideLoop", "shiftLoop",
                                           "peelLoop", "skewLoop", "addCommutes"}));
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace sketchsat::strategies
