#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/limits.h"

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
  uint32_t Number(ClassId canonical) const {
    const Group& group = groups_[canonical / kGroup];
    return group.first_number +
           CountBits(group.classes & ((uint32_t{1} << canonical % kGroup) - 1));
  }
  ClassId Class(uint32_t number) const { return classes_[number]; }

  // Must succeed before Users is called. Only the first call costs anything.
  bool FindUsers();
  // The positions of the nodes that have this class as a child, ascending, once for each edge.
  std::span<const uint32_t> Users(uint32_t number) const {
    return users_.Slice(user_starts_[number], user_starts_[number + 1]);
  }

  // These say whether the budget allows a step of work, or this much memory. After one has said
  // no, all do.
  bool Step() { return ++steps_ % kStepsPerCheck == 0 ? Afford(0) : ok_; }
  bool Afford(size_t bytes);
  bool ok() const { return ok_; }

 private:
  static constexpr size_t kStepsPerCheck = 4096;

  // Which of 32 ids are classes. Counting them is quicker than missing the cache in a plain table.
  static constexpr uint32_t kGroup = 32;
  struct Group {
    uint32_t classes = 0;
    uint32_t first_number = 0;
  };

  // std::popcount calls a library unless the compiler may assume the instruction.
  static uint32_t CountBits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  const EGraph& graph_;
  std::span<const ClassId> classes_;
  std::span<const IndexedNode> nodes_;
  Buffer<Group> groups_;
  Buffer<uint32_t> user_starts_;
  Buffer<uint32_t> users_;
  Budget* budget_;
  size_t steps_ = 0;
  bool ok_ = true;
};

}  // namespace sketchsat::egraph
