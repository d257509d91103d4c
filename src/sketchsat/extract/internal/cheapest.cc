#include "sketchsat/extract/internal/cheapest.h"

namespace sketchsat::egraph {

void ChooseCheapest(ClassGraph& graph, const CostFunction& cost, Choices& choices, uint32_t until) {
  const std::span<const IndexedNode> nodes = graph.nodes();
  const size_t bytes = graph.class_count() * 2 * sizeof(Choice) + nodes.size() * sizeof(uint16_t);
  if (!graph.FindUsers() || !graph.Afford(bytes)) return;
  choices.Assign(graph.class_count(), Choice{});
  ChoiceQueue queue(graph, choices);
  std::vector<double> children;
  const auto offer = [&](uint32_t position) {
    const IndexedNode& node = nodes[position];
    const uint32_t number = graph.Number(node.eclass);
    if (choices[number].final) return;
    children.clear();
    for (const ClassId child : node) children.push_back(choices[graph.Number(child)].cost);
    queue.Offer(number, {cost(node, children), position});
  };

  Buffer<uint16_t> waiting;  // for this many children to be final
  waiting.Resize(nodes.size());
  for (uint32_t position = 0; position < nodes.size() && graph.Step(); ++position) {
    waiting[position] = static_cast<uint16_t>(nodes[position].arity());
    if (waiting[position] == 0) offer(position);
  }
  for (uint32_t number = queue.Pop(); number != kNoId && number != until; number = queue.Pop()) {
    for (const uint32_t user : graph.Users(number)) {
      if (!graph.Step()) return;
      if (--waiting[user] == 0) offer(user);
    }
  }
}

}  // namespace sketchsat::egraph
