#include "sketchsat/extract/internal/dag_problem.h"

#include <utility>

namespace sketchsat::egraph {

std::pair<uint32_t, uint32_t> DagProblem::NodesOf(uint32_t number) const {
  const NodeRange nodes = graph.graph().Nodes(graph.Class(number));
  const auto first = static_cast<uint32_t>(nodes.begin() - graph.nodes().data());
  return {first, first + nodes.size()};
}

std::vector<uint32_t> DagProblem::Reached(const Picks& picks,
                                          const std::vector<uint32_t>& starts) const {
  std::vector<uint32_t> order;
  std::vector<bool> seen(picks.size());
  std::vector<std::pair<uint32_t, size_t>> open;  // a class, and its next child
  const auto visit = [&](uint32_t number) {
    if (!seen[number] && picks[number] != kNoId) open.emplace_back(number, 0);
    seen[number] = true;
  };
  for (const uint32_t start : starts) {
    for (visit(start); !open.empty();) {
      const IndexedNode& node = graph.nodes()[picks[open.back().first]];
      if (const size_t child = open.back().second++; child < node.arity()) {
        visit(graph.Number(node[child]));
      } else {
        order.push_back(open.back().first);
        open.pop_back();
      }
    }
  }
  return order;
}

double DagProblem::DagCost(const Picks& picks) const {
  double cost = 0;
  for (const uint32_t number : Reached(picks, roots)) cost += costs[picks[number]];
  return cost;
}

}  // namespace sketchsat::egraph
