#include "sketchsat/extract/dag.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <random>

#include "sketchsat/egraph/dump.h"
#include "sketchsat/egraph/runner.h"
#include "sketchsat/extract/serialized.h"
#include "tests/egraph/letters.h"

namespace sketchsat::egraph {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// The cost of a node is the low part of its payload; the rest keeps nodes apart.
double CostOf(const IndexedNode& node) { return node.payload() % 16; }

// Classes 0 to `classes` - 1, with cycles. Most children are among the next few classes.
EGraph RandomGraph(std::mt19937& random, uint32_t classes) {
  EGraph graph;
  for (ClassId id = 0; id < classes; ++id) graph.AddEmptyClass();
  for (ClassId id = 0; id < classes; ++id) {
    for (size_t count = 1 + random() % 3; count > 0; --count) {
      std::vector<ClassId> children(id + 2 < classes && random() % 16 != 0 ? 1 + random() % 3 : 0);
      for (ClassId& child : children) {
        const ClassId near =
            std::min<ClassId>(id + 1 + random() % 20 % (classes - id), classes - 1);
        child = random() % 8 == 0 ? random() % classes : near;
      }
      const Payload cost = children.empty() ? 15 : random() % 8;
      graph.Merge(id, graph.Add(0, graph.id_bound() * 16 + cost, children));
    }
  }
  graph.Rebuild();
  return graph;
}

// The cost of a selection that must have a node for each root and child, children first.
double CheckedDagCost(const Selection& selection, const std::vector<ClassId>& roots) {
  std::map<ClassId, double> costs;
  double sum = 0;
  for (const IndexedNode& node : selection.nodes) {
    for (const ClassId child : node) EXPECT_TRUE(costs.contains(child));
    EXPECT_TRUE(costs.emplace(node.eclass, CostOf(node)).second);
    sum += CostOf(node);
  }
  for (const ClassId root : roots) EXPECT_TRUE(costs.contains(root));
  EXPECT_EQ(sum, selection.dag_cost);
  return sum;
}

// Tries every node in every class from picks.size() on.
double LeastDagCost(const EGraph& graph, const std::vector<ClassId>& roots,
                    std::vector<IndexedNode>& picks, const NodeCost& cost = CostOf) {
  if (picks.size() < graph.class_count()) {
    double least = kNever;
    for (const IndexedNode& node : graph.Nodes(picks.size())) {
      picks.push_back(node);
      least = std::min(least, LeastDagCost(graph, roots, picks, cost));
      picks.pop_back();
    }
    return least;
  }
  std::vector<double> again(picks.size(), -1);  // what meeting a class once more costs
  const std::function<double(ClassId)> visit = [&](ClassId id) {
    if (again[id] >= 0) return again[id];
    again[id] = kNever;
    double sum = cost(picks[id]);
    for (const ClassId child : picks[id]) sum += visit(child);
    again[id] = 0;
    return sum;
  };
  double sum = 0;
  for (const ClassId root : roots) sum += visit(root);
  return sum;
}

TEST(SelectDag, IsOptimalInSmallEGraphs) {
  size_t better = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const EGraph graph = RandomGraph(random, 9);
    const std::vector<ClassId> roots = {0, 1};
    std::vector<IndexedNode> picks;
    const double least = LeastDagCost(graph, roots, picks);
    const std::optional<Selection> dag = SelectDag(graph, roots, CostOf);
    ASSERT_EQ(dag ? CheckedDagCost(*dag, roots) : kNever, least) << seed;
    if (const auto tree = SelectTree(graph, roots, CostOf)) {
      EXPECT_LE(tree->tree_cost, dag->tree_cost);
      better += least < CheckedDagCost(*tree, roots) ? 1 : 0;
    }
  }
  EXPECT_GT(better, 20);
}

// Of the terms of class 0 that are no deeper than this.
double LeastTreeCost(const EGraph& graph, const NodeCost& cost, int depth) {
  std::vector<double> costs(graph.class_count(), kNever);
  for (int level = 0; level < depth; ++level) {
    const std::vector<double> below = costs;
    for (const IndexedNode& node : graph.AllNodes()) {
      double sum = cost(node);
      for (const ClassId child : node) sum += below[child];
      costs[node.eclass] = std::min(costs[node.eclass], sum);
    }
  }
  return costs[0];
}

TEST(Select, IsOptimalWithNegativeCosts) {
  const NodeCost cost = [](const IndexedNode& node) {
    return node.arity() == 0 ? 2 : CostOf(node) - 5;
  };
  const std::vector<ClassId> roots = {0};
  size_t unbounded = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const EGraph graph = RandomGraph(random, 9);
    std::vector<IndexedNode> picks;
    const std::optional<Selection> dag = SelectDag(graph, roots, cost);
    ASSERT_EQ(dag ? dag->dag_cost : kNever, LeastDagCost(graph, roots, picks, cost)) << seed;
    const double least = LeastTreeCost(graph, cost, 9);
    const bool falls = LeastTreeCost(graph, cost, 500) < least;
    const std::optional<Selection> tree = SelectTree(graph, roots, cost);
    ASSERT_EQ(tree ? tree->tree_cost : kNever, falls ? -kNever : least) << seed;
    unbounded += falls ? 1 : 0;
  }
  EXPECT_GT(unbounded, 20);
  EXPECT_LT(unbounded, 280);
}

TEST(SelectDag, BeatsTheTreeInLargeEGraphsWithoutACycle) {
  double trees = 0;
  double dags = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    const EGraph graph = RandomGraph(random, 3000);
    std::vector<ClassId> roots;
    for (ClassId id = 0; id < 3000; id += 10) {
      if (SelectTree(graph, {&id, 1}, CostOf)) roots.push_back(id);
    }
    const double tree = CheckedDagCost(SelectTree(graph, roots, CostOf).value(), roots);
    const double dag = CheckedDagCost(SelectDag(graph, roots, CostOf).value(), roots);
    EXPECT_LE(dag, tree);
    trees += tree;
    dags += dag;
  }
  EXPECT_LT(dags, 0.95 * trees);
}

TEST(SelectDag, CopesWithATreeTooLargeToCount) {
  EGraph graph;
  ClassId root = graph.Add(0, 1);
  for (int i = 0; i < 5000; ++i) root = graph.Add(1, 1, {root, root});
  graph.Rebuild();
  EXPECT_EQ(SelectDag(graph, {&root, 1}, CostOf).value().dag_cost, 5001);
}

TEST(SelectTree, OrdersAChainTooDeepForRecursion) {
  constexpr int kLength = 1'000'000;
  EGraph graph;
  ClassId root = graph.Add(0, 1);
  for (int i = 1; i < kLength; ++i) root = graph.Add(1, 1, {root});
  graph.Rebuild();
  const Selection selection = SelectTree(graph, {&root, 1}, CostOf).value();
  ASSERT_EQ(selection.nodes.size(), kLength);
  EXPECT_EQ(selection.nodes.front().arity(), 0);
  EXPECT_EQ(selection.nodes.back().eclass, root);
}

TEST(Serialized, ReadsWhatIsDumped) {
  EGraph graph;
  const ClassId root = graph.Add(letters::Term(letters::Sum(5)));
  Budget budget;
  egraph::Run(graph, letters::SumRules(), budget);
  const auto label = [](const Node& node) { return std::string(1, static_cast<char>(node.op())); };
  const auto file = ReadSerialized(ToJson(graph, {&root, 1}, label));
  ASSERT_TRUE(file.ok()) << file.status();
  EXPECT_EQ(file->graph.node_count(), graph.node_count());
  EXPECT_EQ(file->graph.class_count(), graph.class_count());
  const auto one = [](const IndexedNode&) { return 1.0; };
  EXPECT_EQ(SelectTree(file->graph, file->roots, one).value().tree_cost, 9);
}

TEST(Serialized, HasDefaultsAndSkipsWhatItDoesNotKnow) {
  const auto file = ReadSerialized(R"({"class_data": {"7": {"nodes": [1, {"op": null}]}},
      "nodes": {"f": {"op": "f", "eclass": 7, "children": ["a", "f"], "cost": 0.5, "x": []},
                "a": {"op": "a", "eclass": "7", "subsumed": true},
                "b": {"op": "a", "eclass": "other", "subsumed": false}}})");
  ASSERT_TRUE(file.ok()) << file.status();
  EXPECT_THAT(file->class_names, testing::ElementsAre("7", "other"));
  EXPECT_EQ(file->nodes[0].cost, 0.5);
  EXPECT_EQ(file->nodes[1].cost, kNever);
  EXPECT_EQ(file->nodes[2].cost, 1);
  EXPECT_EQ(file->graph.Nodes(0).size(), 2);
}

TEST(Serialized, SaysWhatIsWrongAndWhere) {
  // `@` stands before the place.
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"@", "not JSON"},
      {"@[]", "an e-graph is an object"},
      {"@{}", "no \"nodes\""},
      {R"({"nodes": {@,}})", "not JSON"},
      {R"({"nodes": {@"a": {"op": "a"}}})", "no \"eclass\""},
      {R"({"nodes": {"a": {"op": "a", "eclass": "c", "cost": "1@"}}})", "must be a number"},
      {R"({"nodes": {"a": {"op": "a", "eclass": "c", "children": [@[]]}}})", "id of a node"},
      {R"({"nodes": {@"a": {"op": "a", "eclass": "c", "children": ["b"]}}})", "child 'b'"},
      {R"({"nodes": {"a": {"op": "", "eclass": ""}, @"a": {"op": "", "eclass": ""}}})", "twice"},
      {R"({"nodes": {}, "root_eclasses": ["c@"]})", "root class 'c'"},
  };
  for (auto [json, message] : cases) {
    const size_t place = json.find('@');
    size_t offset = 0;
    const absl::Status status = ReadSerialized(json.erase(place, 1), &offset).status();
    EXPECT_THAT(std::string(status.message()), testing::HasSubstr(message)) << json;
    EXPECT_EQ(offset, place) << json;
  }
}

}  // namespace
}  // namespace sketchsat::egraph
