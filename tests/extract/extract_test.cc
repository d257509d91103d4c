#include "sketchsat/extract/extract.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>

#include "sketchsat/egraph/runner.h"
#include "tests/egraph/letters.h"

namespace sketchsat::egraph::letters {
namespace {

using Kind = Sketch::Part::Kind;

// In a sketch `?` is anything, `!` is `contains`, and `^` is any of three.
Sketch SketchOf(std::string_view text) {
  Sketch sketch;
  Read(text, [&](char symbol, const std::vector<uint32_t>& parts) {
    if (symbol == '?') return sketch.Any();
    if (symbol == '!') return sketch.Contains(parts[0]);
    return symbol == '^' ? sketch.Either(parts) : sketch.Node(symbol, nullptr, parts);
  });
  return sketch;
}

bool Fits(const Expr& term, uint32_t position, const Sketch& sketch, Sketch::Ref ref) {
  const Sketch::Part& part = sketch.parts()[ref];
  const Expr::Node& node = term.nodes[position];
  const auto fits = [&](uint32_t at, Sketch::Ref other) { return Fits(term, at, sketch, other); };
  if (part.kind == Kind::kNode) {
    return node.op == part.op && std::ranges::equal(node.children, part.parts, fits);
  }
  return part.kind == Kind::kAny ||
         std::ranges::any_of(part.parts, [&](auto other) { return fits(position, other); }) ||
         (part.kind == Kind::kContains &&
          std::ranges::any_of(node.children, [&](auto child) { return fits(child, ref); }));
}

bool Fits(const std::string& text, const Sketch& sketch) {
  const Expr term = Term(text);
  return Fits(term, term.root(), sketch, sketch.parts().size() - 1);
}

// Every term of the class with at most `size` nodes.
std::vector<std::string> AllTerms(const EGraph& graph, ClassId id, size_t size) {
  std::vector<std::string> terms;
  if (size == 0) return terms;
  for (const IndexedNode& node : graph.Nodes(id)) {
    std::vector<std::string> starts = {std::string(1, static_cast<char>(node.op()))};
    for (const ClassId child : node) {
      for (const std::string& start : std::exchange(starts, {})) {
        for (const std::string& rest : AllTerms(graph, child, size - start.size())) {
          starts.push_back(start + rest);
        }
      }
    }
    terms.insert(terms.end(), starts.begin(), starts.end());
  }
  return terms;
}

TEST(Extract, FindsTheSmallestOfAllTermsThatFitARandomSketch) {
  constexpr size_t kSize = 7;
  size_t found = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    EGraph graph;
    std::vector<ClassId> ids(8);
    for (ClassId& id : ids) id = graph.Add(Term(RandomText(random, 2, "abc")));
    for (int i = 0; i < 6; ++i) graph.Merge(ids[random() % 8], random() % graph.id_bound());
    graph.Rebuild();
    const Sketch sketch = SketchOf((seed % 2 == 0 ? "!" : "") + RandomText(random, 2, "???ab"));
    SCOPED_TRACE(seed);

    size_t smallest = kSize + 1;
    for (const std::string& term : AllTerms(graph, ids[0], kSize)) {
      if (Fits(term, sketch)) smallest = std::min(smallest, term.size());
    }
    const std::optional<Extraction> best = Extract(graph, ids[0], TermSize, sketch);
    ASSERT_EQ(Satisfies(graph, ids[0], sketch), best.has_value());
    if (!best) {
      ASSERT_GT(smallest, kSize);
      continue;
    }
    const std::string text = Text(best->term);
    ASSERT_EQ(best->cost, text.size());
    ASSERT_EQ(std::min(text.size(), kSize + 1), smallest);
    ASSERT_TRUE(Fits(text, sketch));
    ASSERT_EQ(graph.Lookup(best->term), graph.Find(ids[0]));
    ++found;
  }
  EXPECT_GT(found, 200);
}

class SmallGraph : public testing::Test {
 protected:
  SmallGraph() : root_(graph_.Add(Term("+a-b"))) {
    Budget budget;
    egraph::Run(graph_, Rules({"+AB=+BA", "-A=!A", "a=*ac"}), budget);
  }

  std::string Best(const Sketch& sketch, const CostFunction& cost = TermSize) const {
    const std::optional<Extraction> best = Extract(graph_, root_, cost, sketch);
    return best ? Text(best->term) : "none";
  }

  EGraph graph_;
  ClassId root_;
};

TEST_F(SmallGraph, TiesGoToOlderNodes) { EXPECT_EQ(Best({}), "+a-b"); }

TEST_F(SmallGraph, ASketchMayUnrollACycle) { EXPECT_EQ(Best(SketchOf("!**???")), "+**acc-b"); }

TEST_F(SmallGraph, AnInfiniteCostForbidsANode) {
  const auto without = [](Operator op) {
    return [op](const IndexedNode& node, std::span<const double> children) {
      return node.op() == op ? std::numeric_limits<double>::infinity() : TermSize(node, children);
    };
  };
  EXPECT_EQ(Best({}, without('-')), "+a!b");
  EXPECT_EQ(Best({}, without('a')), "none");
}

TEST_F(SmallGraph, CostsThatFallOnACycleStillGiveATerm) {
  const auto falling = [](const IndexedNode& node, std::span<const double> children) {
    return TermSize(node, children) - 5;
  };
  EXPECT_THAT(Best(SketchOf("!c"), falling), testing::HasSubstr("c"));
}

TEST_F(SmallGraph, TestsOnEdgesAndClassesNarrowASketch) {
  Sketch first_children;
  first_children.Contains(first_children.Node('b'),
                          [](const IndexedNode&, size_t child) { return child == 0; });
  EXPECT_EQ(Best(first_children), "+-ba");

  Sketch not_a;
  const ClassId a = graph_.Add('a');
  not_a.Node('+', nullptr,
             {not_a.Where(not_a.Any(), [a](ClassId id) { return id != a; }), not_a.Any()});
  EXPECT_EQ(Best(not_a), "+-ba");
  EXPECT_THAT(SatisfyingClasses(graph_, not_a).back(), testing::ElementsAre(root_));
}

TEST(Extract, CopesWithATermOfAnyDepth) {
  EGraph graph;
  ClassId root = graph.Add('a');
  for (int i = 0; i < 200'000; ++i) root = graph.Add('-', 0, {root});
  graph.Rebuild();
  EXPECT_EQ(Extract(graph, root, TermSize, SketchOf("!a")).value_or(Extraction{}).cost, 200'001);

  Budget spent({.seconds = 0});
  EXPECT_FALSE(Extract(graph, root, TermSize, {}, &spent).has_value());
  EXPECT_FALSE(Satisfies(graph, root, SketchOf("!a"), &spent));
  EXPECT_EQ(spent.exhausted(), StopReason::kTimeLimit);
}

}  // namespace
}  // namespace sketchsat::egraph::letters
