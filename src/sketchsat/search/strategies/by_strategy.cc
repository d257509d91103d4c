#include "sketchsat/search/strategies/by_strategy.h"

#include <memory>
#include <utility>

#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/planner/accept.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/strategies/runner.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::strategies {
namespace {

// The subject, if it has the sketch. Its arrays are fused, or kept from fusion, if that takes it.
std::optional<Change> WithSketch(StageContext& context, const Subject& subject) {
  const Sketch& sketch = context.stage.sketch;
  if (!planner::IsLoopSketch(sketch) || sketch->is_auto) {
    if (HoldsAt(context, subject, {}, sketch)) return Change{subject};
    context.obstacle.place = FindNearMiss(TermGraph(subject.program.body), sketch).unmet->place;
    return std::nullopt;
  }
  Change change = {Indexed(subject, context.search.loops)};
  planner::Draft draft(context, change.subject.program, sketch);
  if (!planner::HasSketch(draft)) draft.Try(moves::FuseArrays{planner::ArraysNamedIn(sketch)});
  const std::optional<planner::Planned> accepted = planner::Accept(std::move(draft));
  if (!accepted || !accepted->satisfies) return std::nullopt;
  if (context.search.options.explain) {
    if (subject.form != Subject::Form::kIndexed)
      change.derivation = {{"toIndexForm", true, change.subject.program.body}};
    for (RewriteStep& step : accepted->draft.Derivation())
      change.derivation.push_back(std::move(step));
  }
  change.subject.program.body = accepted->draft.term();
  return change;
}

}  // namespace

std::optional<Handover> RunStrategy(StageContext& context) {
  const Strategy& strategy = *context.stage.strategy;
  Runner runner(context, *strategy.scope);
  runner.words().Check(*strategy.body);

  Subject start = {context.from.program};
  start.program.body = LabelLoops(start.program.body, context.search.loops);
  // Arrays that an earlier stage has left apart stay so.
  if (context.from.unscheduled || context.from.has_loops) start.form = Subject::Form::kRewritten;
  const Outcome outcome =
      runner.Run(*strategy.body, std::make_shared<Reached>(Reached{std::move(start)}));
  if (!outcome.reached) {
    runner.Blame(*outcome.refusal);
    return std::nullopt;
  }
  Runner::State state = runner.Commit(outcome.reached, Settle(context, outcome.reached->subject));
  std::optional<Change> checked = WithSketch(context, state->subject);
  if (!checked) {
    runner.Report(*state);
    runner.Blame({Refusal::Weight::kForbidden, context.obstacle.place,
                  "its result does not have this part of the sketch", "", state});
    return std::nullopt;
  }
  state = runner.Commit(state, *std::move(checked));

  Handover next = {state->subject.program};
  next.has_loops = state->subject.form != Subject::Form::kWritten;
  context.Join(context.from.program.body, next.program.body, {});
  runner.Report(*state);
  // As after a search, so that the same loops give the same code.
  next.program.body = context.graph.Read(context.graph.pool().FromTerm(next.program.body));
  return next;
}

}  // namespace sketchsat::strategies
