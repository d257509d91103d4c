#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sketchsat/extract/internal/class_graph.h"

// The search for a cheap DAG. Classes go by their numbers here, and nodes by their positions.
namespace sketchsat::egraph {

// A node for each class, or kNoId. Following picks never leads in a circle.
using Picks = std::vector<uint32_t>;

struct DagProblem {
  ClassGraph& graph;
  std::vector<uint32_t> roots;
  std::vector<double> costs;

  // The position of the first node of a class, and the one after its last.
  std::pair<uint32_t, uint32_t> NodesOf(uint32_t number) const;

  // The classes that `starts` reach by way of the picks, children first.
  std::vector<uint32_t> Reached(const Picks& picks, const std::vector<uint32_t>& starts) const;
  double DagCost(const Picks& picks) const;

  // How many steps a heuristic may spend on each node: plenty in a small e-graph, and a constant
  // number in a large one.
  size_t StepsPerNode() const {
    constexpr size_t kSteps = 20'000'000;
    return std::max<size_t>(24, kSteps / (costs.size() + 1));
  }
};

// Whether `a` is less than `b` by more than rounding explains.
inline bool IsClearlyLess(double a, double b) { return a < b * (b < 0 ? 1 + 1e-12 : 1 - 1e-12); }

// Makes the picks those of the least tree cost, which taking classes from the cheapest up does not
// give if a cost is negative. `picks` has a node for each class that has a term. Returns false,
// and leaves them, if there is no least cost.
bool SettleNegativeCosts(const DagProblem& problem, Picks& picks);

// Changes one pick at a time for as long as that lowers the cost. Each root has a pick.
void ImproveLocally(const DagProblem& problem, Picks& picks);

// Tries all selections by branch and bound, as far as a fixed amount of work goes. `picks` gives
// the first bound, and has a node for each class that has a term.
void SearchExactly(const DagProblem& problem, Picks& picks);

}  // namespace sketchsat::egraph
