#include <numeric>
#include <utility>

#include "sketchsat/extract/internal/cheapest.h"
#include "sketchsat/extract/internal/dag_problem.h"

namespace sketchsat::egraph {
namespace {

constexpr int kPasses = 6;

// Counts the uses of each class, so that a change of one pick is priced by visiting only the
// classes that it brings in or lets go.
class LocalSearch {
 public:
  LocalSearch(const DagProblem& problem, Picks& picks)
      : problem_(problem), graph_(problem.graph), picks_(picks), states_(picks.size()) {
    std::vector<uint32_t> all(picks.size());
    std::iota(all.begin(), all.end(), 0);
    uint32_t rank = 0;
    for (const uint32_t number : problem.Reached(picks, all)) states_[number].rank = ++rank;
    for (const uint32_t root : problem.roots) ++states_[root].uses;
    for (const uint32_t number : problem.Reached(picks, problem.roots)) {
      for (const ClassId child : graph_.nodes()[picks[number]])
        ++states_[graph_.Number(child)].uses;
    }
  }

  // Returns whether it changed anything.
  bool Pass() {
    bool improved = false;
    for (const uint32_t number : problem_.Reached(picks_, problem_.roots)) {
      const auto [first, last] = problem_.NodesOf(number);
      for (uint32_t position = first; position < last && states_[number].uses > 0; ++position) {
        if (!graph_.Step()) return false;
        if (position != picks_[number] && TryPick(number, position)) improved = true;
      }
    }
    return improved;
  }

 private:
  struct State {
    int64_t uses = 0;
    uint32_t rank = 0;  // no less than that of any child of the pick
    bool seen = false;
  };

  bool TryPick(uint32_t number, uint32_t position) {
    steps_left_ = problem_.StepsPerNode();
    log_.clear();
    const double gained = Use(position, 1);
    const double freed = gained == kNoCost ? kNoCost : Use(picks_[number], -1);
    if (freed != kNoCost && IsClearlyLess(gained, freed) && MoveBelow(number, position)) {
      picks_[number] = position;
      return true;
    }
    for (const auto& [changed, by] : log_) states_[changed].uses -= by;
    return false;
  }

  // Takes a node into the selection, or out of it, and returns the cost of all that comes or goes
  // with it: kNoCost if that has no term or takes too long.
  double Use(uint32_t position, int by) {
    double cost = 0;
    for (pending_.assign(1, position); !pending_.empty();) {
      const uint32_t next = pending_.back();
      pending_.pop_back();
      if (next == kNoId || steps_left_-- == 0) return kNoCost;
      cost += problem_.costs[next];
      for (const ClassId child : graph_.nodes()[next]) {
        const uint32_t number = graph_.Number(child);
        log_.emplace_back(number, by);
        states_[number].uses += by;
        if (states_[number].uses == (by > 0 ? 1 : 0)) pending_.push_back(picks_[number]);
      }
    }
    return cost;
  }

  // Ranks all that a node reaches no higher than a class, unless it reaches the class itself.
  bool MoveBelow(uint32_t number, uint32_t position) {
    const uint32_t rank = states_[number].rank;
    pending_.clear();
    const auto visit_children = [&](uint32_t of) {
      for (const ClassId child : graph_.nodes()[of]) {
        State& state = states_[graph_.Number(child)];
        if (state.rank >= rank && !std::exchange(state.seen, true)) {
          pending_.push_back(graph_.Number(child));
        }
      }
    };
    visit_children(position);
    size_t next = 0;
    for (; next < pending_.size() && next < steps_left_ && !states_[number].seen; ++next) {
      visit_children(picks_[pending_[next]]);
    }
    const bool acyclic = next == pending_.size() && !states_[number].seen;
    for (const uint32_t visited : pending_) {
      states_[visited].seen = false;
      if (acyclic) states_[visited].rank = rank;
    }
    return acyclic;
  }

  const DagProblem& problem_;
  ClassGraph& graph_;
  Picks& picks_;
  std::vector<State> states_;
  size_t steps_left_ = 0;
  std::vector<std::pair<uint32_t, int>> log_;  // of the changes to uses, to undo them
  std::vector<uint32_t> pending_;
};

}  // namespace

void ImproveLocally(const DagProblem& problem, Picks& picks) {
  LocalSearch search(problem, picks);
  for (int pass = 0; pass < kPasses && search.Pass();) ++pass;
}

}  // namespace sketchsat::egraph
