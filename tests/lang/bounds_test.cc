// Clamps and guards in every spelling are accepted, and just those that stay in their arrays.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/schedule/index_form.h"
#include "tests/lang/loading.h"

namespace sketchsat {
namespace {

using testing::HasSubstr;

std::string OverLine(const std::string& element) {
  return "def f[n](xs: [n]f32) = generate(n + 4, \\i -> " + element + ")";
}

std::string OverGrid(const std::string& element) {
  return "def f[n, m](x: [n][m]f32) = generate(n, \\i -> generate(m, \\j -> " + element + "))";
}

std::string ConditionsOf(const Program& program) {
  return absl::StrJoin(program.conditions, "; ", [](std::string* out, const Condition& condition) {
    *out += ConditionText(condition.size);
  });
}

std::string Refusal(const std::string& text) {
  return std::string(LoadProgram({"test.rise", text}).status().message());
}

// At each small size that meets its conditions, the interpreter must find every read in bounds: in
// the source, in index form, and in that form printed and read back.
void ExpectInBounds(const Program& program) {
  Program indexed = program;
  indexed.body = FuseArrays(ToIndexForm(program.body));
  const Program again = Load(PrintProgram(indexed));
  for (int64_t n = 0; n < 6; ++n) {
    for (int64_t m = 0; m < (program.sizes.size() > 1 ? 6 : 1); ++m) {
      const SizeValues sizes = {{"n", n}, {"m", m}};
      ASSERT_EQ(CheckSizes(again, sizes).ok(), CheckSizes(program, sizes).ok());
      if (!CheckSizes(program, sizes).ok()) continue;
      const Arguments arguments = *RandomArguments(program.inputs, sizes, 1);
      const absl::StatusOr<Tensors> value = Interpret(program.body, arguments);
      ASSERT_TRUE(value.ok()) << value.status() << " at " << n << ", " << m;
      ASSERT_EQ(Interpret(indexed.body, arguments), value);
      ASSERT_EQ(Interpret(again.body, arguments), value);
    }
  }
}

void ExpectAccepted(const std::string& text, const std::string& conditions = "") {
  SCOPED_TRACE(text);
  ASSERT_EQ(Refusal(text), "");
  const Program program = Load(text);
  EXPECT_EQ(ConditionsOf(program), conditions);
  ExpectInBounds(program);
}

TEST(Bounds, AClampNeedsJustOneElement) {
  for (const char* clamp : {
           "max(LOW, min(i - 2, HIGH))",
           "max(min(HIGH, i - 2), LOW)",
           "min(HIGH, max(LOW, i - 2))",
           "min(max(2 * i - 5, LOW), HIGH)",
           "max(LOW, min(n - i, HIGH))",
           "HIGH - max(0, min(i - 2, HIGH - LOW))",
           "max(LOW + 2, min(i, HIGH + 2)) - 2",
           "-min(-LOW, max(2 - i, -HIGH))",
           "max(LOW, min(2 * max(LOW, min(i - 1, HIGH)) - 1, HIGH))",
           "min(HIGH, max(LOW, 2 * min(HIGH, max(LOW, i - 1)) - 1))",
           "max(LOW, min(floor((3 * i - 2) / 2), HIGH))",
           "if i - 2 < LOW then LOW else if i - 2 > HIGH then HIGH else i - 2",
       }) {
    const auto with = [&](const char* low, const char* high) {
      return OverLine("xs[" + absl::StrReplaceAll(clamp, {{"LOW", low}, {"HIGH", high}}) + "]");
    };
    ExpectAccepted(with("0", "(n - 1)"), "n >= 1");
    EXPECT_THAT(Refusal(with("(-1)", "(n - 1)")), HasSubstr("within an array of n")) << clamp;
    EXPECT_THAT(Refusal(with("0", "n")), HasSubstr("within an array of n")) << clamp;
  }
  ExpectAccepted(
      OverGrid("fold(3, 0.0, \\a s -> fold(3, s, \\b t ->"
               "  t + x[max(0, min(i + a - 1, n - 1))][min(max(j + b - 1, 0), m - 1)]))"));
}

// Draws the tests that keep a stencil inside a grid.
class Borders {
 public:
  explicit Borders(uint32_t seed) : random_(seed) {}

  // Tests that leave out the first and the last `width` rows and columns, but for the one with the
  // number `forgotten`, around a read that needs them all.
  std::string Guarded(int width, int forgotten = -1) {
    std::vector<Edge> edges;
    for (const auto& [index, length] : {std::pair{"i", "n"}, {"j", "m"}}) {
      for (int depth = 0; depth < width; ++depth) {
        edges.push_back({index, std::to_string(depth), true});
        edges.push_back({index, length + std::to_string(-1 - depth), false});
      }
    }
    if (forgotten >= 0)
      edges.erase(edges.begin() + 2 * width * (forgotten / 2 + 1) - 1 - forgotten % 2);
    std::ranges::shuffle(edges, random_);
    return Nested(edges, absl::StrReplaceAll("x[i - W][j + W] + x[i + W][j - W]",
                                             {{"W", std::to_string(width)}}));
  }

 private:
  struct Edge {
    std::string index;
    std::string at;
    bool is_low;
  };

  size_t Below(size_t count) { return random_() % count; }

  std::string Nested(std::span<const Edge> edges, const std::string& read) {
    if (edges.empty()) return read;
    const size_t count = 1 + Below(edges.size());
    const std::string inner = "(" + Nested(edges.subspan(count), read) + ")";
    return Below(2) == 0 ? "if " + Test(edges.first(count), true) + " then x[i][j] else " + inner
                         : "if " + Test(edges.first(count), false) + " then " + inner + " else 0.0";
  }

  // Whether the place is on one of the edges, or on none.
  std::string Test(std::span<const Edge> edges, bool on) {
    const size_t form = Below(8);
    if (form == 0) return "!" + Test(edges, !on);
    if (edges.size() > 1) {
      const size_t cut = 1 + Below(edges.size() - 1);
      const std::string a = Test(edges.first(cut), on);
      const std::string b = Test(edges.subspan(cut), on);
      if (form == 1)
        return "(if " + a + (on ? " then true else " + b : " then " + b + " else false") + ")";
      return "(" + a + (on ? " || " : " && ") + b + ")";
    }
    if (form == 1) return "(" + Test(edges, !on) + " == false)";
    const auto& [index, at, is_low] = edges[0];
    if (form == 2)
      return "(" + index + (is_low ? (on ? " <= " : " > ") : (on ? " >= " : " < ")) + at + ")";
    const std::string equals = on ? " == " : " != ";
    if (form == 3) return "(" + index + " - (" + at + ")" + equals + "0)";
    return "(" + (form == 4 ? at + equals + index : index + equals + at) + ")";
  }

  std::mt19937 random_;
};

TEST(Bounds, ABorderMayBeTestedInAnySpelling) {
  for (int seed = 0; seed < 60; ++seed) {
    Borders borders(seed);
    const int width = 1 + seed % 2;
    ExpectAccepted(OverGrid(borders.Guarded(width)));
    const std::string leaky = OverGrid(borders.Guarded(width, seed / 2 % 4));
    EXPECT_THAT(Refusal(leaky), HasSubstr("must be within an array")) << leaky;
  }
}

TEST(Bounds, OtherTestsGuardToo) {
  for (const char* element : {
           "if min(i, j) == 0 then 0.0 else x[i - 1][j - 1]",
           "if min(min(i, n - 1 - i), min(j, m - 1 - j)) < 1 then 0.0 else x[i + 1][j - 1]",
           "if max(i, j) == 0 then 0.0 else if i == 0 then x[i][j - 1] else x[i - 1][j]",
           "if i == 0 && j == 0 then 0.0 else if j != 0 then x[i][j - 1] else x[i - 1][m - 1]",
           "if (i == 0) != (j == 0) || i == 0 then 0.0 else x[i - 1][j - 1]",
           "if i == j || j > i then 0.0 else x[i - 1][j] + x[j + 1][0]",
           "if i != 0 && j != 0 && x[i - 1][j - 1] > 0.0 && i != n - 1 then x[i + 1][j] else 0.0",
           "let edge = i == 0 || j == m - 1 in if !edge then x[i - 1][j + 1] else 0.0",
           "x[if i == 0 then n - 1 else i - 1][if j == m - 1 then 0 else j + 1]",
       }) {
    ExpectAccepted(OverGrid(element));
  }
  ExpectAccepted(
      "def f[n](x: [n][n][n]f32) = generate(n, \\i -> generate(n, \\j -> generate(n, \\k ->"
      "  if i == 0 || j == 0 || k == 0 || i == n-1 || j == n-1 || k == n-1 then x[i][j][k]"
      "  else x[i-1][j+1][k-1] + x[i+1][j-1][k+1] + x[2][1][2])))");
}

// Any tests around any read: whatever is accepted must stay in its array.
TEST(Bounds, NothingThatIsAcceptedLeavesItsArray) {
  std::mt19937 random(1);
  const auto pick = [&](std::initializer_list<const char*> words) {
    return std::string(words.begin()[random() % words.size()]);
  };
  const std::function<std::string(int)> index = [&](int depth) {
    if (depth == 0 || random() % 2 == 0) {
      return pick(
          {"i", "j", "i", "j", "0", "n - 1", "m - 1", "i - 1", "j + 1", "1", "n - i", "i / 2"});
    }
    std::string text = pick({"min(", "max("});
    text += index(depth - 1) + ", ";
    return text + index(depth - 1) + ")";
  };
  const std::function<std::string(int)> test = [&](int depth) {
    const bool compares = depth == 0 || random() % 4 == 0;
    std::string text = pick({"(", "(", "!("});
    text += compares ? "i - i + " + index(1) : test(depth - 1);
    text += compares ? pick({" == ", " != ", " < ", " >= "}) : pick({" && ", " || ", " == "});
    return text + (compares ? index(1) : test(depth - 1)) + ")";
  };
  int accepted = 0;
  for (int round = 0; round < 300; ++round) {
    const std::string guard = test(2);
    const std::string text = OverGrid("if " + guard + " then x[" + index(2) + "][j] else 0.0");
    SCOPED_TRACE(text);
    if (!Refusal(text).empty()) continue;
    ++accepted;
    ExpectInBounds(Load(text));
  }
  EXPECT_GT(accepted, 200);
}

TEST(Bounds, ARefusalClaimsOnlyWhatWasProved) {
  for (const auto& [text, reason] : {
           std::pair{OverLine("xs[i]"), "which no sizes can meet"},
           {OverLine("xs[max(0, min(i, n))]"), "which no sizes can meet"},
           {OverGrid("if j == 0 then x[i + 1][j] else 0.0"), "which only empty arrays can meet"},
           // One row meets this.
           {OverGrid("if i == 0 then 0.0 else x[i + 1][j]"), "which cannot be shown"},
           // These are in bounds: the first for some data, and the second always.
           {OverGrid("if x[i][j] > 9.0 then x[i + 1][j] else 0.0"), "which cannot be shown"},
           {OverGrid("if i * j == 0 then 0.0 else x[i - 1][j - 1]"), "which cannot be shown"},
       }) {
    EXPECT_THAT(Refusal(text), HasSubstr(reason)) << text;
  }
}

}  // namespace
}  // namespace sketchsat
