#include "sketchsat/extract/internal/class_graph.h"

#include <numeric>

namespace sketchsat::egraph {

ClassGraph::ClassGraph(const EGraph& graph, Budget* budget)
    : graph_(graph),
      classes_(graph.Classes()),
      nodes_(graph.AllNodes()),
      ids_(graph.id_bound()),
      last_positions_(nodes_.size()),
      budget_(budget) {
  for (const ClassId id : classes_) ids_.Add(id);
}

bool ClassGraph::Afford(size_t bytes) {
  constexpr size_t kTrifle = size_t{1} << 16;
  if (budget_ != nullptr && ok_ && (bytes == 0 || bytes > kTrifle)) ok_ = !budget_->Check(bytes);
  return ok_;
}

bool ClassGraph::FindUsers() {
  if (!user_starts_.empty()) return ok_;
  // Each start is kept one place to the right, where filling moves it on to the end.
  user_starts_.Assign(class_count() + 1, 0);
  size_t edges = 0;
  for (uint32_t position = 0; position < nodes_.size(); ++position) {
    if (!Step()) return false;
    const IndexedNode& node = nodes_[position];
    const bool last = position + 1 == nodes_.size() || nodes_[position + 1].eclass != node.eclass;
    if (last) last_positions_.Add(position);
    for (const ClassId child : node) ++user_starts_[Number(child) + 1];
    edges += node.arity();
  }
  if (!Afford(edges * sizeof(uint32_t))) return false;
  std::exclusive_scan(user_starts_.begin(), user_starts_.end(), user_starts_.data(), 0U);
  users_.Resize(edges);
  for (uint32_t position = 0; position < nodes_.size() && Step(); ++position) {
    for (const ClassId child : nodes_[position]) {
      users_[user_starts_[Number(child) + 1]++] = position;
    }
  }
  return ok_;
}

}  // namespace sketchsat::egraph
