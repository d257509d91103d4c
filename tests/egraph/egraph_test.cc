#include "sketchsat/egraph/egraph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <optional>

#include "sketchsat/egraph/analysis.h"
#include "sketchsat/egraph/dump.h"
#include "sketchsat/egraph/explain.h"
#include "sketchsat/egraph/runner.h"
#include "tests/egraph/letters.h"

namespace sketchsat::egraph::letters {
namespace {

TEST(EGraph, SharesEqualTerms) {
  EGraph graph;
  EXPECT_EQ(graph.Add(Term("+^aba^aba")), graph.Add(Term("+^aba^aba")));
  EXPECT_EQ(graph.node_count(), 4);
  EXPECT_EQ(graph.Lookup(Term("^abb")), std::nullopt);
}

TEST(EGraph, RestoresCongruenceInARebuild) {
  EGraph graph;
  const ClassId left = graph.Add(Term("-^a-ac"));
  const ClassId right = graph.Add(Term("-^b-ac"));
  EXPECT_TRUE(graph.Merge(graph.Add('b'), graph.Add('a')));
  EXPECT_FALSE(graph.Merge(graph.Add('b'), graph.Add('a')));
  EXPECT_NE(graph.Find(left), graph.Find(right));
  graph.Rebuild();
  EXPECT_EQ(graph.Find(right), left);
  EXPECT_EQ(graph.node_count(), 6);
  EXPECT_EQ(graph.class_count(), 5);
}

TEST(EGraph, KeepsItsIndexStillBetweenRebuilds) {
  EGraph graph;
  const ClassId a = graph.Add('a');
  graph.Rebuild();
  const ClassId product = graph.Add(Term("*a1"));
  EXPECT_EQ(graph.Nodes(product, '*').size(), 1);
  EXPECT_EQ(graph.Nodes(product, '+').size(), 0);
  graph.Merge(product, a);
  EXPECT_EQ(graph.Nodes(a).size(), 1);
  graph.Rebuild();
  EXPECT_EQ(graph.Nodes(product).size(), 2);
  EXPECT_EQ(graph.AllNodes()[graph.PositionsOf('*')[0]].eclass, a);
}

// Folds sums of numbers.
class Constants : public AnalysisOf<std::optional<Payload>> {
  using Data = std::optional<Payload>;

  Data Make(const EGraph& /*graph*/, NodeId /*id*/, const Node& node) override {
    if (node.op() == kDigit) return node.payload();
    if (node.op() != '+') return std::nullopt;
    const Data a = (*this)[node[0]];
    const Data b = (*this)[node[1]];
    return a && b ? Data(*a + *b) : std::nullopt;
  }
  bool Join(Data& into, const Data& from) override { return !into && (into = from).has_value(); }
  void Modify(EGraph& graph, ClassId id) override {
    if (const Data value = (*this)[id]) graph.Merge(id, graph.Add(kDigit, *value), "fold");
  }
};

TEST(Analysis, ReachesParentsAndMayMerge) {
  Constants constants;
  EGraph graph({.analysis = &constants});
  const ClassId root = graph.Add(Term("-+1+a2"));
  graph.Merge(graph.Add('a'), graph.Add(Term("+11")));
  EGraph moved = std::move(graph);
  moved.Rebuild();
  EXPECT_EQ(moved.Lookup(Term("-5")), root);
}

TEST(Analysis, AChangeOfDataBringsAMatchBack) {
  Constants constants;
  EGraph graph({.analysis = &constants});
  graph.Add(Term("-+a1"));
  const auto known = [&](const EGraph& g, const Match& match) {
    return constants[g.Find(match.variables[0])].has_value();
  };
  std::vector<Rule> rules = Rules({"a=b", "b=2"});
  rules.push_back(Rule::Rewrite("known", PatternOf("-A"), PatternOf("!A"), known));
  Budget budget;
  egraph::Run(graph, rules, budget);
  EXPECT_NE(graph.Lookup(Term("!3")), std::nullopt);
}

// Classes x0, x1, ... with x(i+1) = x(i) + 1, whose sums are added last first. A sweep in the order
// of age moves a change along by only one of them.
std::vector<ClassId> BackwardChain(EGraph& graph, Operator leaf, Payload length) {
  std::vector<ClassId> chain;
  for (Payload i = 0; i <= length; ++i) chain.push_back(graph.Add(leaf, i));
  for (Payload i = length; i > 0; --i) {
    graph.Merge(chain[i], graph.Add('+', 0, {chain[i - 1], graph.Add(kDigit, 1)}));
  }
  return chain;
}

TEST(Analysis, AndCongruenceFollowAChangeAgainstTheOrderOfAge) {
  constexpr Payload kLength = 50'000;
  Constants constants;
  EGraph graph({.analysis = &constants});
  const std::vector<ClassId> xs = BackwardChain(graph, 'x', kLength);
  const std::vector<ClassId> ys = BackwardChain(graph, 'y', kLength);
  graph.Merge(xs.front(), ys.front());
  graph.Merge(xs.front(), graph.Add(kDigit, 0));
  graph.Rebuild();
  EXPECT_EQ(graph.Find(ys.back()), graph.Add(kDigit, kLength));
}

// Removes the term that starts the text, and returns it.
std::string TakeTerm(std::string_view& text) {
  const std::string_view before = text;
  Read(text, [](char, const std::vector<uint32_t>&) { return 0; });
  return std::string(before.substr(0, before.size() - text.size()));
}

bool IsInstance(std::string_view text, std::string_view pattern) {
  std::map<char, std::string> bindings;
  for (const char symbol : pattern) {
    if (std::isupper(symbol) != 0 || (symbol == kDigit && std::isdigit(text.front()) != 0)) {
      const std::string term = TakeTerm(text);
      if (bindings.try_emplace(symbol, term).first->second != term) return false;
    } else if (text.front() == symbol) {
      text.remove_prefix(1);
    } else {
      return false;
    }
  }
  return true;
}

// The subterm at the path, and the text around it.
std::pair<std::string, std::string> Cut(const std::string& whole, std::span<const uint32_t> path) {
  std::string_view text = whole;
  for (const uint32_t child : path) {
    text.remove_prefix(1);
    for (uint32_t i = 0; i < child; ++i) TakeTerm(text);
  }
  const std::string before = whole.substr(0, whole.size() - text.size());
  const std::string subterm = TakeTerm(text);
  return {subterm, before + "@" + std::string(text)};
}

void Replay(std::string term, const std::vector<Step>& steps, const std::string& end) {
  for (const Step& step : steps) {
    auto [left, around_left] = Cut(term, step.path);
    term = Text(step.result);
    auto [right, around_right] = Cut(term, step.path);
    if (!step.forward) std::swap(left, right);
    ASSERT_EQ(around_left, around_right);
    ASSERT_TRUE(IsInstance(std::string(left).append("=").append(right), step.rule))
        << left << " to " << right << " by " << step.rule;
  }
  ASSERT_EQ(term, end);
}

// Takes a random node at first, and then the oldest, which ends.
std::string Draw(const EGraph& graph, ClassId id, std::mt19937& random, int depth) {
  const NodeRange nodes = graph.Nodes(id);
  const Node node = graph.node(depth > 0 ? nodes.begin()[random() % nodes.size()].id : id);
  std::string text(1, static_cast<char>(node.op() == kDigit ? '0' + node.payload() : node.op()));
  for (const ClassId child : node) text += Draw(graph, graph.Find(child), random, depth - 1);
  return text;
}

TEST(Explain, EachStepIsOneUseOfItsRule) {
  size_t total = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const std::vector<Rule> rules = seed % 10 == 0 ? RingRules() : Rules(RandomRules(random, 5));
    const std::string start = RandomText(random, 4, "aabc012");
    EGraph graph({.explain = true});
    const ClassId root = graph.Add(Term(start));
    Budget budget({.nodes = 300, .iterations = 5});
    egraph::Run(graph, rules, budget);
    const std::string end = Draw(graph, graph.Find(root), random, 4);
    SCOPED_TRACE(seed);
    const auto steps = Explain(graph, Term(start), Term(end)).value_or(std::vector<Step>());
    ASSERT_NO_FATAL_FAILURE(Replay(start, steps, end));
    total += steps.size();
  }
  EXPECT_GT(total, 500);
}

TEST(Explain, ShowsWhatANativeRuleBuilt) {
  const auto twice = [](EGraph& graph, const Match& match) {
    const ClassId negated = graph.Add('-', 0, {match.variables[0]});
    graph.Merge(graph.Add('+', 0, {negated, negated}), match.eclass);
  };
  std::vector<Rule> rules = Rules({"!A=-A"});
  rules.push_back(Rule::Native("*2!A=+-A-A", PatternOf("*2!A"), twice));
  EGraph graph({.explain = true});
  graph.Add(Term("-*2!a"));
  Budget budget;
  egraph::Run(graph, rules, budget);
  const auto steps = Explain(graph, Term("-*2!a"), Term("-+-a!a")).value_or(std::vector<Step>());
  EXPECT_EQ(steps.size(), 2);
  Replay("-*2!a", steps, "-+-a!a");
  EXPECT_EQ(Explain(graph, Term("-*2!a"), Term("-+-a!a"), 1), std::nullopt);
  EXPECT_EQ(Explain(graph, Term("-*2!a"), Term("a")), std::nullopt);
}

TEST(Dump, QuotesLabelsAndPointsAtClasses) {
  EGraph graph;
  const std::vector<ClassId> roots = {graph.Add(Term("-a"))};
  graph.Rebuild();
  const auto label = [](const Node& node) { return node.op() == 'a' ? "\"a\\\n" : "neg"; };
  EXPECT_EQ(ToJson(graph, roots, label), R"({
  "nodes": {
    "n0": {"op": "\"a\\\u000a", "children": [], "eclass": "c0", "cost": 1},
    "n1": {"op": "neg", "children": ["n0"], "eclass": "c1", "cost": 1}
  },
  "root_eclasses": ["c1"]
}
)");
  EXPECT_THAT(ToDot(graph, roots, label), testing::HasSubstr("n1 -> n0 [lhead=cluster_0"));
}

}  // namespace
}  // namespace sketchsat::egraph::letters
