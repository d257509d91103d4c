#include "sketchsat/egraph/runner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

#include "tests/egraph/letters.h"
#include "tests/egraph/plain_egraph.h"

namespace sketchsat::egraph::letters {
namespace {

RunReport Saturate(EGraph& graph, std::string_view term, const std::vector<Rule>& rules,
                   const Limits& limits = {}, const RunOptions& options = {}) {
  graph.Add(Term(term));
  Budget budget(limits);
  return Run(graph, rules, budget, options);
}

RunReport Saturate(std::string_view term, const std::vector<Rule>& rules, const Limits& limits = {},
                   const RunOptions& options = {}) {
  EGraph graph;
  return Saturate(graph, term, rules, limits, options);
}

TEST(Runner, SaturatesASumWithEverySplitOfEverySubset) {
  const RunReport report = Saturate(Sum(10), SumRules());
  EXPECT_EQ(report.stop, StopReason::kSaturated);
  EXPECT_EQ(report.nodes, 57'012);
  EXPECT_EQ(report.classes, 1023);
}

TEST(Runner, GrowsARingAsOtherEnginesDo) {
  const RunReport report = Saturate(kProduct, RingRules(), {.iterations = 9});
  std::vector<size_t> nodes;
  for (const IterationReport& iteration : report.iterations) nodes.push_back(iteration.nodes);
  EXPECT_THAT(nodes, testing::ElementsAre(29, 76, 190, 504, 1468, 4170, 11'896, 47'480, 340'402));
  EXPECT_EQ(report.classes, 108'143);
  EXPECT_EQ(report.stop, StopReason::kIterationLimit);
}

TEST(Runner, AgreesWithAPlainEngineOnRandomRules) {
  size_t grown = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    const std::vector<std::string> rules = RandomRules(random, 2 + seed % 6);
    const std::string term = RandomText(random, 5, "aabc012");
    SCOPED_TRACE(term + " " + testing::PrintToString(rules));
    const RunReport report = Saturate(term, Rules(rules), {.nodes = 400, .iterations = 7});
    PlainEGraph plain;
    plain.Add(term);
    const size_t cut_short = report.stop == StopReason::kNodeLimit ? 1 : 0;
    for (size_t i = 0; i + cut_short < report.iterations.size(); ++i) {
      plain.Iterate(rules);
      ASSERT_EQ(report.iterations[i].nodes, plain.node_count()) << "iteration " << i;
      ASSERT_EQ(report.iterations[i].classes, plain.class_count()) << "iteration " << i;
    }
    grown += report.iterations.size() > 3 ? 1 : 0;
  }
  EXPECT_GT(grown, 100);
}

TEST(Runner, BuildsTheSameEGraphOnAnyNumberOfThreads) {
  const auto fingerprint = [](std::string_view term, const std::vector<Rule>& rules, int threads) {
    EGraph graph;
    uint64_t hash =
        Saturate(graph, term, rules, {.nodes = 150'000}, {.threads = threads}).applications;
    for (const IndexedNode& node : graph.AllNodes()) {
      hash = hash * 1'000'003 + node.id + node.eclass * 31;
      for (const ClassId child : node) hash = hash * 31 + child;
    }
    return hash;
  };
  EXPECT_EQ(fingerprint(kProduct, RingRules(), 1), fingerprint(kProduct, RingRules(), 4));
  EXPECT_EQ(fingerprint(Sum(10), SumRules(), 1), fingerprint(Sum(10), SumRules(), 0));
}

TEST(Runner, StopsAtItsGoal) {
  const auto holds = [](std::string_view text) {
    return RunOptions{.goal = [text](const EGraph& g) { return g.Lookup(Term(text)).has_value(); }};
  };
  const RunReport at_once = Saturate("+a+bc", SumRules(), {}, holds("+bc"));
  EXPECT_EQ(at_once.stop, StopReason::kFound);
  EXPECT_EQ(at_once.iterations.size(), 0);
  EXPECT_EQ(Saturate("+a+bc", SumRules(), {}, holds("+c+ab")).iterations.size(), 2);
  EXPECT_EQ(Saturate("+a+bc", SumRules(), {}, holds("+aa")).stop, StopReason::kSaturated);
}

TEST(Runner, ShowsANativeRuleItsMatch) {
  std::vector<std::tuple<Operator, Payload, Operator>> seen;
  const auto note = [&](EGraph& graph, const Match& match) {
    EXPECT_EQ(graph.Find(match.node), match.eclass);
    seen.emplace_back(graph.node(match.variables[0]).op(), match.slots[0],
                      graph.node(match.nodes[2]).op());
  };
  Saturate("+*a-3*b-c", {Rule::Native("note", PatternOf("*A-#"), note)});
  EXPECT_THAT(seen, testing::ElementsAre(std::tuple('a', 3, '-')));
}

TEST(Runner, RevisitsMatchesOnlyAsAsked) {
  const auto calls = [](Revisit revisit) {
    size_t count = 0;
    std::vector<Rule> rules = Rules({"+AB=+-AB"});
    const auto note = [&](EGraph&, const Match&) { ++count; };
    rules.push_back(Rule::ForEachNode("count", {'a', 'b', 'a'}, note, revisit));
    Saturate("+ab", rules, {.iterations = 5});
    return count;
  };
  EXPECT_EQ(calls(Revisit::kAlways), 10);
  EXPECT_EQ(calls(Revisit::kOnChange), 2);
}

TEST(Runner, RewritesOnlyWhereTheConditionHolds) {
  const auto odd = [](const EGraph&, const Match& match) { return match.slots[0] % 2 == 1; };
  EGraph graph;
  Saturate(graph, "+-1-2", {Rule::Rewrite("odd", PatternOf("-#"), PatternOf("!#"), odd)});
  EXPECT_EQ(graph.Lookup(Term("!1")), graph.Lookup(Term("-1")));
  EXPECT_EQ(graph.Lookup(Term("!2")), std::nullopt);
}

TEST(Runner, BackoffDelaysMatchesButLosesNone) {
  const RunReport plain = Saturate(Sum(7), SumRules());
  const RunReport slow = Saturate(Sum(7), SumRules(), {}, {.backoff = Backoff{10, 2}});
  EXPECT_EQ(slow.stop, StopReason::kSaturated);
  EXPECT_EQ(slow.nodes, plain.nodes);
  EXPECT_GT(slow.iterations.size(), plain.iterations.size());
}

// One class with all the digits' negations, and a rule with a match for each eight of them.
RunReport Explode(EGraph& graph, const Limits& limits, const RunOptions& options = {}) {
  std::vector<Rule> rules = Rules({"-#=-0", "*^-A-B-C^-D-E+-F*-G-H=^^ABC^DEF+GH"});
  for (Payload digit = 0; digit < 100; ++digit) {
    graph.Merge(graph.Add(Term("-0")), graph.Add('-', 0, {graph.Add(kDigit, digit)}));
  }
  return Saturate(graph, "*^-0-0-0^-0-0+-0*-0-0", rules, limits, options);
}

TEST(Limits, OnNodesHoldInsideOneRuleAtOneRoot) {
  for (const size_t limit : {300, 5000, 100'000}) {
    EGraph graph;
    const RunReport report = Explode(graph, {.nodes = limit});
    EXPECT_EQ(report.stop, StopReason::kNodeLimit);
    EXPECT_THAT(report.nodes, testing::AllOf(testing::Gt(limit), testing::Le(limit * 11 / 10)));
    EXPECT_EQ(graph.AllNodes().size(), report.nodes);
  }
}

TEST(Limits, CountingNodesInsideAnIterationLosesNoMatch) {
  // Under some of these limits duplicates force a count, which then lets the iteration go on.
  size_t completed = 0;
  for (size_t limit = 60'000; limit < 92'000; limit += 2000) {
    const RunReport report = Saturate(kProduct, RingRules(), {.nodes = limit, .iterations = 8});
    if (report.stop == StopReason::kNodeLimit) continue;
    EXPECT_EQ(report.nodes, 47'480);
    ++completed;
  }
  EXPECT_THAT(completed, testing::AllOf(testing::Gt(0), testing::Lt(16)));
}

TEST(Limits, OnTimeAndMemoryHoldThereToo) {
  EGraph timed;
  EXPECT_EQ(Explode(timed, {.seconds = 0.02, .nodes = SIZE_MAX}).stop, StopReason::kTimeLimit);
  EGraph crowded;
  EXPECT_EQ(Explode(crowded, {.memory_bytes = 40 << 20, .nodes = SIZE_MAX}).stop,
            StopReason::kMemoryLimit);
}

TEST(Limits, CancellingLeavesAnEGraphThatCanGoOn) {
  CancellationToken token;
  const auto cancel = [&](EGraph& graph, const Match&) {
    if (graph.node_count() > 30'000) token.Cancel();
  };
  std::vector<Rule> rules = SumRules();
  rules.push_back(Rule::ForEachNode("cancel", {'+'}, cancel));
  EGraph graph;
  EXPECT_EQ(Saturate(graph, Sum(10), rules, {.cancellation = &token}).stop, StopReason::kCancelled);
  for (const IndexedNode& node : graph.AllNodes()) {
    for (const ClassId child : node) ASSERT_EQ(graph.Find(child), child);
  }
  EXPECT_EQ(Saturate(graph, Sum(10), SumRules()).nodes, 57'012);
}

TEST(Limits, AGoalThatRanOutIsNotSaturation) {
  EGraph graph;
  graph.Add(Term("a"));
  Budget budget;
  const auto greedy = [&](const EGraph&) { return !budget.Check(SIZE_MAX / 2); };
  EXPECT_EQ(egraph::Run(graph, {}, budget, {.goal = greedy}).stop, StopReason::kMemoryLimit);
}

}  // namespace
}  // namespace sketchsat::egraph::letters
