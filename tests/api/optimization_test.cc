// What the command line can do, through the installed headers.
#include "sketchsat/optimization.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sketchsat/extract/serialized.h"
#include "sketchsat/runner.h"

namespace sketchsat {
namespace {

using ::testing::HasSubstr;

constexpr char kTwice[] = R"(def twice[n](x: [n]f32) = x |> map(\v -> 2.0 * v))";
constexpr char kLanes[] = "param t = 4 in {4, 8}\nmap n/t: mapVec t: ?";

Program ProgramOf(const std::string& text) { return Parse({"p.rise", text}).value(); }

Optimization Searched(const std::string& sketch, const Options& options = {},
                      const SearchSettings& settings = {}, const std::string& program = kTwice) {
  const Source sketches[] = {{"s.sketch", sketch}};
  return Optimization::Search(ProgramOf(program), sketches, options, settings).value();
}

Tensor Floats(const std::vector<double>& values) {
  Tensor tensor{Scalar::kF32, {std::ssize(values)}, std::vector<std::byte>(4 * values.size())};
  for (size_t i = 0; i < values.size(); ++i) tensor.SetReal(static_cast<int64_t>(i), values[i]);
  return tensor;
}

TEST(Optimization, SearchesOnceForManyParams) {
  int reports = 0;
  const Optimization found =
      Searched(kLanes, {.progress = [&](const std::string&, const auto&) { ++reports; }});
  const int during_search = reports;
  EXPECT_GT(during_search, 0);
  EXPECT_THAT(found.Emit(Format::kLoops).value(), HasSubstr("mapVec 4"));
  EXPECT_THAT(found.Emit(Format::kLoops, {}, {{"t", 16}}).value(), HasSubstr("mapVec 16"));
  EXPECT_EQ(reports, during_search);
  EXPECT_TRUE(absl::IsInvalidArgument(found.ProgramFor({{"q", 2}}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(found.ProgramFor({{"t", 0}}).status()));
}

TEST(Optimization, DoesNotReuseASearchThatReliedOnAValue) {
  const Optimization found =
      Searched("param t = 4\nmap t: mapVec 8: ?", {}, {}, "def f(x: [32]f32) = map(abs, x)");
  EXPECT_TRUE(found.ProgramFor().ok());
  EXPECT_TRUE(absl::IsNotFound(found.ProgramFor({{"t", 5}}).status()));
}

TEST(Optimization, ReportsWhatItWasAskedToRecord) {
  EXPECT_EQ(Searched(kLanes).report().Derivation(), "");
  const Report report =
      Searched(kLanes, {}, {.derivation = true, .egraph = true, .page = true}).report();
  EXPECT_THAT(report.Derivation(), HasSubstr("\n1. "));
  EXPECT_THAT(report.StatisticsJson(), HasSubstr(R"("stop": "found")"));
  EXPECT_EQ(egraph::ReadSerialized(report.EGraphJson()).value().roots.size(), 1);
  EXPECT_THAT(report.EGraphDot(), HasSubstr("digraph"));
  EXPECT_THAT(report.WithCode("a < b").Html({"p.rise", kTwice}), HasSubstr("a &lt; b"));
}

TEST(Optimization, AFailedSearchStillHasAReport) {
  const Optimization failed = Searched("map n: map n: ?");
  EXPECT_TRUE(absl::IsNotFound(failed.report().status()));
  EXPECT_EQ(failed.report().Stages().size(), 1);
  EXPECT_EQ(failed.Emit().status(), failed.report().status());
  EXPECT_EQ(Runner::Create(failed).status(), failed.report().status());
}

TEST(Optimization, GeneratingCodeCanBeCancelled) {
  egraph::CancellationToken token;
  const Optimization found = Searched(kLanes, {.limits = {.cancellation = &token}});
  const Runner runner = Runner::Create(found, {.sizes = {{"n", 3}}}).value();
  token.Cancel();
  EXPECT_TRUE(absl::IsCancelled(found.Emit().status()));
  EXPECT_TRUE(absl::IsCancelled(runner.Run().status()));
}

TEST(ProveEqual, HasThreeVerdicts) {
  const Program product = ProgramOf("def f(x: i32) = x * 2");
  const Program sum = ProgramOf("def f(x: i32) = x + x");
  const Options doubling{.rules = {{"r", "rule twice: (?x :: i32) * 2 => ?x + ?x"}}};
  const Equivalence equal = ProveEqual(product, sum, doubling, {.derivation = true}).value();
  EXPECT_EQ(equal.verdict, Equivalence::Verdict::kEqual);
  EXPECT_THAT(equal.report.Derivation(), HasSubstr("1. twice"));
  EXPECT_EQ(ProveEqual(product, sum, {.limits = {.nodes = 1}})->verdict,
            Equivalence::Verdict::kNotShown);
  const Equivalence different = ProveEqual(product, ProgramOf("def f(x: i32) = x * 3")).value();
  EXPECT_EQ(different.verdict, Equivalence::Verdict::kDifferent);
  EXPECT_THAT(different.report.status().ToString(), HasSubstr("on this input"));
}

TEST(CheckRules, FindsAWrongRule) {
  const Options options{.rules = {{"r",
                                   "rule right: (?x :: i32) * 2 => ?x + ?x\n"
                                   "rule wrong: (?x :: i32) * 2 => ?x * ?x"}}};
  const std::vector<RuleVerdict> verdicts = CheckRules(options).value();
  ASSERT_EQ(verdicts.size(), 2);
  EXPECT_EQ(verdicts[0].kind, RuleVerdict::Kind::kPassed);
  EXPECT_EQ(verdicts[1].kind, RuleVerdict::Kind::kWrong);
  EXPECT_NE(verdicts[1].counterexample, "");
  EXPECT_THAT(ListRules(options).value(), HasSubstr("rule wrong: "));
}

TEST(Runner, RunsAndChecksTheHostsData) {
  for (const Target target : {Target::kC, Target::kInterpreter}) {
    const Runner runner =
        Runner::Create(Searched(kLanes), {.inputs = {{"x", Floats({1, 2, 3})}}, .target = target})
            .value();
    const Tensors results = runner.Run({{"t", 2}}).value().results;
    EXPECT_EQ(results, Tensors{Floats({2, 4, 6})});
    EXPECT_EQ(runner.Check(results)->compared, 3);
    EXPECT_TRUE(absl::IsFailedPrecondition(runner.Check({Floats({2, 4, 7})}).status()));
  }
}

TEST(Runner, RefusesDataThatDoesNotFit) {
  Tensor cut = Floats({1, 2, 3});
  cut.bytes.pop_back();
  const auto refusal = [](const RunnerOptions& options) {
    return Runner::Create(Searched(kLanes), options).status().ToString();
  };
  EXPECT_THAT(refusal({.inputs = {{"x", cut}}}), HasSubstr("has 11 bytes"));
  EXPECT_THAT(refusal({.sizes = {{"n", 2}}, .inputs = {{"x", Floats({1})}}}),
              HasSubstr("the data holds [1]f32"));
  EXPECT_THAT(refusal({}), HasSubstr("no value for the size n"));
}

}  // namespace
}  // namespace sketchsat
