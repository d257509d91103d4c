#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include "sketchsat/extract/extract.h"
#include "sketchsat/extract/internal/class_graph.h"

namespace sketchsat::egraph {

inline constexpr double kNoCost = std::numeric_limits<double>::infinity();

// The cheapest way known for a class to satisfy a part of a sketch.
struct Choice {
  double cost = kNoCost;
  uint32_t position = kNoId;  // of the node; kNoId if the choice is that of an inner part
  uint16_t child = 0;         // for `contains`, the one that holds the subterm
};

// A choice for each class, by its number.
using Choices = Buffer<Choice>;

// Makes the choices final from the cheapest up, as Dijkstra's algorithm does. A choice refers only
// to final ones, so none is part of a cycle, whatever the costs.
class ChoiceQueue {
 public:
  ChoiceQueue(const ClassGraph& graph, Choices& choices)
      : graph_(graph), choices_(choices), final_(choices.size()) {}

  bool IsFinal(uint32_t number) const { return final_[number]; }

  // Takes the offer if it is cheaper, or as cheap and of an older node.
  void Offer(uint32_t number, const Choice& offer) {
    if (final_[number] || !IsBetter(graph_, offer, choices_[number])) return;
    if (offer.cost < choices_[number].cost) queue_.emplace(offer.cost, number);
    choices_[number] = offer;
  }

  // The number of the class that is final next, or kNoId.
  uint32_t Pop() {
    for (; !queue_.empty(); queue_.pop()) {
      const uint32_t number = queue_.top().second;
      if (final_[number]) continue;
      final_[number] = true;
      return number;
    }
    return kNoId;
  }

  static bool IsBetter(const ClassGraph& graph, const Choice& offer, const Choice& held) {
    if (offer.cost != held.cost) return offer.cost < held.cost;
    return held.position != kNoId &&
           graph.nodes()[offer.position].id < graph.nodes()[held.position].id;
  }

 private:
  using Item = std::pair<double, uint32_t>;

  const ClassGraph& graph_;
  Choices& choices_;
  std::vector<bool> final_;
  std::priority_queue<Item, std::vector<Item>, std::greater<>> queue_;
};

// A cost plus those of the children. It stays finite unless `own` is not, though a DAG of a few
// thousand nodes may be a tree of more than a double can count.
inline double TreeCost(double own, std::span<const double> children) {
  constexpr double kMost = std::numeric_limits<double>::max();
  if (own == kNoCost) return own;
  return std::clamp(std::accumulate(children.begin(), children.end(), own), -kMost, kMost);
}

// Chooses the cheapest term of each class. `cost` may read the choices of the node's descendants.
// With a class number as `until`, it stops once that one is final. Meaningless if the budget runs
// out.
void ChooseCheapest(ClassGraph& graph, const CostFunction& cost, Choices& choices,
                    uint32_t until = kNoId);

}  // namespace sketchsat::egraph
