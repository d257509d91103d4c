// What programs mean, what they need of their sizes, and that they print and read back.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/frontend/typed_rule.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/term_ops.h"
#include "tests/lang/loading.h"

namespace sketchsat {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;
using testing::HasSubstr;

std::string ValueText(const Program& program) {
  const absl::StatusOr<Tensors> value = Interpret(program.body, {});
  if (!value.ok()) return std::string(value.status().message());
  return absl::StrJoin(*value, " ",
                       [](std::string* out, const Tensor& tensor) { *out += tensor.ToString(); });
}

// Each case is an expression and its value, which its printed form must have too.
void ExpectValues(const Cases& cases) {
  const std::string defs =
      "def xs = [1, 2, 3, 4]\ndef grid = [[1, 2, 3], [4, 5, 6]]\ndef sum = reduce(add, 0)\n";
  for (const auto& [expression, value] : cases) {
    const Program program = Load(defs + "def main = " + expression);
    EXPECT_EQ(ValueText(program), value) << expression;
    const Program again = Load(PrintProgram(program));
    EXPECT_EQ(ValueText(again), value) << PrintProgram(program);
    EXPECT_EQ(again.body->type, program.body->type) << PrintProgram(program);
  }
}

TEST(Meaning, OperatorsBindAndGroupAsDocumented) {
  ExpectValues({
      {"1 + 2 * 3 - 4 - 5", "-2"},
      {"100 / 10 / 5 % 3", "2"},
      {"1 - (2 - 3)", "2"},
      {"- -3 * -(2 + 1)", "-9"},
      {"true || false && false", "true"},
      {"!(1 < 2) == false", "true"},
      {"2 + 3 |> mul(4)", "20"},
      {"3 |> add(1) >> mul(2) >> sub(0)", "-8"},
      {"1 + if false then 1 else 2 * 5", "11"},
      {"2 |> \\x -> x + 1", "3"},
      {"let (a, (b, c)) = (1, (2, 3)) in a * 100 + b * 10 + c", "123"},
      {"let x = 1 in let x = x + 1 in let f = \\y -> x + y in let x = 50 in f(x)", "52"},
  });
}

TEST(Meaning, IntegersWrapAndTruncate) {
  ExpectValues({
      {"(-7 / 2, -7 % 2)", "-3 -1"},
      {"(7 / 0, 7 % 0)", "0 0"},
      {"2147483647 + 1", "-2147483648"},
      {"(-2147483648 / -1, abs(-2147483648))", "-2147483648 -2147483648"},
      {"i64(-9223372036854775808) / -1", "-9223372036854775808"},
      {"(u8(200) + 100, u8(1) - 2)", "44 255"},
      {"(u32(4000000000) / 2, u16(65535) * u16(65535))", "2000000000 1"},
      {"(i8(xs[0] * 200), u8(300))", "-56 44"},
  });
}

TEST(Meaning, BitsShiftModuloTheWidth) {
  ExpectValues({
      {"(shiftLeft(1, 33), shiftLeft(1, -1))", "2 -2147483648"},
      {"(shiftRight(-8, 1), shiftRight(u8(200), 11))", "-4 25"},
      {"(bitAnd(12, 10), (bitOr(12, 10), bitXor(12, 10)))", "8 14 6"},
      {"(bitNot(u8(1)), bitNot(0))", "254 -1"},
      {"reduce(bitXor, 0, xs)", "4"},
  });
}

TEST(Meaning, U64HasNoSign) {
  ExpectValues({
      {"u64(18446744073709551615)", "18446744073709551615"},
      {"(u64(-1) / 2, u64(-1) % 18446744073709551614)", "9223372036854775807 1"},
      {"(u64(1) < 9223372036854775808, max(u64(1), 9223372036854775808))",
       "true 9223372036854775808"},
      {"(u64(f64(1e19)), f64(u64(10000000000000000000)))", "10000000000000000000 1e+19"},
  });
}

TEST(Meaning, HalvesAreWrittenWithTheFewestDigits) {
  ExpectValues({
      {"[f16(0.1), 2049, -inf, 6e-8]", "[0.1, 2048.0, -inf, 6e-08]"},
      {"(bf16(3.14159), f32(bf16(3.14159)))", "3.14 3.140625"},
      {"xs |> map(f16) |> padCst(1, 0, 0.5)", "[0.5, 1.0, 2.0, 3.0, 4.0]"},
      {"(f16(65520.0), f16(0.0) == -0.0)", "inf true"},
  });
}

TEST(Meaning, ReverseTurnsTheOutermostDimension) {
  ExpectValues({{"reverse(grid)", "[[4, 5, 6], [1, 2, 3]]"}, {"xs |> take(0) |> reverse", "[]"}});
}

TEST(Meaning, ADefOfANewerNameServesTheDefsAboveIt) {
  EXPECT_EQ(ValueText(Load("def g = round(2.5)\ndef round(x) = floor(x + 0.5)\ndef f = g")), "3.0");
  EXPECT_EQ(ValueText(Load("def round(x) = i32(round(x))\ndef f = round(2.5)")), "2");
}

// What follows the last `lead` in the error for this expression.
std::string Advice(const std::string& expression, const std::string& lead) {
  const std::string error(
      LoadProgram({"test.rise", "def f(x: i32) = " + expression}).status().message());
  return error.substr(error.rfind(lead) + lead.size());
}

TEST(Meaning, TheAdviceForAShiftShifts) {
  const std::string advice = Advice("x >> 3", "write ");
  EXPECT_EQ(Advice("x >> x", "write "), advice);
  for (const int32_t x : {INT32_MIN, INT32_MIN + 1, -9, -8, -1, 0, 7, 8, INT32_MAX}) {
    ExpectValues({{"let x = " + std::to_string(x) + " in " + advice, std::to_string(x >> 3)}});
  }
}

TEST(Meaning, ConcatJoinsAnyLengths) {
  EXPECT_THAT(Load("def f[n, m](xs: [n]i32, ys: [m]i32) = concat(xs, ys)").conditions,
              testing::IsEmpty());
  ExpectValues({
      {"concat([1, 2], [3, 4, 5])", "[1, 2, 3, 4, 5]"},
      {"concat(take(0, [1]), [3])", "[3]"},
      {"join(along(1, concat)([[1], [4]], [[2, 3], [5, 6]]))", "[1, 2, 3, 4, 5, 6]"},
  });
}

TEST(Meaning, ConversionsSaturateAndLiteralsTakeTheirContext) {
  ExpectValues({
      {"[i32(2.9), i32(-2.9), i32(1e20), i32(-inf), i32(0.0 / 0.0)]",
       "[2, -2, 2147483647, -2147483648, 0]"},
      {"(u8(-3.0), i64(f64(1e300)))", "0 9223372036854775807"},
      {"(bool(0.5), f32(true))", "true 1.0"},
      {"(1 / 2, 1 / 2.0)", "0 0.5"},
      {"(f64(0.1), f64((0.1 :: f32)))", "0.1 0.10000000149011612"},
      {"f64(neg(0.1))", "-0.10000000149011612"},
      {"[1, .5, 2., 1e2, 25E-1, -0.0]", "[1.0, 0.5, 2.0, 100.0, 2.5, -0.0]"},
      {"16777216.0 + 1", "16777216.0"},
      {"f64(16777216) + 1", "16777217.0"},
      {"[floor(-1.5), sqrt(9), pow(2, 10), exp(0), log(1), sin(0), cos(0), tanh(inf)]",
       "[-2.0, 3.0, 1024.0, 1.0, 0.0, 0.0, 1.0, 1.0]"},
  });
}

TEST(Meaning, ViewsRearrange) {
  ExpectValues({
      {"transpose(grid)", "[[1, 4], [2, 5], [3, 6]]"},
      {"join(grid) |> split(2)", "[[1, 2], [3, 4], [5, 6]]"},
      {"slide(2, 1, xs)", "[[1, 2], [2, 3], [3, 4]]"},
      {"slide(1, 3, xs)", "[[1], [4]]"},
      {"slide(5, 1, xs)", "[]"},
      {"xs |> drop(1) |> take(2)", "[2, 3]"},
      {"padClamp(2, 1, xs)", "[1, 1, 1, 2, 3, 4, 4]"},
      {"padCst(0, 1, [0, 0, 9], grid)", "[[1, 2, 3], [4, 5, 6], [0, 0, 9]]"},
      {"zip(grid[1], grid[0]) |> unzip |> fst", "[4, 5, 6]"},
      {"grid |> map(take(0)) |> transpose", "[]"},
  });
}

TEST(Meaning, ReductionsFoldFromTheLeftAndUseTheStartOnce) {
  ExpectValues({
      {"reduceSeq(\\acc x -> acc * 10 + x, 9, xs)", "91234"},
      {"reduce(add, 100, xs)", "110"},
      {"zip(xs, xs) |> reduce(\\acc (x, y) -> acc + x * y, 0)", "30"},
      {"reduce(add, 7, take(0, xs))", "7"},
      {"reduceSeqUnroll(\\(p, q) x -> (q + x, p), (0, 0), xs)", "6 4"},
      {"reduceSeq(\\acc _ -> generate(2, \\i -> acc[1 - i] + acc[0]), [1, 0], xs)", "[11, 10]"},
      {"generate(200000, \\i -> i) |> reduceSeq(\\acc i -> map(add(i), acc), [0])",
       "[19999900000]"},
  });
}

TEST(Meaning, IndicesAreIntegerArithmetic) {
  ExpectValues({
      {"let k = u8(200) + 58 in (k, xs[k])", "2 3"},
      {"generate(4, \\i -> xs[3 - i])", "[4, 3, 2, 1]"},
      {"generate(6, \\i -> xs[i / 2] * 10 + xs[i % 3])", "[11, 12, 23, 21, 32, 33]"},
      {"generate(4, \\i -> xs[(i - 2) / 2 + 1])", "[1, 2, 2, 2]"},
      {"generate(4, \\i -> xs[floor((i - 2) / 2) + 1])", "[1, 1, 2, 2]"},
      {"generate(4, \\i -> xs[mod(i - 1, 4)])", "[4, 1, 2, 3]"},
      {"generate(4, \\i -> let j = i + 1 in if j < 4 then xs[j] else 0)", "[2, 3, 4, 0]"},
      {"generate(3, \\i -> i > 0 && xs[i - 1] > 1)", "[false, false, true]"},
      {"generate(4, \\i -> xs[abs(i - 1)])", "[2, 1, 2, 3]"},
      {"generate(4, \\i -> let j = if i == 0 then 3 else i - 1 in xs[j])", "[4, 1, 2, 3]"},
      {"generate(3, \\i -> i * i)", "[0, 1, 4]"},
  });
}

TEST(Meaning, FunctionsAreExpandedWhereTheyAreUsed) {
  ExpectValues({
      {"let id = \\x -> x in (id(1), id(xs))", "1 [1, 2, 3, 4]"},
      {"let f = (add(1), mul(2)) in snd(f)(fst(f)(3))", "8"},
      {"xs |> map(if sum(xs) > 5 then mul(2) else add(1))", "[2, 4, 6, 8]"},
      {"(\\n -> take(n, xs) |> map(\\x -> f32(x) / f32(n)))(2)", "[0.5, 1.0]"},
      {"let map = \\x -> x + 1 in map(1)", "2"},
      {"later(xs)\ndef later[n](ys: [2 * n]i32): [n]i32 = take(n, ys)\ndef last = main", "[1, 2]"},
      {"map(\\i -> i32(i), iota)\ndef iota[n] = generate(n, \\i -> i)\ndef last = zip(main, xs)",
       "[0, 1, 2, 3] [1, 2, 3, 4]"},
  });
}

TEST(Meaning, LoopsOverIndicesTileAndPermute) {
  ExpectValues({
      {"generate(7 |> by(3), \\i -> i)", "[0, 1, 2]"},
      {"generate(4 |> upTo(2), \\i -> xs[i + 2])", "[3, 4, 0, 0]"},
      {"generate(2 |> along(1), \\i -> grid[i])", "[[1, 4], [2, 5], [3, 6]]"},
      {"tiles(4 |> by(3), \\t -> generate(3 |> upTo(4 - 3 * t), \\i -> xs[3 * t + i]))",
       "[1, 2, 3, 4]"},
      {"tiles(3 |> by(1) |> along(1), \\j -> map(\\row -> [row[2 - j]], grid))",
       "[[3, 2, 1], [6, 5, 4]]"},
      {"fold(4 |> by(2) |> associative, 0, \\i acc -> acc * 10 + xs[2 * i])", "13"},
      {"along(1, zip)(grid, grid) |> along(1, unzip) |> map(snd)", "[[1, 2, 3], [4, 5, 6]]"},
      {"along(1, split)(1, grid)", "[[[1], [2], [3]], [[4], [5], [6]]]"},
  });
}

TEST(Printing, KeepsEveryMarkOnALoop) {
  for (const std::string body : {
           ("tiles(n |> by(4) |> as(mapWorkGroup(1)), \\i -> toLocal(generate(4 |> upTo(n-4*i) |> "
            "as(mapLocal(2)) |> auxiliary, \\j -> xs[4*i+j])))"),
           "fold(n |> as(reduceSeqUnroll) |> associative, 0.0, \\i acc -> acc + xs[i])",
           "xs |> associative(reduceSeqUnroll)(add, 0.0)",
           "xs |> auxiliary(mapGlobal(1))(abs) |> toPrivate",
           "zip(xs, xs) |> associative(reduceSeq)(\\acc (x, y) -> acc + x * y, 0.0)",
           "let t = toMem(xs |> mapVec(\\x -> -x)) in t |> mapPar(i64 >> f64) |> mapSeq(sqrt)",
       }) {
    const Program program = Load("def f[n](xs: [n]f32) = " + body);
    EXPECT_TRUE(AlphaEqual(Load(PrintProgram(program)).body, program.body))
        << PrintProgram(program);
  }
}

TEST(Printing, ReadsPleasantly) {
  const std::string text = R"(def f[m, n](a: [m][n]f64, b: [n]f64) =
  require(n >= 1 && mod(m, 2) == 0,
    let rows = a |> map(\row -> zip(row, b) |> map(\(x, y) -> 0.1 * x + y)) in
    rows |> map(padClamp(1, 0) >> reduce(max, f64(-inf))) |> split(2))
)";
  EXPECT_EQ(PrintProgram(Load(text)), text);
}

TEST(Printing, KeepsASignatureThatHidesPredefinedNames) {
  const Program program =
      Load("def pick = min\ndef f[size](min: [size]f32, body: f32) = map(pick(body), min)");
  const Program again = Load(PrintProgram(program));
  EXPECT_EQ(again.sizes, program.sizes);
  EXPECT_TRUE(AlphaEqual(again.body, program.body)) << PrintProgram(program);
}

TEST(Printing, KeepsALengthThatCallsWhatItsSignatureHides) {
  const std::string types =
      "a: [(n-2)%7]f32, b: [up(n, 3)]f32, c: [down(n, 3)]f32, d: [least(n, 3)]f32";
  for (const char* names :
       {"[n, mod, min, max, ceil, floor](",
        "[n](mod: f32, min: f32 -> f32, max: i32, ceil: [n]f32, floor: f32, "}) {
    const Program program = Load(
        std::string(
            "def up(a, b) = ceil(a / b)\ndef down(a, b) = floor(a / b)\ndef least = min\ndef f") +
        names + types + ") = (a, (b, (c, d)))");
    EXPECT_EQ(Load(PrintProgram(program)).body->type, program.body->type) << PrintProgram(program);
  }
}

TEST(Printing, GuardsAReadThatTheConditionsDoNotCover) {
  Program program = Load("def f[n, m](xs: [m][2]f32) = generate(n, \\i -> xs[i][1])");
  program.conditions.clear();
  EXPECT_THAT(Load(PrintProgram(program)).conditions, testing::IsEmpty());
}

TEST(Sharing, ACostlyArgumentIsComputedOnce) {
  const auto count = [](const std::string& body) {
    int exps = 0;
    Walk(Load("def f[n](x: f32, xs: [n]f32) = " + body).body, [&](const Term& term) {
      exps += term->op == Op::kExp ? 1 : 0;
      return term->op != Op::kMap;
    });
    return exps;
  };
  EXPECT_EQ(count("(\\y -> y * y)(exp(x))"), 1);
  EXPECT_EQ(count("map(mul(exp(x)), xs)"), 1);
  EXPECT_EQ(count("(\\y -> map(\\z -> y * z, xs))(exp(x))"), 1);
  EXPECT_EQ(count("(\\y -> x)(exp(x))"), 0);
}

TEST(Conditions, AreWhatTheSizesMustMeet) {
  for (const auto& [body, conditions] : Cases{
           {"xs |> padCst(1, 1, 0.0) |> slide(3, 1)", ""},
           {"split(4, xs)", "mod(n, 4) == 0"},
           {"split(m, xs)", "m >= 1; mod(n, m) == 0"},
           {"slide(3, 2, xs)", "mod(n+1, 2) == 0; n >= 1"},
           {"take(m, xs)", "n >= m"},
           {"fold(n |> by(m - 1), 0, \\i acc -> acc)", "m >= 1; m >= 2 || n <= 0"},
           {"padClamp(1, 0, xs)", "n >= 1"},
           {"generate(n - 2, \\i -> xs[i + 2])", "n >= 2"},
           {"generate(m, \\i -> xs[i])", "n >= m"},
           {"xs[n / 2]", "mod(n, 2) == 0; n >= n/2+1"},
           {"generate(m, \\i -> xs[0])", "m <= 0 || n >= 1"},
           {"map(\\x -> x - xs[0], xs)", ""},
           {"if n > 5 then xs[5] else 0.0", ""},
           {"generate(n, \\i -> if i == 0 then 0.0 else xs[i - 1])", ""},
           {"generate(n, \\i -> if i == 0 || i == n - 1 then 0.0 else xs[i - 1] + xs[i + 1])", ""},
           {"generate(n, \\i -> xs[min(i + 1, n - 1)] + xs[(i + 1) % n])", ""},
           {"generate(m, \\i -> if i < n then xs[i] else 0.0)", ""},
           {"generate(n, \\i -> generate(m, \\j -> if j < i then xs[i - 1] else 0.0))", ""},
           {"generate(n, \\i -> generate(n, \\j -> if j > i then xs[i + 1] else 0.0))", ""},
           {"zip(xs, join(split(m + 1, xs)))", "mod(n, m+1) == 0"},
           {"require(n < m && n % 3 == 0, xs)", "m >= n+1; mod(n, 3) == 0"},
       }) {
    const Program program = Load("def f[n, m](xs: [n]f32) = " + body);
    const auto text = [](std::string* out, const Condition& condition) {
      *out += ConditionText(condition.size);
    };
    EXPECT_EQ(absl::StrJoin(program.conditions, "; ", text), conditions) << body;
    EXPECT_EQ(absl::StrJoin(Load(PrintProgram(program)).conditions, "; ", text), conditions)
        << PrintProgram(program);
  }
}

TEST(Conditions, KeepTheLengthsOfParametersFromBeingNegative) {
  const Program program = Load("def f[n, m](xs: [(n - m) / 2]f32) = xs");
  EXPECT_TRUE(CheckSizes(program, {{"n", 4}, {"m", 2}}).ok());
  EXPECT_FALSE(CheckSizes(program, {{"n", 2}, {"m", 4}}).ok());
}

TEST(Conditions, AreCheckedWithTheirReason) {
  const Program program = Load("def f[n](xs: [n]f32) = split(4, xs)");
  EXPECT_TRUE(CheckSizes(program, {{"n", 8}}).ok());
  EXPECT_THAT(CheckSizes(program, {{"n", 7}}).ToString(), HasSubstr("4 must divide n"));
  EXPECT_THAT(CheckSizes(program, {}).ToString(), HasSubstr("'n' has no value"));
  EXPECT_THAT(
      Interpret(program.body, *RandomArguments(program.inputs, {{"n", 7}}, 1)).status().ToString(),
      HasSubstr("do not fit"));
}

TEST(Interpreter, ComputesASampleWithoutTheRest) {
  const Program program =
      Load("def f[n] = generate(n, \\i -> generate(n, \\j -> (i * j, f32(j))))");
  const std::vector<Element> elements = {{0, 3'000'000'007}, {1, 5}};
  const absl::StatusOr<Tensors> sample = InterpretElements(
      program.body, {.sizes = {{"n", 1'000'000'000}}, .data = {}, .functions = {}}, elements);
  ASSERT_TRUE(sample.ok()) << sample.status();
  EXPECT_EQ((*sample)[0].ToString() + " " + (*sample)[1].ToString(), "21 5.0");
}

TEST(Interpreter, RunsFunctionsThatAreInputs) {
  const auto run = [](const std::string& body) {
    const Program program = Load("def h(f: f32 -> f32, g: f32 -> f32, xs: [20]f32) = " + body);
    return *Interpret(program.body, *RandomArguments(program.inputs, {}, 1));
  };
  EXPECT_EQ(run("map(f >> g, xs)"), run("map(g, map(f, xs))"));
  EXPECT_NE(run("map(f >> g, xs)"), run("map(g >> f, xs)"));
}

std::string TypedRuleText(const std::string& text) {
  const absl::StatusOr<syntax::RulesFile> file = syntax::ParseRules({"test.rules", text});
  const auto rules = file.ok() ? TypeRule(file->rules.at(0), file->defs) : file.status();
  if (!rules.ok()) return std::string(rules.status().message());
  return absl::StrJoin(*rules, "; ", [](std::string* out, const TypedRule& rule) {
    const PrintOptions options = {.size_names = rule.size_names};
    *out += PrintTerm(rule.left, options) + " => " + PrintTerm(rule.right, options);
    for (const Premise& premise : rule.premises)
      *out += " if " + premise.predicate + " " + PrintTerm(premise.arguments[0], options);
  });
}

TEST(Rules, AreTypedAndMadeEtaLong) {
  for (const auto& [rule, typed] : Cases{
           {"rule r: map(?f) >> map(?g) => map(?f >> ?g)",
            "?_1 |> map(?f) |> map(?g) => ?_1 |> map(\\x -> ?g(?f(x)))"},
           {"rule r: ?x * 2 <=> ?x + ?x", "?x * 2 => ?x + ?x; ?x + ?x => ?x * 2"},
           {"rule r(s): (?xs :: [?n]f32) => join(split(s, ?xs)) if ?n > s",
            "?xs => ?xs |> split(?s) |> join if  ?n > ?s"},
           {"def sq(x) = x * x rule r: sq(exp(?x)) => exp(?x + ?x)",
            "exp(?x) * exp(?x) => exp(?x + ?x)"},
           {"rule r: reduce(?op, ?z, ?xs) => ?z if absorbs(?op, ?z)",
            "?xs |> reduce(?op, ?z) => ?z if absorbs ?op"},
       }) {
    EXPECT_EQ(TypedRuleText(rule), typed);
  }
}

TEST(Rules, AreRefusedByNameAndPlace) {
  for (const auto& [rule, error] : Cases{
           {"rule r: ?x + 0 => ?y", "1:19: error: in the rule 'r', '?y' is not bound"},
           {"rule r: ?x * 0 <=> 0", "'?x' is not bound by the right side"},
           {"rule r: abs(?x) => [?x]", "in the rule 'r', the sides differ in type"},
           {"rule r: map(?f) => 1.0", "the sides differ in type"},
           {"rule r: ?xs => join(split(?s, ?xs))", "the size '?s' is not bound"},
           {"rule r: ?x + 0 => x", "did you mean '?x'?"},
           {"rule r: ?f(?f) => ?f", "error"},
           {"rule r: ?x -> ?x", "expected '=>'"},
       }) {
    EXPECT_THAT(TypedRuleText(rule), HasSubstr(error));
  }
}

}  // namespace
}  // namespace sketchsat
