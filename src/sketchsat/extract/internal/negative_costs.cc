// Bellman and Ford's method, on classes: sweeps lower each class's cost until none changes. A pick
// changes only for a cheaper one, so if the picks ever lead in a circle, going round it pays.
#include <cmath>
#include <utility>

#include "sketchsat/extract/internal/cheapest.h"
#include "sketchsat/extract/internal/dag_problem.h"

namespace sketchsat::egraph {
namespace {

class Sweeper {
 public:
  Sweeper(const DagProblem& problem, Picks picks)
      : problem_(problem), graph_(problem.graph), picks_(std::move(picks)), costs_(picks_.size()) {
    FindClasses();
  }

  // Nothing if the picks come to lead in a circle.
  std::optional<Picks> Settle() {
    while (PriceThePicks()) {
      bool changed = false;
      for (const uint32_t number : order_) changed |= Lower(number);
      if (!changed) return std::move(picks_);
    }
    return std::nullopt;
  }

 private:
  bool HasTerm(uint32_t position) const {
    const IndexedNode& node = graph_.nodes()[position];
    return problem_.costs[position] != kNoCost &&
           std::all_of(node.begin(), node.end(),
                       [&](ClassId child) { return picks_[graph_.Number(child)] != kNoId; });
  }

  // The classes that a term of a root can use: a cycle elsewhere does not matter. Children come
  // first where they can, so that one sweep settles all that is not on a cycle.
  void FindClasses() {
    std::vector<bool> seen(picks_.size());
    std::vector<std::pair<uint32_t, bool>> stack;  // a class, and whether its children are done
    for (const uint32_t root : problem_.roots) stack.emplace_back(root, false);
    while (!stack.empty()) {
      const auto [number, is_done] = stack.back();
      stack.pop_back();
      if (is_done) order_.push_back(number);
      if (seen[number]) continue;
      seen[number] = true;
      stack.emplace_back(number, true);
      const auto [first, last] = problem_.NodesOf(number);
      for (uint32_t position = first; position < last; ++position) {
        if (!HasTerm(position)) continue;
        for (const ClassId child : graph_.nodes()[position]) {
          stack.emplace_back(graph_.Number(child), false);
        }
      }
    }
  }

  // Of the node's term, and how much of it may be rounding.
  std::pair<double, double> CostOf(uint32_t position) {
    constexpr double kRounding = 1e-12;
    double error = kRounding * std::abs(problem_.costs[position]);
    children_.clear();
    for (const ClassId child : graph_.nodes()[position]) {
      error += kRounding * std::abs(children_.emplace_back(costs_[graph_.Number(child)]));
    }
    return {TreeCost(problem_.costs[position], children_), error};
  }

  // Returns false if they lead in a circle.
  bool PriceThePicks() {
    std::vector<bool> priced(picks_.size());
    for (const uint32_t number : problem_.Reached(picks_, order_)) {
      for (const ClassId child : graph_.nodes()[picks_[number]]) {
        if (!priced[graph_.Number(child)]) return false;
      }
      costs_[number] = CostOf(picks_[number]).first;
      priced[number] = true;
    }
    return true;
  }

  bool Lower(uint32_t number) {
    bool changed = false;
    const auto [first, last] = problem_.NodesOf(number);
    for (uint32_t position = first; position < last && graph_.Step(); ++position) {
      if (!HasTerm(position)) continue;
      const auto [cost, error] = CostOf(position);
      if (cost + error >= costs_[number]) continue;
      costs_[number] = cost;
      picks_[number] = position;
      changed = true;
    }
    return changed;
  }

  const DagProblem& problem_;
  ClassGraph& graph_;
  Picks picks_;
  std::vector<double> costs_;
  std::vector<uint32_t> order_;
  std::vector<double> children_;
};

}  // namespace

bool SettleNegativeCosts(const DagProblem& problem, Picks& picks) {
  if (std::ranges::none_of(problem.costs, [](double cost) { return cost < 0; })) return true;
  std::optional<Picks> settled = Sweeper(problem, picks).Settle();
  if (!settled) return false;
  picks = *std::move(settled);
  return true;
}

}  // namespace sketchsat::egraph
