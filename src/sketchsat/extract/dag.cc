#include "sketchsat/extract/dag.h"

#include <algorithm>
#include <utility>

#include "sketchsat/extract/internal/cheapest.h"
#include "sketchsat/extract/internal/dag_problem.h"

namespace sketchsat::egraph {
namespace {

DagProblem MakeProblem(ClassGraph& graph, std::span<const ClassId> roots, const NodeCost& cost) {
  DagProblem problem{graph, {}, {}};
  for (const ClassId root : roots) problem.roots.push_back(graph.Number(graph.graph().Find(root)));
  problem.costs.reserve(graph.nodes().size());
  for (const IndexedNode& node : graph.nodes()) problem.costs.push_back(cost(node));
  return problem;
}

double OwnCost(const DagProblem& problem, const IndexedNode& node) {
  return problem.costs[&node - problem.graph.nodes().data()];
}

// Nothing if a root has no term, or the budget runs out.
std::optional<Picks> PickBy(const DagProblem& problem, const CostFunction& cost, Choices& choices) {
  ChooseCheapest(problem.graph, cost, choices);
  if (!problem.graph.ok()) return std::nullopt;
  Picks picks;
  picks.reserve(choices.size());
  for (const Choice& choice : choices) picks.push_back(choice.position);
  const auto has_pick = [&](uint32_t root) { return picks[root] != kNoId; };
  return std::ranges::all_of(problem.roots, has_pick) ? std::optional(picks) : std::nullopt;
}

std::optional<Picks> PickByTreeCost(const DagProblem& problem) {
  Choices choices;
  const auto cost = [&](const IndexedNode& node, std::span<const double> children) {
    return TreeCost(OwnCost(problem, node), children);
  };
  return PickBy(problem, cost, choices);
}

// Prices a node as if all classes that could use a child shared its cost. That finds what pays only
// once several of them agree.
std::optional<Picks> PickByShares(const DagProblem& problem) {
  const ClassGraph& graph = problem.graph;
  std::vector<uint32_t> sharers(graph.class_count());
  std::vector<ClassId> last_sharer(graph.class_count(), kNoId);
  for (const IndexedNode& node : graph.nodes()) {
    for (const ClassId child : node) {
      const uint32_t number = graph.Number(child);
      if (std::exchange(last_sharer[number], node.eclass) != node.eclass) ++sharers[number];
    }
  }
  Choices choices;
  std::vector<double> shares;
  const auto cost = [&](const IndexedNode& node, std::span<const double> children) {
    shares.clear();
    for (size_t i = 0; i < node.arity(); ++i) {
      shares.push_back(children[i] / sharers[graph.Number(node[i])]);
    }
    return TreeCost(OwnCost(problem, node), shares);
  };
  return PickBy(problem, cost, choices);
}

// Prices a node by the DAG below it. What lies beyond its allowance of steps is priced as a tree.
std::optional<Picks> PickByDagCost(const DagProblem& problem) {
  const ClassGraph& graph = problem.graph;
  Choices choices;
  std::vector<size_t> seen_in(graph.class_count());
  size_t walk = 0;
  std::vector<uint32_t> below;
  const auto cost = [&](const IndexedNode& node, std::span<const double> children) {
    below.clear();
    ++walk;
    const auto visit_children = [&](const Node& parent) {
      for (const ClassId child : parent) {
        const uint32_t number = graph.Number(child);
        if (std::exchange(seen_in[number], walk) != walk) below.push_back(number);
      }
    };
    visit_children(node);
    double sum = OwnCost(problem, node);
    for (size_t next = 0; next < below.size(); ++next) {
      const Choice& choice = choices[below[next]];
      const bool open = next < problem.StepsPerNode();
      sum += open ? problem.costs[choice.position] : choice.cost;
      if (open) visit_children(graph.nodes()[choice.position]);
    }
    return std::min(sum, TreeCost(OwnCost(problem, node), children));
  };
  return PickBy(problem, cost, choices);
}

Selection Describe(const DagProblem& problem, const Picks& picks) {
  Selection selection;
  std::vector<double> tree_costs(picks.size());
  std::vector<double> children;
  for (const uint32_t number : problem.Reached(picks, problem.roots)) {
    const IndexedNode& node = problem.graph.nodes()[picks[number]];
    children.clear();
    for (const ClassId child : node) children.push_back(tree_costs[problem.graph.Number(child)]);
    tree_costs[number] = TreeCost(OwnCost(problem, node), children);
    selection.dag_cost += OwnCost(problem, node);
    selection.nodes.push_back(node);
  }
  for (const uint32_t root : problem.roots) selection.tree_cost += tree_costs[root];
  return selection;
}

void Improve(const DagProblem& problem, Picks& best) {
  ImproveLocally(problem, best);
  for (const auto start : {PickByDagCost, PickByShares}) {
    std::optional<Picks> picks = start(problem);
    if (!picks) return;
    ImproveLocally(problem, *picks);
    if (problem.DagCost(*picks) < problem.DagCost(best)) best = *std::move(picks);
  }
  SearchExactly(problem, best);
}

std::optional<Selection> Select(const EGraph& graph, std::span<const ClassId> roots,
                                const NodeCost& cost, Budget* budget, bool sharing) {
  ClassGraph classes(graph, budget);
  if (!classes.Afford(classes.nodes().size() * sizeof(double))) return std::nullopt;
  const DagProblem problem = MakeProblem(classes, roots, cost);
  std::optional<Picks> picks = PickByTreeCost(problem);
  if (!picks) return std::nullopt;
  const bool is_bounded = SettleNegativeCosts(problem, *picks);
  if (sharing) Improve(problem, *picks);
  Selection selection = Describe(problem, *picks);
  if (!sharing && !is_bounded) selection.tree_cost = -kNoCost;
  return selection;
}

}  // namespace

std::optional<Selection> SelectTree(const EGraph& graph, std::span<const ClassId> roots,
                                    const NodeCost& cost, Budget* budget) {
  return Select(graph, roots, cost, budget, false);
}

std::optional<Selection> SelectDag(const EGraph& graph, std::span<const ClassId> roots,
                                   const NodeCost& cost, Budget* budget) {
  return Select(graph, roots, cost, budget, true);
}

}  // namespace sketchsat::egraph
