#include "sketchsat/egraph/internal/index.h"

#include <numeric>
#include <tuple>

#include "absl/container/inlined_vector.h"

namespace sketchsat::egraph {

void Index::Build(NodeTable& table, const Buffer<ClassId>& roots, uint32_t epoch,
                  Workers& workers) {
  id_bound_ = static_cast<NodeId>(roots.size());
  CountClasses(table, roots, epoch);
  CopyNodes(table, roots, workers);
  SortClasses(workers);
  ListOperators();
}

// Leaves the start of each class one place to the right, where copying moves it on to the end.
void Index::CountClasses(NodeTable& table, const Buffer<ClassId>& roots, uint32_t epoch) {
  class_starts_.Assign(id_bound_ + 1, 0);
  classes_.Resize(0);
  for (NodeId id = 0; id < id_bound_; ++id) {
    Entry& entry = table[id];
    const bool moved = entry.eclass != roots[id];
    entry.eclass = roots[id];
    if (entry.eclass == id) classes_.Append(id);
    if (!entry.live()) continue;
    if (moved) entry.epoch = epoch;
    ++class_starts_[entry.eclass + 1];
    operator_bound_ = std::max<size_t>(operator_bound_, entry.node.op() + 1);
  }
  std::exclusive_scan(class_starts_.begin(), class_starts_.end(), class_starts_.data(), 0U);
}

void Index::CopyNodes(const NodeTable& table, const Buffer<ClassId>& roots, Workers& workers) {
  nodes_.Resize(table.live_count());
  // Each thread fills an equal share of nodes_, from the classes that lie there.
  const size_t shares = workers.ThreadsFor(nodes_.size());
  absl::InlinedVector<ClassId, 4> bounds(shares + 1, id_bound_);
  for (size_t share = 0; share < shares; ++share) {
    uint32_t* starts = class_starts_.begin() + 1;
    bounds[share] =
        std::lower_bound(starts, class_starts_.end(), nodes_.size() * share / shares) - starts;
  }
  workers.Run(shares, [&](size_t share) {
    const ClassId first = bounds[share];
    const ClassId count = bounds[share + 1] - first;
    for (NodeId id = first; id < id_bound_; ++id) {
      if (roots[id] - first >= count) continue;
      const Entry& entry = table[id];
      if (!entry.live()) continue;
      nodes_[class_starts_[entry.eclass + 1]++] = {entry.node, id, entry.eclass, entry.epoch};
    }
  });
}

void Index::SortClasses(Workers& workers) {
  const auto before = [](const IndexedNode& a, const IndexedNode& b) {
    return std::tuple(a.op(), FirstChild(a), a.id) < std::tuple(b.op(), FirstChild(b), b.id);
  };
  // A range sorts the classes that start in it.
  workers.RunRanges(nodes_.size(), [&](size_t from, size_t to) {
    const ClassId* id = std::partition_point(classes_.begin(), classes_.end(),
                                             [&](ClassId c) { return class_starts_[c] < from; });
    for (; id != classes_.end() && class_starts_[*id] < to; ++id) {
      IndexedNode* first = nodes_.data() + class_starts_[*id];
      IndexedNode* last = nodes_.data() + class_starts_[*id + 1];
      if (last - first > 1) std::sort(first, last, before);
    }
  });
}

void Index::ListOperators() {
  operator_starts_.Assign(operator_bound_ + 1, 0);
  for (const IndexedNode& node : nodes_) ++operator_starts_[node.op() + 1];
  std::exclusive_scan(operator_starts_.begin(), operator_starts_.end(), operator_starts_.data(),
                      0U);
  positions_.Resize(nodes_.size());
  for (uint32_t position = 0; position < nodes_.size(); ++position) {
    positions_[operator_starts_[nodes_[position].op() + 1]++] = position;
  }
}

void Index::Canonicalize(const Buffer<ClassId>& roots, NodeTable& table) {
  NodeBuilder builder;
  for (Node& node : nodes_) {
    node = table.Keep(builder.Map(node, [&](ClassId child) { return roots[child]; }));
  }
  Workers alone;
  SortClasses(alone);
}

}  // namespace sketchsat::egraph
