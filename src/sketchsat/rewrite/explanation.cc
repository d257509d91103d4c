// A rule sees the representatives that its classes had at the time, so the graph's nodes do not
// tell what it rewrote. The recorded equations do: they are between whole terms of the pool. Their
// congruence closure is built again here, with a forest that says why each two terms were joined
// (Nieuwenhuis and Oliveras, 2005), and each step of the result is one rule at one place.

#include "sketchsat/rewrite/explanation.h"

#include <algorithm>
#include <utility>

namespace sketchsat {
namespace {

constexpr size_t kMostSteps = 10'000;

using Equation = TermGraph::Equation;

class ProofForest {
 public:
  // An edge of a tree; by congruence if it has no equation.
  struct Edge {
    TermId to = kNoTerm;
    const Equation* equation = nullptr;
  };

  explicit ProofForest(const TermPool& pool) : pool_(pool), entries_(pool.term_count()) {}

  void Add(TermId term) {
    if (entries_[term].leader != kNoTerm) return;
    for (size_t i = 0; i < pool_.arity(term); ++i) Add(pool_.child(term, i));
    entries_[term].leader = term;
    for (size_t i = 0; i < pool_.arity(term); ++i) {
      entries_[Find(pool_.child(term, i))].parents.push_back(term);
    }
    LookForTwin(term);
    JoinPending();
  }

  void Assume(const Equation& equation) {
    Add(equation.from);
    Add(equation.to);
    pending_.emplace_back(equation.from, Edge{equation.to, &equation});
    JoinPending();
  }

  bool Equal(TermId a, TermId b) { return Find(a) == Find(b); }

  // The edges from one term to an equal one.
  std::vector<Edge> Path(TermId from, TermId to) const {
    std::vector<TermId> up = WayToRoot(from);
    std::vector<TermId> down = WayToRoot(to);
    while (!up.empty() && !down.empty() && up.back() == down.back()) {
      up.pop_back();
      down.pop_back();
    }
    std::vector<Edge> path;
    path.reserve(up.size() + down.size());
    for (const TermId term : up) path.push_back(entries_[term].edge);
    for (size_t i = down.size(); i-- > 0;)
      path.push_back({down[i], entries_[down[i]].edge.equation});
    return path;
  }

 private:
  struct Entry {
    TermId leader = kNoTerm;  // of the union-find; none until the term is added
    Edge edge{};
    std::vector<TermId> parents{};  // of a leader: the terms with a child in its class
  };

  TermId Find(TermId term) {
    while (entries_[term].leader != term) {
      term = entries_[term].leader = entries_[entries_[term].leader].leader;
    }
    return term;
  }

  std::vector<TermId> WayToRoot(TermId term) const {
    std::vector<TermId> way;
    for (; term != kNoTerm; term = entries_[term].edge.to) way.push_back(term);
    return way;
  }

  void LookForTwin(TermId term) {
    absl::InlinedVector<uint32_t, 4> signature = {pool_.head_of(term)};
    for (size_t i = 0; i < pool_.arity(term); ++i) signature.push_back(Find(pool_.child(term, i)));
    const auto [twin, is_new] = signatures_.try_emplace(std::move(signature), term);
    if (!is_new) pending_.emplace_back(term, Edge{twin->second});
  }

  void JoinPending() {
    while (!pending_.empty()) {
      auto [term, edge] = pending_.back();
      pending_.pop_back();
      if (Equal(term, edge.to)) continue;
      if (entries_[Find(term)].parents.size() > entries_[Find(edge.to)].parents.size()) {
        std::swap(term, edge.to);
      }
      const TermId smaller = Find(term);
      const TermId larger = Find(edge.to);
      // Turns the tree round so that `term` is its root, and hangs it on the other.
      while (term != kNoTerm) {
        const Edge old = std::exchange(entries_[term].edge, edge);
        edge = {std::exchange(term, old.to), old.equation};
      }
      entries_[smaller].leader = larger;
      for (const TermId parent : std::exchange(entries_[smaller].parents, {})) {
        LookForTwin(parent);
        entries_[larger].parents.push_back(parent);
      }
    }
  }

  const TermPool& pool_;
  std::vector<Entry> entries_;  // by term
  absl::flat_hash_map<absl::InlinedVector<uint32_t, 4>, TermId> signatures_;
  std::vector<std::pair<TermId, Edge>> pending_;
};

struct Step {
  const Equation* equation;
  bool forward;
  TermId result;
};

// A path may come back to a term that it has been at; such a detour is cut out.
void Append(std::vector<Step>& steps, TermId start, const Step& step) {
  if (step.result == start) return steps.clear();
  const auto earlier = std::ranges::find(steps, step.result, &Step::result);
  if (earlier == steps.end()) return steps.push_back(step);
  steps.erase(earlier + 1, steps.end());
}

class Explainer {
 public:
  Explainer(const ProofForest& forest, TermPool& pool) : forest_(forest), pool_(pool) {}

  // Incomplete if there are more than kMostSteps.
  std::vector<Step> Steps(TermId from, TermId to) {
    if (const auto known = known_.find(std::pair(from, to)); known != known_.end()) {
      return known->second;
    }
    std::vector<Step> steps;
    TermId at = from;
    for (const ProofForest::Edge& edge : forest_.Path(from, to)) {
      if (edge.equation != nullptr) {
        Append(steps, from, {edge.equation, edge.equation->from == at, edge.to});
      } else {
        for (const Step& step : StepsBelow(at, edge.to)) Append(steps, from, step);
      }
      at = edge.to;
      too_long_ = too_long_ || steps.size() > kMostSteps;
      if (too_long_) return {};
    }
    return known_[std::pair(from, to)] = steps;
  }

  bool too_long() const { return too_long_; }

 private:
  // For terms with one head and equal children.
  std::vector<Step> StepsBelow(TermId from, TermId to) {
    std::vector<TermId> children(pool_.arity(from));
    for (size_t i = 0; i < children.size(); ++i) children[i] = pool_.child(from, i);
    std::vector<Step> steps;
    for (size_t i = 0; i < children.size(); ++i) {
      for (const Step& step : Steps(children[i], pool_.child(to, i))) {
        children[i] = step.result;
        steps.push_back({step.equation, step.forward, pool_.Make(pool_.head_of(from), children)});
      }
    }
    return steps;
  }

  const ProofForest& forest_;
  TermPool& pool_;
  absl::flat_hash_map<std::pair<TermId, TermId>, std::vector<Step>> known_;
  bool too_long_ = false;
};

}  // namespace

std::optional<std::vector<RewriteStep>> Explain(const TermGraph& graph, const Term& from,
                                                const Term& to) {
  TermPool& pool = graph.pool();
  const TermId start = pool.FromTerm(from);
  const TermId end = pool.FromTerm(to);
  ProofForest forest(pool);
  forest.Add(start);
  forest.Add(end);
  for (const Equation& equation : graph.equations()) {
    if (forest.Equal(start, end)) break;
    forest.Assume(equation);
  }
  if (!forest.Equal(start, end)) return std::nullopt;
  Explainer explainer(forest, pool);
  std::vector<RewriteStep> steps;
  for (const Step& step : explainer.Steps(start, end)) {
    steps.push_back({step.equation->rule, step.forward, graph.Read(step.result)});
  }
  return explainer.too_long() ? std::nullopt : std::optional(std::move(steps));
}

}  // namespace sketchsat
