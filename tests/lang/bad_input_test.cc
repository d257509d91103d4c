// Errors, limits, and files as editors save them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/limits.h"

namespace sketchsat {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;
using testing::HasSubstr;

// The program as it prints, or the error.
std::string Loaded(const std::string& text) {
  const absl::StatusOr<Program> program = LoadProgram({"p.rise", text});
  return program.ok() ? PrintProgram(*program) : std::string(program.status().message());
}

std::string Body(const std::string& body) {
  return Loaded("def f[m, n](x: f32, k: i32, xs: [n]f32, a: [m][n]f32) =\n" + body);
}

std::string Times(int count, const std::string& text) {
  std::string repeated;
  for (int i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Errors, ShowThePlaceAndTheFix) {
  EXPECT_EQ(Loaded("# é\ndef f[n](xs: [n]f32) =\n\txs ▷ mapp(abs)"),
            "p.rise:3:7: error: unknown name 'mapp'\n"
            "   xs ▷ mapp(abs)\n"
            "        ^~~~\n"
            "help: did you mean 'map'?");
  EXPECT_THAT(Loaded("def g(y) = y + 1.0\ndef f(k: i32) = g(k)"),
              testing::AllOf(HasSubstr("p.rise:1:14: error:"),
                             HasSubstr("p.rise:2:17: note: within this use of 'g'")));
}

TEST(Errors, KeepALongLineShortAndHarmless) {
  const std::string error = Body("\x1b[2J" + Times(5000, " x"));
  EXPECT_LT(error.size(), 400);
  EXPECT_THAT(error, testing::Not(HasSubstr("\x1b")));
}

TEST(Errors, BlameTheUseThatClosesARecursion) {
  std::string defs;
  for (int i = 0; i < 20'000; ++i)
    defs += "def d" + std::to_string(i) + " = d" + std::to_string(i + 1) + "\n";
  EXPECT_THAT(Loaded(defs + "def d20000 = 1 + d7"),
              HasSubstr("p.rise:20001:18: error: 'd7' is used within itself"));
}

TEST(Errors, BlameThePadValueForItsType) {
  EXPECT_THAT(
      Body("a |> padCst(1, 1, 0.0)"),
      testing::AllOf(
          HasSubstr(
              "p.rise:2:19: error: 'padCst' needs an element of its array to pad with, [n]f32"),
          HasSubstr("generate(n, \\_ -> ...)")));
  EXPECT_THAT(Body("a |> padCst(1, 1, generate(n, \\_ -> 0.0))"), testing::StartsWith("def f"));
  EXPECT_THAT(Body("xs |> padCst(1, 1, k)"), HasSubstr("to pad with, f32, but is given i32"));
  EXPECT_THAT(Body("x |> padCst(1, 1, x)"), HasSubstr("as its fourth argument"));
}

TEST(Errors, AnswerHabitsFromElsewhere) {
  for (const auto& [body, fix] : Cases{
           {"x // half", "starts with '#'"},
           {"a[0, 1]", "x[i][j]"},
           {"k >> 1", "write shiftRight(x, 3)"},
           {"k >> k", "write shiftRight(x, 3)"},
           {"k << 1", "shiftLeft"},
           {"k & 1", "bitAnd"},
           {"k ^ 1", "bitXor"},
           {"~k", "bitNot"},
           {"bitAnd(x, 1)", "needs an integer"},
           {"f16(x) + f16(x)", "f16 is for storage: convert it with f32(x)"},
           {"2.0 * bf16(x)", "bf16 is for storage"},
           {"sqrt(f16(x))", "f16 is for storage"},
           {"xs |> map(f16) |> reduce(add, 0.0)", "f16 is for storage"},
           {"[f16(x), 1.0 + 2.0]", "one type"},
           {"[f16(x), 7e4]", "does not fit in f16"},
           {"u64(k) + 18446744073709551616", "does not fit in u64"},
           {"xs |> reduce(add, 0.0) / f32(n)", "(xs |> f) / y"},
           {"x ** 2", "pow(x, y)"},
           {"x * 2.0f", "no suffix"},
           {"x @ x", "no operator"},
           {"abs x", "parentheses"},
           {"xs(0)", "xs[i]"},
           {"xs + xs", "map and zip"},
           {"x / n", "f32(x)"},
           {"x > 0.0 ? x : 0.0", "if c then a else b"},
           {"if k = 1 then x else x", "'=='"},
           {"reduce(+, 0.0, xs)", "write add"},
           {"map(\\y => y, xs)", "\\x y -> e"},
           {"map(\\y z -> y, zip(xs, xs))", "\\(x, y)"},
           {"(x, x, x)", "(a, (b, c))"},
           {"(x, x).0", "fst(p)"},
           {"sum(xs)", "reduce(add, 0)"},
           {"ceil(x)", "-floor(-x)"},
           {"(xs :: f32[n])", "[m][n]f32"},
           {"(x :: float)", "write f32"},
           {"(x :: half)", "f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 and bool"},
       }) {
    EXPECT_THAT(Body(body), testing::AllOf(HasSubstr("p.rise:2:"), HasSubstr(fix))) << body;
  }
}

TEST(Errors, SayWhatIsWrongWithAnExpression) {
  for (const auto& [body, error] : Cases{
           {"abs((x + 1.0)", "2:4: error: this '(' is never closed"},
           {"zip(a, xs)", "needs [m]"},
           {"map(xs, abs)", "must be data"},
           {"map(x, xs)", "needs a function as its first argument"},
           {"map(abs)", "'map' has 1 of its 2 arguments"},
           {"reduce(add, 0.0, a)", "arithmetic is on scalars"},
           {"reduceSeq(\\acc y -> y > acc, x, xs)", "starts from f32, but its step gives bool"},
           {"if x then x else x", "must be a bool"},
           {"if true then x else k", "f32 and i32"},
           {"[[x, x], [x]]", "is [1]f32, but the first is [2]f32"},
           {"x % 2.0", "needs an integer"},
           {"k + 3000000000", "does not fit in i32"},
           {"x + 1e39", "does not fit in f32"},
           {"xs[k]", "cannot depend on data"},
           {"xs[1.0]", "is an integer"},
           {"lookup(xs, x)", "an integer"},
           {"lookup(x, k)", "'lookup' needs"},
           {"gather(xs, xs)", "integer"},
           {"update(xs, k, x)", "cannot depend on data"},
           {"update(xs, n, x)", "no sizes can meet"},
           {"update(xs, 0, k)", "needs f32"},
           {"scan(\\acc y -> y > acc, x, xs)", "starts from f32, but its step gives bool"},
           {"scatter(xs, [k, k], [x])", "needs [2]f32"},
           {"reduceByIndex(add, xs, xs, xs)", "integer"},
           {"reduceRange(add, x, 0, k, \\i -> x)", "needs i64"},
           {"reduceRange(add, x, 0, i64(k), \\i -> xs[i])", "cannot depend on data"},
           {"reduceRange(add, x, 0, n + 1, \\i -> xs[i])", "no sizes can meet"},
           {"reduce(commutative(x), x, xs)", "a function"},
           {"xs[n]", "no sizes can meet"},
           {"xs[-1]", "no sizes can meet"},
           {"generate(n, \\i -> xs[i - 1])", "only empty arrays"},
           {"take(2 * n, xs)", "only empty arrays"},
           {"split(2, [x, x, x])", "2 must divide 3"},
           {"split(0, xs)", "at least 1"},
           {"generate(n, \\i -> xs[i * i])", "affine"},
           {"generate(n, \\i -> take(i, xs))", "cannot depend on a loop index"},
           {"mapLocal(3, abs, xs)", "from 0 to 2"},
           {"tiles(n |> by(4), \\i -> [x])", "must give [4]"},
           {"?", "only in a sketch"},
       }) {
    EXPECT_THAT(Body(body), testing::AllOf(HasSubstr("p.rise:2:"), HasSubstr(error))) << body;
  }
}

TEST(Errors, SayWhatIsWrongWithADef) {
  for (const auto& [text, error] : Cases{
           {"", "1:1: error: expected 'def'"},
           {"def f(x) = x", "has no type"},
           {"def f(xs: [n]f32) = xs", "def f[n]"},
           {"def f[n](n: f32) = n", "declared twice"},
           {"def f = 1 def f = 2", "defined twice"},
           {"def f = g def g = f", "no recursion"},
           {"def unused = nothing def f = 1", "unknown name 'nothing'"},
           {"def f(in: f32) = 1", "reserved word"},
           {"def f(x: f32): i32 = x", "declared as i32, but is f32"},
           {"def g[n] = generate(n, \\i -> i) def f = g", "nothing tells what this size is"},
           {"def g[n](a: [n]f32, b: [n]f32) = a def f[m](x: [m]f32) = g(x, [1.0])",
            "declared as [m]f32"},
       }) {
    EXPECT_THAT(Loaded(text), HasSubstr(error)) << text;
  }
  EXPECT_THAT(LoadProgram({"p.rise", "def first = 1"}, "frist").status().ToString(),
              HasSubstr("did you mean 'first'?"));
}

TEST(Errors, IncludeADivisorInTheTypeOfAnInput) {
  EXPECT_THAT(Loaded("def f[n, k](x: [n % (k-2)]f32) = x"), HasSubstr("require(k >= 3"));
  EXPECT_THAT(Loaded("def f[n, k](x: (f32, [2][floor(n / k)]f32)) = 0.5"),
              HasSubstr("require(k >= 1"));
  EXPECT_THAT(Loaded("def f[n](x: [n % min(0, n-2)]f32) = 0.5"),
              HasSubstr("must be at least 1, which no sizes can meet"));
}

TEST(Limits, AreNamedWhenTheyArePassed) {
  const std::string twice = "let t = \\f y -> f(f(y)) in ";
  for (const auto& [body, limit] : Cases{
           {Times(limits::kFileBytes, " ") + "x", "bytes in a file"},
           {Times(300, "y"), "characters in a name"},
           {Times(100'000, "("), "brackets within brackets"},
           {"(x :: " + Times(100'000, "[1]"), "brackets within brackets"},
           {Times(100'000, "-") + "x", "levels of nesting"},
           {Times(100'000, "x + ") + "x", "levels of nesting"},
           {Times(100'000, "let x = x in ") + "x", "levels of nesting"},
           {"x" + Times(100'000, " |> abs"), "levels of nesting"},
           {"(\\y -> y(y))(\\y -> y(y))", "levels in the expansion"},
           {twice + "t(t)(t)(t)(t(t)(t)(t)(\\y -> y))(x)", "steps in the expansion"},
           {twice + "t(t)(t)(t)(abs)(x)", "levels in a term"},
           {twice + "t(t)(t)(\\y -> (y, y))(x)", "parts in one type"},
           {Times(33, "[") + "x" + Times(33, "]"), "dimensions in an array"},
           {"generate(" + Times(40, "n * ") + "n, \\i -> x)", "size arithmetic"},
           {"generate(4000000000 * 4000000000, \\i -> x)", "size arithmetic"},
       }) {
    EXPECT_THAT(Body(body), HasSubstr(limit)) << body.substr(0, 60);
  }
}

TEST(Limits, OnTheResultOfAPrimitiveArePlacedAtItsCall) {
  const std::string huge = "9223372036854775807";
  for (const std::string& body : {
           "xs |> slide(" + huge + ", 1) |> map(slide(3, 1)) |> map(join)",
           "xs |> padClamp(" + huge + ", " + huge + ")",
           "xs |> padCst(" + huge + ", " + huge + ", x)",
       }) {
    EXPECT_THAT(Body(body),
                testing::AllOf(testing::StartsWith("p.rise:2:"), HasSubstr("size arithmetic")));
  }
}

TEST(Limits, LeaveRoomForLongPipelines) {
  EXPECT_THAT(Body("xs" + Times(450, " |> padClamp(1, 1) |> slide(3, 1) |> map(reduce(add, 0.0))")),
              testing::StartsWith("def f"));
  EXPECT_THAT(Body(Times(1400, "let xs = map(abs, xs) in ") + "xs"), testing::StartsWith("def f"));
  EXPECT_THAT(Body("[" + Times(50'000, "0.5, ") + "x]"), testing::StartsWith("def f"));
}

std::string Widened(const std::u16string& text, size_t bytes, bool big_endian) {
  std::string wide;
  for (const char32_t unit : text) {
    for (size_t i = 0; i < bytes; ++i)
      wide += static_cast<char>(unit >> 8 * (big_endian ? bytes - 1 - i : i));
  }
  return wide;
}

TEST(SavedFiles, MeanTheSameAsCleanOnes) {
  const std::string clean = "# a note\ndef f[n](xs: [n]f32) =\n  xs |> map(\\x -> x)\n";
  const std::u16string wide = u"# a note\r\ndef f[n](xs: [n]f32) =\r\n  xs ▷ map(λx → x)\r\n";
  for (const std::string& text : {
           "\xEF\xBB\xBF" + clean,
           absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(clean, {{"\n", "\r"}}),
           absl::StrReplaceAll(clean, {{" ", "\t"}}),
           absl::StrReplaceAll(clean, {{" ", "\u00A0"}}),
           absl::StrReplaceAll(clean, {{" ", "\xA0"}, {"note", "caf\xE9"}}),
           absl::StrReplaceAll(clean, {{"\\", "λ"}, {"->", "→"}, {"|>", "▷"}}),
           Widened(u"\uFEFF" + wide, 2, false),
           Widened(u"\uFEFF" + wide, 2, true),
           Widened(wide, 2, false),
           Widened(wide, 2, true),
           Widened(u"\uFEFF" + wide, 4, false),
           Widened(u"\uFEFF" + wide, 4, true),
           Widened(wide, 4, true),
           // A pair of surrogates, halves of pairs in comments, and a file that was cut short.
           Widened(u"#\U0001F600\n" + wide, 2, false),
           Widened(u"#\xD83D\n" + wide + u"#\xD83D", 2, true),
           Widened(u"#\xD83D\n" + wide, 4, false),
           Widened(wide, 2, false) + "x",
       }) {
    EXPECT_EQ(Loaded(text), Loaded(clean));
  }
  EXPECT_THAT(Loaded("def f =\r\r  y"), HasSubstr("p.rise:3:3"));
  EXPECT_THAT(Loaded(Widened(u"def f = \U0001F600", 2, false)), HasSubstr("U+1F600"));
  EXPECT_THAT(Loaded(Widened(u"def f = 1\xDE00 ", 2, false)),
              HasSubstr("1:10: error: unexpected character U+FFFD"));
  EXPECT_THAT(Loaded("\x89PNG"), HasSubstr("UTF-8"));
}

}  // namespace
}  // namespace sketchsat
