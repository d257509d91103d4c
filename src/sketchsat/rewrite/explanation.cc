#include "sketchsat/rewrite/explanation.h"

#include <utility>

#include "sketchsat/egraph/explain.h"

namespace sketchsat {
namespace {

uint32_t AddToExpr(const TermPool& pool, TermId term, egraph::Expr& expr,
                   absl::flat_hash_map<TermId, uint32_t>& added) {
  if (const auto known = added.find(term); known != added.end()) return known->second;
  std::vector<uint32_t> children(pool.arity(term));
  for (size_t i = 0; i < children.size(); ++i) {
    children[i] = AddToExpr(pool, pool.child(term, i), expr, added);
  }
  const HeadId head = pool.head_of(term);
  const uint32_t position = expr.Add(OperatorOf(pool.op(head)), head, std::move(children));
  return added[term] = position;
}

egraph::Expr ExprOf(TermPool& pool, const Term& term) {
  egraph::Expr expr;
  absl::flat_hash_map<TermId, uint32_t> added;
  AddToExpr(pool, pool.FromTerm(term), expr, added);
  return expr;
}

}  // namespace

std::optional<std::vector<RewriteStep>> Explain(const TermGraph& graph, const Term& from,
                                                const Term& to) {
  const std::optional<std::vector<egraph::Step>> proof =
      egraph::Explain(graph.egraph(), ExprOf(graph.pool(), from), ExprOf(graph.pool(), to));
  if (!proof) return std::nullopt;
  std::vector<RewriteStep> steps;
  for (const egraph::Step& step : *proof) {
    steps.push_back({step.rule, step.forward, graph.Read(step.result)});
  }
  return steps;
}

}  // namespace sketchsat
