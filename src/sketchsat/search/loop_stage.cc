#include "sketchsat/search/loop_stage.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/algebra/stage.h"
#include "sketchsat/search/algebra/steps.h"
#include "sketchsat/search/planner/candidates.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {
namespace {

struct Candidate {
  const Rewritten* start;
  planner::Draft draft;
};

// The program, and the others that the user's rules make of it.
std::vector<Rewritten> Starts(const StageContext& context, const Program& program,
                              const Stage& stage, const SizeValues& params) {
  std::vector<Rewritten> starts = {{.program = program}};
  const RuleBook* book = context.options.rules;
  if (book == nullptr || !book->has_user_rules()) return starts;
  Alternatives alternatives = FindAlternatives(
      program, stage, *book, context.budget,
      {.params = params, .run = context.RunOptions(), .explain = context.options.explain});
  // That saturation has bounds of its own, which do not end the stage.
  const egraph::StopReason stop = context.report.stop;
  context.Record(alternatives.report);
  context.report.stop = context.budget.exhausted().value_or(stop);
  std::ranges::move(alternatives.programs, std::back_inserter(starts));
  return starts;
}

// Brings the source and all candidates together in one e-class, and extracts under the sketch.
const Candidate& Cheapest(const StageContext& context, const Term& source,
                          const std::vector<Candidate>& candidates, const Stage& stage,
                          const SizeValues& params) {
  TermGraph graph(candidates[0].draft.term(), {.pool = &context.pool});
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    graph.MergeIntoRoot(candidate.draft.term(), "loopRules");
  }
  const TermCost cost = CostFor(stage, {.params = params, .cost = context.options.cost});
  const Term best = candidates.size() == 1 ? nullptr : Extract(graph, stage.sketch, cost);
  graph.MergeIntoRoot(source, "toIndexForm");
  context.report.enodes = std::max(context.report.enodes, graph.egraph().node_count());
  context.report.eclasses = std::max(context.report.eclasses, graph.egraph().class_count());
  if (context.report.egraph_json.empty()) context.Inspect(graph);
  const auto chosen = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return best && context.pool.FromTerm(candidate.draft.term()) == context.pool.FromTerm(best);
  });
  return chosen == candidates.end() ? candidates[0] : *chosen;
}

}  // namespace

std::optional<Handover> RunLoopStage(const StageContext& context, const Handover& from,
                                     const Stage& stage, const SizeValues& params,
                                     planner::Obstacle& obstacle) {
  const std::vector<Rewritten> starts = Starts(context, from.program, stage, params);
  const auto unscheduled = [&](const Rewritten& start) {
    return &start == starts.data() ? from.unscheduled : nullptr;
  };
  std::vector<Candidate> candidates;
  for (const Rewritten& start : starts) {
    for (planner::Draft& draft :
         planner::FindCandidates(context, start.program, unscheduled(start), stage, obstacle)) {
      candidates.push_back({&start, std::move(draft)});
    }
  }
  if (candidates.empty()) return std::nullopt;

  const auto& [start, draft] = Cheapest(context, from.program.body, candidates, stage, params);
  context.report.guides = draft.Guides();
  std::vector<RewriteStep>& derivation = context.report.derivation;
  derivation = start->steps;
  derivation.insert(derivation.end(), draft.derivation().begin(), draft.derivation().end());
  Handover next = {start->program, unscheduled(*start) ? from.unscheduled : start->program.body};
  next.program.body = draft.term();
  return next;
}

}  // namespace sketchsat
