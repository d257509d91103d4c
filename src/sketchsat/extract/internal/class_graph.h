#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/extract/internal/ranks.h"

namespace sketchsat::egraph {

// What the bottom-up passes need beside a rebuilt e-graph: dense numbers for its classes, the
// edges from each class up to its users, and a budget to spend on the way.
class ClassGraph {
 public:
  ClassGraph(const EGraph& graph, Budget* budget);

  const EGraph& graph() const { return graph_; }
  size_t class_count() const { return classes_.size(); }
  std::span<const IndexedNode> nodes() const { return nodes_; }

  // Numbers follow the order of the classes.
  uint32_t Number(ClassId canonical) const { return ids_.Below(canonical); }
  ClassId Class(uint32_t number) const { return classes_[number]; }

  // Must succeed before ForEachUser is called. Only the first call costs anything.
  bool FindUsers();

  // Calls `visit(position, its class's number)` for each edge from a node to this class, in the
  // order of the nodes, unless `skip(that number)`. Returns whether the budget allowed it.
  template <typename Skip, typename Visit>
  bool ForEachUser(uint32_t number, Skip skip, Visit visit) {
    constexpr size_t kAhead = 8;
    const std::span<const uint32_t> users =
        users_.Slice(user_starts_[number], user_starts_[number + 1]);
    // Users lie anywhere, so each is fetched a few visits before its own.
    std::array<std::pair<uint32_t, uint32_t>, kAhead> fetched;
    size_t taken = 0;
    size_t visited = 0;
    const auto visit_at = [&](size_t i) {
      const auto [position, above] = fetched[i % kAhead];
      if (!skip(above)) visit(position, above);
    };
    for (const uint32_t position : users) {
      if (!Step()) return false;
      const uint32_t above = last_positions_.Below(position);
      if (skip(above)) continue;
      if (taken - visited == kAhead) visit_at(visited++);
      __builtin_prefetch(&nodes_[position]);
      fetched[taken++ % kAhead] = {position, above};
    }
    while (visited < taken) visit_at(visited++);
    return true;
  }

  // These say whether the budget allows a step of work, or this much memory. After one has said
  // no, all do.
  bool Step() { return ++steps_ % kStepsPerCheck == 0 ? Afford(0) : ok_; }
  bool Afford(size_t bytes);
  bool ok() const { return ok_; }

 private:
  static constexpr size_t kStepsPerCheck = 4096;

  const EGraph& graph_;
  std::span<const ClassId> classes_;
  std::span<const IndexedNode> nodes_;
  Ranks ids_;
  Ranks last_positions_;  // of each class's nodes
  Buffer<uint32_t> user_starts_;
  Buffer<uint32_t> users_;
  Budget* budget_;
  size_t steps_ = 0;
  bool ok_ = true;
};

}  // namespace sketchsat::egraph
