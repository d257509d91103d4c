#include "sketchsat/extract/internal/cheapest.h"

#include "absl/container/flat_hash_map.h"

namespace sketchsat::egraph {
namespace {

constexpr size_t kFewChildren = 8;

}  // namespace

void ChooseCheapest(ClassGraph& graph, const CostFunction& cost, Choices& choices, uint32_t until) {
  const std::span<const IndexedNode> nodes = graph.nodes();
  if (!graph.FindUsers() || !graph.Afford(graph.class_count() * 2 * sizeof(Choice))) return;
  choices.Assign(graph.class_count(), Choice{});
  ChoiceQueue queue(graph, choices);
  std::vector<double> children;
  const auto offer = [&](uint32_t position, uint32_t number) {
    children.clear();
    for (const ClassId child : nodes[position]) {
      if (!queue.IsFinal(graph.Number(child))) return;
    }
    for (const ClassId child : nodes[position])
      children.push_back(choices[graph.Number(child)].cost);
    queue.Offer(number, {cost(nodes[position], children), position});
  };
  // A wide node counts its final children, since looking at all for each would be quadratic.
  absl::flat_hash_map<uint32_t, size_t> final_children;
  const auto visit = [&](uint32_t position, uint32_t number) {
    const size_t arity = nodes[position].arity();
    if (arity <= kFewChildren || ++final_children[position] == arity) offer(position, number);
  };

  for (uint32_t position = 0; position < nodes.size() && graph.Step(); ++position) {
    if (nodes[position].arity() == 0) offer(position, graph.Number(nodes[position].eclass));
  }
  const auto is_final = [&](uint32_t number) { return queue.IsFinal(number); };
  for (uint32_t number = queue.Pop(); number != kNoId && number != until; number = queue.Pop()) {
    if (!graph.ForEachUser(number, is_final, visit)) return;
  }
}

}  // namespace sketchsat::egraph
