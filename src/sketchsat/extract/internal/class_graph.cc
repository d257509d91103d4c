#include "sketchsat/extract/internal/class_graph.h"

#include <numeric>

namespace sketchsat::egraph {

ClassGraph::ClassGraph(const EGraph& graph, Budget* budget)
    : graph_(graph), classes_(graph.Classes()), nodes_(graph.AllNodes()), budget_(budget) {
  groups_.Assign(graph.id_bound() / kGroup + 1, Group{});
  for (uint32_t number = 0; number < classes_.size(); ++number) {
    Group& group = groups_[classes_[number] / kGroup];
    if (group.classes == 0) group.first_number = number;
    group.classes |= uint32_t{1} << classes_[number] % kGroup;
  }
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
  for (const IndexedNode& node : nodes_) {
    if (!Step()) return false;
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
