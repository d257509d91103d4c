// The engine's operations one by one. An item is an e-node, or for Merge a merge.
#include <benchmark/benchmark.h>

#include <map>
#include <random>

#include "sketchsat/egraph/runner.h"
#include "sketchsat/extract/dag.h"
#include "sketchsat/extract/extract.h"
#include "tests/egraph/letters.h"

namespace sketchsat::egraph::letters {
namespace {

// Leaves, and as many nodes again over random pairs of them.
EGraph RandomPairs(size_t leaves) {
  EGraph graph;
  std::minstd_rand random(1);
  for (Payload i = 0; i < leaves; ++i) graph.Add(kDigit, i);
  for (size_t i = 0; i < leaves; ++i) {
    graph.Add('+', 0, {ClassId(random() % leaves), ClassId(random() % leaves)});
  }
  return graph;
}

void MergeAtRandom(EGraph& graph, size_t leaves, size_t merges) {
  std::minstd_rand random(2);
  for (size_t i = 0; i < merges; ++i) graph.Merge(random() % leaves, random() % leaves);
}

void Add(benchmark::State& state) {
  for (auto _ : state) benchmark::DoNotOptimize(RandomPairs(state.range(0) / 2));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(Add)->Arg(1000)->Arg(1'000'000);

void Merge(benchmark::State& state) {
  const size_t leaves = state.range(0) / 2;
  EGraph graph;
  for (auto _ : state) {
    state.PauseTiming();
    graph = RandomPairs(leaves);
    state.ResumeTiming();
    MergeAtRandom(graph, leaves, leaves);
  }
  state.SetItemsProcessed(state.iterations() * leaves);
}
BENCHMARK(Merge)->Arg(1000)->Arg(1'000'000);

void Rebuild(benchmark::State& state) {
  const size_t leaves = state.range(0) / 2;
  EGraph graph;
  for (auto _ : state) {
    state.PauseTiming();
    graph = RandomPairs(leaves);
    MergeAtRandom(graph, leaves, leaves / 2);
    state.ResumeTiming();
    graph.Rebuild();
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(Rebuild)->Arg(1000)->Arg(1'000'000);

// The product of four sums, grown under the ring's rules to this many nodes. Its root is the last
// node of the term.
EGraph& Ring(size_t nodes) {
  static std::map<size_t, EGraph> graphs;
  const auto [found, added] = graphs.try_emplace(nodes);
  if (added) {
    found->second.Add(Term(kProduct));
    Budget budget({.nodes = nodes});
    Run(found->second, RingRules(), budget);
  }
  return found->second;
}
constexpr ClassId kRingRoot = kProduct.size() - 1;

template <typename Work>
void OnRing(benchmark::State& state, const Work& work) {
  EGraph& graph = Ring(state.range(0));
  for (auto _ : state) {
    if (!work(graph)) state.SkipWithError("the work failed");
  }
  state.SetItemsProcessed(state.iterations() * graph.node_count());
}

void Match(benchmark::State& state) {
  const auto ignore = [](EGraph&, const egraph::Match&) {};
  const std::vector<Rule> rules = {Rule::Native("factor", PatternOf("+*AB*AC"), ignore)};
  OnRing(state, [&](EGraph& graph) {
    Budget budget;
    return Run(graph, rules, budget).rules.front().matches > 0;
  });
}
BENCHMARK(Match)->Arg(50'000)->Arg(500'000);

// contains(contains(a * contains(c)) + contains(contains(e) * contains(g)))
Sketch Products() {
  Sketch s;
  const auto has = [&](Operator leaf) { return s.Contains(s.Node(leaf)); };
  const Sketch::Ref left = s.Contains(s.Node('*', nullptr, {s.Node('a'), has('c')}));
  const Sketch::Ref right = s.Contains(s.Node('*', nullptr, {has('e'), has('g')}));
  s.Contains(s.Node('+', nullptr, {left, right}));
  return s;
}

void SketchCheck(benchmark::State& state) {
  OnRing(state, [&](const EGraph& graph) { return Satisfies(graph, kRingRoot, Products()); });
}
BENCHMARK(SketchCheck)->Arg(50'000)->Arg(500'000);

void SketchExtraction(benchmark::State& state) {
  OnRing(state,
         [](const EGraph& graph) { return Extract(graph, kRingRoot, TermSize, Products()); });
}
BENCHMARK(SketchExtraction)->Arg(50'000)->Arg(500'000);

void TreeExtraction(benchmark::State& state) {
  OnRing(state, [](const EGraph& graph) {
    return SelectTree(graph, {&kRingRoot, 1}, [](const IndexedNode&) { return 1.0; });
  });
}
BENCHMARK(TreeExtraction)->Arg(100'000)->Arg(1'000'000);

void DagExtraction(benchmark::State& state) {
  OnRing(state, [](const EGraph& graph) {
    return SelectDag(graph, {&kRingRoot, 1}, [](const IndexedNode&) { return 1.0; });
  });
}
BENCHMARK(DagExtraction)->Arg(100'000)->Arg(1'000'000);

// The whole life of an e-graph like those of a guided search: two iterations and an extraction.
void TinySearch(benchmark::State& state) {
  const Expr term = Term(kProduct);
  const std::vector<Rule> rules = RingRules();
  size_t nodes = 0;
  for (auto _ : state) {
    EGraph graph;
    const ClassId root = graph.Add(term);
    Budget budget({.iterations = 2});
    nodes += Run(graph, rules, budget, {.threads = 0}).nodes;
    benchmark::DoNotOptimize(Extract(graph, root));
  }
  state.SetItemsProcessed(nodes);
}
BENCHMARK(TinySearch)->Arg(76);

}  // namespace
}  // namespace sketchsat::egraph::letters
