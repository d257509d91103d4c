#include "sketchsat/extract/internal/cheapest.h"
#include "sketchsat/extract/internal/dag_problem.h"

namespace sketchsat::egraph {
namespace {

constexpr size_t kMaxClasses = 500;  // in a selection: it bounds the depth of the recursion
constexpr size_t kSteps = 4'000'000;

class ExactSearch {
 public:
  ExactSearch(const DagProblem& problem, Picks& best)
      : problem_(problem),
        graph_(problem.graph),
        best_(best),
        best_cost_(problem.DagCost(best)),
        picks_(best.size(), kNoId),
        needed_(best.size()),
        least_(best.size(), kNoCost),
        seen_at_(best.size()) {
    for (uint32_t position = 0; position < problem.costs.size(); ++position) {
      const uint32_t number = graph_.Number(graph_.nodes()[position].eclass);
      if (best[number] != kNoId) least_[number] = std::min(least_[number], problem.costs[position]);
    }
  }

  void Run() {
    double bound = 0;
    for (uint32_t number = 0; number < least_.size(); ++number) bound += Credit(number);
    for (const uint32_t root : problem_.roots) bound += Need(root);
    Pick(0, bound);
  }

 private:
  // What a class that is not needed yet may still take off the cost.
  double Credit(uint32_t number) const { return std::min(least_[number], 0.0); }

  // Returns what this adds to the bound.
  double Need(uint32_t number) {
    if (needed_[number]) return 0;
    needed_[number] = true;
    order_.push_back(number);
    return least_[number] - Credit(number);
  }

  // Picks for order_[next] and on. `bound` counts the needed classes without a pick at their least,
  // and the others at their credit.
  void Pick(size_t next, double bound) {
    if (!IsClearlyLess(bound, best_cost_) || order_.size() > kMaxClasses) return;
    if (next == order_.size()) {
      double cost = 0;
      for (const uint32_t number : order_) cost += problem_.costs[picks_[number]];
      steps_ += order_.size();
      if (!IsClearlyLess(cost, best_cost_)) return;
      for (const uint32_t number : order_) best_[number] = picks_[number];
      best_cost_ = cost;
      return;
    }
    const uint32_t number = order_[next];
    const size_t needed = order_.size();
    const auto [first, last] = problem_.NodesOf(number);
    for (uint32_t position = first; position < last; ++position) {
      if (++steps_ > kSteps || !graph_.Step()) break;
      if (Reaches(position, number, steps_)) continue;
      double raised = bound + (problem_.costs[position] - least_[number]);
      for (const ClassId child : graph_.nodes()[position]) raised += Need(graph_.Number(child));
      picks_[number] = position;
      Pick(next + 1, raised);
      for (; order_.size() > needed; order_.pop_back()) needed_[order_.back()] = false;
    }
    picks_[number] = kNoId;
  }

  bool Reaches(uint32_t position, uint32_t target, size_t walk) {
    const IndexedNode& node = graph_.nodes()[position];
    return std::any_of(node.begin(), node.end(), [&](ClassId child) {
      const uint32_t number = graph_.Number(child);
      ++steps_;
      if (number == target) return true;
      if (picks_[number] == kNoId || std::exchange(seen_at_[number], walk) == walk) return false;
      return Reaches(picks_[number], target, walk);
    });
  }

  const DagProblem& problem_;
  ClassGraph& graph_;
  Picks& best_;
  double best_cost_;
  Picks picks_;
  std::vector<bool> needed_;
  std::vector<uint32_t> order_;  // the needed classes
  std::vector<double> least_;    // the cost of the cheapest node of each class
  std::vector<size_t> seen_at_;
  size_t steps_ = 0;
};

}  // namespace

void SearchExactly(const DagProblem& problem, Picks& picks) { ExactSearch(problem, picks).Run(); }

}  // namespace sketchsat::egraph
