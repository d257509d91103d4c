#include "sketchsat/lang/size.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "sketchsat/lang/facts.h"

namespace sketchsat {

void PrintTo(const Size& size, std::ostream* out) { *out << size.ToString(); }

namespace {

using ::testing::Contains;

class SizeTest : public ::testing::Test {
 protected:
  const Size n = Size::Name("n");
  const Size m = Size::Name("m");
  const Size s = Size::Param("s");
  const Size t = Size::Param("t");
  const Size i = Size::Index(0);
  const Size j = Size::Index(1);
  const Size k = Size::Index(2);
};

TEST_F(SizeTest, HasOneNormalForm) {
  EXPECT_EQ((n + 2) - 2, n);
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ(ExactDiv(n, 4) * 4, n);
  EXPECT_EQ(ExactDiv(n, m) * m, n);
  EXPECT_EQ(ExactDiv(n * (m + 2), m + 2), n);
  EXPECT_EQ(CeilDiv(CeilDiv(n, 32), 4), CeilDiv(n, 128));
  EXPECT_EQ(s * FloorDiv(i, s) + Mod(i, s), i);
  EXPECT_EQ(Min(Min(n, 4), 7), Min(4, n));
}

TEST_F(SizeTest, AnExtremumComparesOperandsWhoseQuotientsCancel) {
  const Size half = ExactDiv(n + 1, 2);
  const Size rest = Mod(i + 1, 4);
  for (const auto& [less, more] : {std::pair{n - half, half}, {i - 4 * FloorDiv(i + 1, 4), rest}}) {
    EXPECT_EQ(Min(less, more), less);
    EXPECT_EQ(Min(more, less), less);
    EXPECT_EQ(Max(less, more), more);
    EXPECT_EQ(Max(more, less), more);
  }
}

TEST_F(SizeTest, PrintsInTheLanguagesSpelling) {
  EXPECT_EQ((n + 2).ToString(), "n+2");
  EXPECT_EQ(CeilDiv(n + 4, 8).ToString(), "ceil((n+4)/8)");
  EXPECT_EQ(Min(4, n - 4 * i).ToString(), "min(4, n-4*i0)");
  EXPECT_EQ((-Mod(n, 4)).ToString(), "-mod(n, 4)");
}

TEST_F(SizeTest, OverflowTaints) {
  EXPECT_TRUE((n * INT64_MAX * 2 + 1).overflowed());
  EXPECT_TRUE(Min(Size(INT64_MAX) + 1, n).overflowed());
}

TEST_F(SizeTest, FactsFollowNestedPartialTiles) {
  Facts facts;
  facts.EnterLoop(0, CeilDiv(n, s));
  const Size tile = Min(s, n - s * i);
  facts.EnterLoop(1, CeilDiv(tile, t));
  facts.EnterLoop(2, Min(t, tile - t * j));
  EXPECT_TRUE(facts.ProvesLess(s * i + t * j + k, n));
  EXPECT_TRUE(facts.ProvesLess(t * j + k, s));
  EXPECT_FALSE(facts.ProvesLess(s * i + t * j + k + 1, n));
  EXPECT_EQ(facts.Simplify(FloorDiv(t * j + k, t)), j);
  EXPECT_EQ(facts.Simplify(Mod(s * i + t * j + k, s)), t * j + k);
  EXPECT_THAT(facts.UpperBounds(t * j + k, std::array{1, 2}), Contains(s - 1));
  EXPECT_THAT(facts.LowerBounds(t * j + k, std::array{1, 2}), Contains(Size(0)));
}

TEST_F(SizeTest, FactsAreForgottenWithTheirScope) {
  Facts facts;
  EXPECT_EQ(facts.Simplify(Min(n, 4)), Min(n, 4));
  {
    const Facts::Scope scope(facts);
    facts.Assume(n - 4);
    EXPECT_EQ(facts.Simplify(Min(n, 4)), 4);
  }
  EXPECT_EQ(facts.Simplify(Min(n, 4)), Min(n, 4));
  EXPECT_FALSE(facts.ProvesLessEqual(4, n));
}

// A random size, and its values at a few points worked out on numbers.
struct Sample {
  Size size;
  std::vector<int64_t> values;
};

using Point = std::array<int64_t, 4>;  // n, s, i, j

Sample Draw(std::mt19937& random, int depth, const std::vector<Point>& points) {
  Sample sample;
  if (depth == 0) {
    const std::array leaves = {Size::Name("n"), Size::Param("s"), Size::Index(0), Size::Index(1)};
    const size_t leaf = random() % 6;
    const int64_t number = static_cast<int64_t>(random() % 12) - 3;
    sample.size = leaf < 4 ? leaves[leaf] : number;
    for (const Point& point : points) sample.values.push_back(leaf < 4 ? point[leaf] : number);
    return sample;
  }
  using Operator = Size (*)(const Size&, const Size&);
  const Operator plus = operator+;
  const Operator minus = operator-;
  const std::array<Operator, 9> operators = {plus, plus,    minus,    operator*, Min,
                                             Max,  CeilDiv, FloorDiv, Mod};
  const size_t chosen = random() % operators.size();
  const Sample a = Draw(random, depth - 1, points);
  Sample b = Draw(random, static_cast<int>(random() % depth), points);
  if (chosen >= 6) {
    const auto divisor = static_cast<int64_t>(random() % 7);
    b.size = divisor == 0 ? Size::Param("s") : divisor;
    for (size_t p = 0; p < points.size(); ++p) b.values[p] = divisor == 0 ? points[p][1] : divisor;
  }
  sample.size = operators[chosen](a.size, b.size);
  for (size_t p = 0; p < points.size(); ++p) {
    sample.values.push_back(operators[chosen](a.values[p], b.values[p]).constant_part());
  }
  return sample;
}

TEST_F(SizeTest, NormalFormsProofsAndBoundsAreSound) {
  Facts facts;
  facts.EnterLoop(0, CeilDiv(n, s));
  facts.EnterLoop(1, Min(s, n - s * i));
  std::vector<Point> points;
  for (const int64_t length : {1, 2, 7, 12}) {
    for (const int64_t step : {1, 3, 5}) {
      for (int64_t at = 0; at < length; ++at)
        points.push_back({length, step, at / step, at % step});
    }
  }
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    const Sample sample = Draw(random, 1 + round % 4, points);
    SCOPED_TRACE(sample.size.ToString());
    const Size simple = facts.Simplify(sample.size);
    const bool proved = facts.ProvesNonNegative(sample.size);
    const std::vector<Size> bounds = facts.UpperBounds(sample.size, std::array{1});
    for (size_t p = 0; p < points.size(); ++p) {
      const auto leaf = [&](const Atom& atom) -> std::optional<int64_t> {
        return points[p][atom.kind == Atom::Kind::kIndex ? 2 + atom.id : atom.name == "s"];
      };
      ASSERT_EQ(sample.size.Evaluate(leaf), sample.values[p]);
      ASSERT_EQ(simple.Evaluate(leaf), sample.values[p]);
      ASSERT_TRUE(!proved || sample.values[p] >= 0);
      for (const Size& bound : bounds) ASSERT_GE(bound.Evaluate(leaf), sample.values[p]);
    }
  }
}

}  // namespace
}  // namespace sketchsat
