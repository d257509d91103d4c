#include "sketchsat/search/algebra/steps.h"

#include <utility>

#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/algebra/rule_choice.h"
#include "sketchsat/sketches/cost.h"

namespace sketchsat {

TermCost CostFor(const Stage& stage, const AlgebraOptions& options) {
  return options.cost && stage.cost != "size" ? options.cost
                                              : NamedCost(stage.cost, options.params);
}

Bounds BoundsFor(const Stage& stage, const TermGraph& graph) {
  if (!stage.rules.empty()) return {stage.max_size, stage.max_rank};
  const TermId program = graph.representative(graph.root());
  const int64_t splits = std::ssize(SplitSizes(stage.sketch));
  return {stage.max_size.value_or(4 * int64_t{graph.pool().size(program)} + 200),
          stage.max_rank.value_or(graph.pool().rank(program) + 2 + 2 * splits)};
}

bool HasNamedLet(const Term& body) {
  return Any(body, [](const Node& node) { return node.op == Op::kLet && !node.name.empty(); });
}

bool HasLowering(const Term& body) {
  return Any(body, [](const Node& node) {
    return node.op == Op::kStore || node.loop.kind != LoopKind::kPlain;
  });
}

absl::StatusOr<Rewritten> Finish(const Program& program, Term body, const TermGraph& graph,
                                 const AlgebraOptions& options) {
  Rewritten result = {program};
  SKETCHSAT_ASSIGN_OR_RETURN(result.program.conditions, SizeConditions(body, program.conditions));
  if (options.explain) {
    result.steps = Explain(graph, program.body, body).value_or(std::vector<RewriteStep>());
  }
  result.program.body = std::move(body);
  return result;
}

}  // namespace sketchsat
