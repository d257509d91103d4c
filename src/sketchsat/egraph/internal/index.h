#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/internal/node_table.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

// A copy of the live nodes, sorted by class, operator, first child and age. Matching reads nothing
// else, so it can go on while the e-graph changes.
class Index {
 public:
  using Nodes = std::span<const IndexedNode>;

  static constexpr size_t kBytesPerNode = sizeof(IndexedNode) + 2 * sizeof(uint32_t);
  static constexpr size_t kBytesPerId = sizeof(uint32_t);

  // `roots` gives the canonical class of each id. The entries whose class has changed take note of
  // it, and of `epoch`.
  void Build(NodeTable& table, const Buffer<ClassId>& roots, uint32_t epoch, Workers& workers);

  // Makes the children canonical, for an e-graph whose repair was cut short.
  void Canonicalize(const Buffer<ClassId>& roots, NodeTable& table);

  // Ids from this one on are newer than the index.
  NodeId id_bound() const { return id_bound_; }
  size_t operator_bound() const { return operator_bound_; }

  Nodes all() const { return nodes_.Slice(0, nodes_.size()); }
  std::span<const ClassId> classes() const { return classes_.Slice(0, classes_.size()); }

  Nodes Of(ClassId canonical) const {
    return nodes_.Slice(class_starts_[canonical], class_starts_[canonical + 1]);
  }
  Nodes Of(ClassId canonical, Operator op) const {
    return Narrow(Of(canonical), op, [](const Node& node) { return node.op(); });
  }
  // `nodes` are of one class and operator.
  static Nodes WithFirstChild(Nodes nodes, ClassId child) {
    return Narrow(nodes, child, FirstChild);
  }

  std::span<const uint32_t> PositionsOf(Operator op) const {
    if (op >= operator_bound_) return {};
    return positions_.Slice(operator_starts_[op], operator_starts_[op + 1]);
  }

  void PrefetchStart(ClassId canonical) const { __builtin_prefetch(&class_starts_[canonical]); }
  void PrefetchNodes(ClassId canonical) const {
    __builtin_prefetch(nodes_.data() + class_starts_[canonical]);
  }

 private:
  static ClassId FirstChild(const Node& node) { return node.arity() == 0 ? 0 : node[0]; }

  template <typename Key>
  static Nodes Narrow(Nodes nodes, uint32_t wanted, Key key) {
    if (nodes.empty()) return nodes;
    const uint32_t least = key(nodes.front());
    const uint32_t most = key(nodes.back());
    if (wanted < least || wanted > most) return {};
    auto from = nodes.begin();
    auto to = nodes.end();
    if (least != wanted) {
      from = std::partition_point(from, to, [&](const Node& node) { return key(node) < wanted; });
    }
    if (most != wanted) {
      to = std::partition_point(from, to, [&](const Node& node) { return key(node) == wanted; });
    }
    return {from, to};
  }

  void CountClasses(NodeTable& table, const Buffer<ClassId>& roots, uint32_t epoch);
  void CopyNodes(const NodeTable& table, const Buffer<ClassId>& roots, Workers& workers);
  void SortClasses(Workers& workers);
  void ListOperators();

  NodeId id_bound_ = 0;
  size_t operator_bound_ = 0;
  Buffer<IndexedNode> nodes_;
  Buffer<ClassId> classes_;
  Buffer<uint32_t> class_starts_;  // in nodes_, by id
  Buffer<uint32_t> positions_;
  Buffer<uint32_t> operator_starts_;  // in positions_
};

}  // namespace sketchsat::egraph
