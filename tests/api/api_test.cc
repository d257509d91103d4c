#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/sketchsat.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

using ::testing::HasSubstr;
using namespace build;

constexpr char kMatvec[] = R"(
  def matvec[m, n](a: [m][n]f32, x: [n]f32) =
    generate(m, \i -> reduce(add, 0.0, generate(n, \j -> a[i][j] * x[j]))))";
constexpr char kTiled[] = "param t = 4\nmap m/t: reduceSeq n: mapVec t: ? + ? * ?";

Program Parsed(const std::string& text) { return Parse({"test.rise", text}).value(); }

Result Optimized(const Program& program, const std::string& sketch, const Options& options = {}) {
  const Source sketches[] = {{"test.sketch", sketch}};
  return Optimize(program, sketches, options);
}

std::string Message(const absl::StatusOr<Program>& program) {
  EXPECT_TRUE(absl::IsInvalidArgument(program.status()));
  return std::string(program.status().message());
}

TEST(Builder, MakesWhatTheParserMakes) {
  const Expr m = Name("m"), n = Name("n"), f32 = Name("f32"), generate = Name("generate");
  const Expr products =
      generate(n, Lambda("j", Name("a")[Name("i")][Name("j")] * Name("x")[Name("j")]));
  const absl::StatusOr<Program> built =
      Define("matvec", {"m", "n"}, {{"a", ArrayOf(m, ArrayOf(n, f32))}, {"x", ArrayOf(n, f32)}},
             generate(m)(Lambda("i", Name("reduce")(Name("add"), 0.0, products))));
  ASSERT_TRUE(built.ok()) << built.status();
  EXPECT_TRUE(AlphaEqual(built->body, Parsed(kMatvec).body));
}

TEST(Builder, TakesEveryU64) {
  const absl::StatusOr<Program> built =
      Define("f", {}, {{"x", Name("u64")}}, Name("bf16")(Name("bitXor")(Name("x"), UINT64_MAX)));
  ASSERT_TRUE(built.ok()) << built.status();
  EXPECT_TRUE(AlphaEqual(built->body,
                         Parsed("def f(x: u64) = bf16(bitXor(x, 18446744073709551615))").body));
}

TEST(Builder, HasEveryForm) {
  const Expr x = Name("x");
  const Expr body = Let("y", Array({x, -0.1, 1e30, INFINITY}),
                        Pair(If(Operator("<", {x, 2}), Name("y")[1], Operator("-", {x})), -7));
  const absl::StatusOr<Program> built = Define("f", {}, {{"x", Name("f64")}}, body);
  ASSERT_TRUE(built.ok()) << built.status();
  EXPECT_TRUE(AlphaEqual(
      built->body,
      Parsed("def f(x: f64) = let y = [x, -0.1, 1e30, inf] in (if x < 2 then y[1] else -x, -7)")
          .body));
}

TEST(Builder, ReportsMistakes) {
  const auto define = [](const Expr& body) { return Define("f", {}, {{"x", Name("f32")}}, body); };
  EXPECT_THAT(Message(define(Name("y"))), HasSubstr("y"));
  EXPECT_THAT(Message(define(Name("x") + Name("true"))), HasSubstr("bool"));
  EXPECT_THAT(Message(define(Let("a; b", 1, 2))), HasSubstr("cannot be a name"));
  EXPECT_THAT(Message(define(Operator("**", {1, 2}))), HasSubstr("no operator"));
  EXPECT_THAT(Message(define(Array({}))), HasSubstr("needs an element"));
  EXPECT_THAT(Message(define(NAN)), HasSubstr("NaN"));
  EXPECT_THAT(Message(Define("let", {}, {}, 1)), HasSubstr("cannot be a name"));
  EXPECT_FALSE(define(ArrayOf(3, Name("f32"))).ok());
  EXPECT_FALSE(Define("f", {}, {{"x", Lambda("y", 1)}}, 1).ok());

  Expr deep = Name("x"), wide = deep;
  for (int i = 0; i < 100'000; ++i) deep = deep + 1, wide = wide + wide;
  EXPECT_THAT(Message(define(deep)), HasSubstr("levels"));
  EXPECT_THAT(Message(define(wide)), HasSubstr("nodes"));
}

TEST(Optimize, GivesCodeStatisticsAndProgress) {
  const Program source = Parsed(kMatvec);
  int reports = 0;
  const Result result = Optimized(
      source, kTiled,
      {.params = {{"t", 8}}, .progress = [&](const std::string&, const auto&) { ++reports; }});
  ASSERT_TRUE(result.program.ok()) << result.program.status();
  EXPECT_THAT(Emit(*result.program, Format::kLoops).value(), HasSubstr("mapVec 8"));
  EXPECT_THAT(Emit(*result.program, Format::kC, {.name = "mine"}).value(), HasSubstr("int mine("));
  EXPECT_EQ(AgreesWithInterpreter(source, *result.program, {{{"m", 19}, {"n", 5}}}),
            absl::OkStatus());
  ASSERT_EQ(result.stages.size(), 1);
  EXPECT_GT(result.stages[0].rule_applications, 0);
  EXPECT_GT(reports, 0);
}

TEST(Optimize, ErrorsAreValues) {
  const Program source = Parsed(kMatvec);
  EXPECT_THAT(Message(Parse({"bad.rise", "def f() = +"})), HasSubstr("bad.rise:1:"));
  EXPECT_THAT(Message(Optimized(source, "map q: ?").program), HasSubstr("test.sketch:1:5"));
  EXPECT_THAT(Message(Optimized(source, "?", {.rules = {{"r", "rule r: ?x + ?y => ?z"}}}).program),
              HasSubstr("?z"));
  EXPECT_THAT(Message(Optimized(Program(), "?").program), HasSubstr("empty"));
  EXPECT_FALSE(Emit(Program()).ok());
  EXPECT_TRUE(absl::IsNotFound(Optimized(source, "map m: map m: ?").program.status()));
}

TEST(Optimize, ObeysLimitsAndCancellation) {
  const Program source = Parsed(kMatvec);
  EXPECT_EQ(Optimized(source, kTiled, {.limits = {.nodes = 3}}).stages.at(0).stop,
            egraph::StopReason::kNodeLimit);
  egraph::CancellationToken token;
  token.Cancel();
  const Result result = Optimized(source, kTiled, {.limits = {.cancellation = &token}});
  EXPECT_TRUE(absl::IsCancelled(result.program.status()));
}

TEST(Optimize, AsksTheHostsPredicates) {
  const Program source = Parsed("def f(x: f32) = x * 2.0");
  for (const bool allowed : {false, true}) {
    const auto predicate = [&](std::span<const Term> arguments) {
      return allowed && arguments[0]->name == "x";
    };
    const Options options{.rules = {{"r", "rule twice: ?x * 2.0 => ?x + ?x if cheap(?x)"}},
                          .predicates = {{"cheap", predicate}}};
    EXPECT_EQ(Optimized(source, "stage s using twice = ? + ?", options).program.ok(), allowed);
  }
}

TEST(Optimize, ExtractsByTheHostsCost) {
  const Program source = Parsed("def f(x: f32) = (x * 2.0) - 1.0");
  for (const Op dear : {Op::kMul, Op::kAdd}) {
    const auto cost = [&](const Head& node, std::span<const double> arguments) {
      return std::accumulate(arguments.begin(), arguments.end(), node.op == dear ? 100.0 : 1.0);
    };
    const Options options{.rules = {{"r",
                                     "rule twice: ?x * 2.0 => ?x + ?x\n"
                                     "rule negate: ?x - 1.0 => -(1.0 - ?x)"}},
                          .cost = cost};
    const Result result = Optimized(source, "stage s using twice, negate = -?", options);
    ASSERT_TRUE(result.program.ok()) << result.program.status();
    EXPECT_FALSE(Any(result.program->body, [&](const Node& node) { return node.op == dear; }));
  }
}

TEST(Optimize, RunsOnSeveralThreadsAtOnce) {
  const Program source = Parsed(kMatvec);
  const auto code = [&](int tile) {
    return Emit(Optimized(source, kTiled, {.params = {{"t", tile}}}).program.value()).value();
  };
  const std::string expected[] = {code(4), code(8)};
  const auto repeat = [&](int which) {
    for (int i = 0; i < 20; ++i) EXPECT_EQ(code(4 << which), expected[which]);
  };
  const std::jthread other(repeat, 0);
  repeat(1);
}

}  // namespace
}  // namespace sketchsat
