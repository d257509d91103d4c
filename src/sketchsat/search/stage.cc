// The five steps of a stage. All of them work on the context's one e-graph, and all that they add
// is equal to the program. docs/architecture.md follows an example through them.

#include "sketchsat/search/stage.h"

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/search/nests.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/saturate/planned.h"
#include "sketchsat/search/saturate/unplanned.h"
#include "sketchsat/search/strategies/by_strategy.h"

namespace sketchsat {

bool IsPlanned(const Stage& stage) {
  return !stage.strategy && stage.rules.empty() && planner::IsLoopSketch(stage.sketch);
}

Stage StageWithValues(Stage stage, const SizeValues& params) {
  stage.sketch = planner::WithValues(stage.sketch, params);
  for (RuleUse& use : stage.rules) {
    for (Size& size : use.sizes) size = WithValues(size, params);
  }
  stage.uses_values = true;
  return stage;
}

std::optional<Handover> RunStage(StageContext& context) {
  if (context.stage.strategy) return strategies::RunStrategy(context);
  // With nothing to plan, rules alone must lead to the sketch: steps 3 and 4 drop out.
  if (!IsPlanned(context.stage)) return SaturateUntilReached(context);

  // 1. Load. The program as it is written and its index form share a class.
  const Program source = LoadIndexForm(context);
  StageRules rules(context, source);
  Nests nests(context);

  // The library joins in only if the user's rules and the moves do not reach the sketch.
  for (const Round round : {Round::kUserRules, Round::kWithLibrary}) {
    // 2. Saturate under the rules, in both forms. The result is the programs that they lead to.
    const std::vector<Program> rewritten = rules.RewriteProgram(round);

    // 3. Plan. Moves take the source, and the cheapest of those programs, to the sketch's loops.
    // Each nest that they end in joins the class of the program.
    if (round == Round::kUserRules) nests.PlanSource(source);
    nests.PlanCheapest(rewritten, round);

    // 4. Saturate again, now that there are tiles and lanes for rules to match.
    rules.RewriteNests(round, nests);

    // 5. Extract the cheapest nest that satisfies the sketch.
    if (std::optional<Handover> result = nests.Extract()) return result;
  }
  return std::nullopt;
}

}  // namespace sketchsat
