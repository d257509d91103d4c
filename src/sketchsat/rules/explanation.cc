#include "sketchsat/rules/explanation.h"

#include <algorithm>
#include <utility>

#include "sketchsat/egraph/explain.h"

namespace sketchsat {
namespace {

egraph::Expr ToExpr(TermPool& pool, const Term& term) {
  egraph::Expr expr;
  absl::flat_hash_map<TermId, uint32_t> positions;
  const auto add = [&](const auto& self, TermId id) -> uint32_t {
    if (const auto known = positions.find(id); known != positions.end()) return known->second;
    std::vector<uint32_t> children(pool.arity(id));
    for (size_t i = 0; i < children.size(); ++i) children[i] = self(self, pool.child(id, i));
    const HeadId head = pool.head_of(id);
    return positions[id] =
               expr.Add(static_cast<egraph::Operator>(pool.op(head)), head, std::move(children));
  };
  add(add, pool.FromTerm(term));
  return expr;
}

}  // namespace

std::optional<std::vector<RewriteStep>> Explain(const TermGraph& graph, const Term& from,
                                                const Term& to) {
  std::optional<std::vector<egraph::Step>> found =
      egraph::Explain(graph.egraph(), ToExpr(graph.pool(), from), ToExpr(graph.pool(), to));
  if (!found) return std::nullopt;

  // The e-graph's path may come back to a term that it has been at; such detours are cut out.
  std::vector<RewriteStep> steps;
  std::vector<TermId> visited = {graph.pool().FromTerm(from)};
  for (egraph::Step& step : *found) {
    Term result = graph.Read(step.result);
    const TermId id = graph.pool().FromTerm(result);
    if (const auto earlier = std::ranges::find(visited, id); earlier != visited.end()) {
      visited.erase(earlier + 1, visited.end());
      steps.resize(visited.size() - 1);
      continue;
    }
    visited.push_back(id);
    steps.push_back({std::move(step.rule), step.forward, std::move(result)});
  }
  return steps;
}

}  // namespace sketchsat
