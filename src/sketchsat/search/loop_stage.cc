#include "sketchsat/search/loop_stage.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/algebraic.h"
#include "sketchsat/search/nests/candidates.h"
#include "sketchsat/sketches/cost.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {
namespace {

struct Candidate {
  const Rewritten* start;
  nests::Draft draft;
};

// The program, and the others that the user's rules make of it.
std::vector<Rewritten> Starts(const Session& session, const Program& program, const Stage& stage,
                              const SizeValues& params) {
  std::vector<Rewritten> starts = {{.program = program}};
  const RuleBook* book = session.options.rules;
  if (book == nullptr || !book->has_user_rules()) return starts;
  Alternatives alternatives = FindAlternatives(
      program, stage, *book, session.budget,
      {.params = params, .run = session.RunOptions(), .explain = session.options.explain});
  // That saturation has bounds of its own, which do not end the stage.
  const egraph::StopReason stop = session.report.stop;
  session.Record(std::move(alternatives.report));
  session.report.stop = session.budget.exhausted().value_or(stop);
  std::ranges::move(alternatives.programs, std::back_inserter(starts));
  return starts;
}

// Brings the source and all candidates together in one e-class, and extracts under the sketch.
const Candidate& Cheapest(const Session& session, const Term& source,
                          const std::vector<Candidate>& candidates, const Stage& stage,
                          const SizeValues& params) {
  TermGraph graph(candidates[0].draft.term(), {.pool = &session.pool});
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    graph.MergeIntoRoot(candidate.draft.term(), "loopRules");
  }
  const bool is_default = stage.cost != "size" && session.options.cost;
  const TermCost cost = is_default ? session.options.cost : NamedCost(stage.cost, params);
  const Term best = candidates.size() == 1 ? nullptr : Extract(graph, stage.sketch, cost);
  graph.MergeIntoRoot(source, "toIndexForm");
  session.report.enodes = std::max(session.report.enodes, graph.egraph().node_count());
  session.report.eclasses = std::max(session.report.eclasses, graph.egraph().class_count());
  if (session.report.egraph_json.empty()) session.Inspect(graph);
  const auto chosen = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return best && session.pool.FromTerm(candidate.draft.term()) == session.pool.FromTerm(best);
  });
  return chosen == candidates.end() ? candidates[0] : *chosen;
}

}  // namespace

std::optional<Handover> RunLoopStage(const Session& session, const Handover& from,
                                     const Stage& stage, const SizeValues& params,
                                     nests::Obstacle& obstacle) {
  const std::vector<Rewritten> starts = Starts(session, from.program, stage, params);
  const auto unscheduled = [&](const Rewritten& start) {
    return &start == starts.data() ? from.unscheduled : nullptr;
  };
  std::vector<Candidate> candidates;
  for (const Rewritten& start : starts) {
    for (nests::Draft& draft :
         nests::FindCandidates(session, start.program, unscheduled(start), stage, obstacle)) {
      candidates.push_back({&start, std::move(draft)});
    }
  }
  if (candidates.empty()) return std::nullopt;

  const auto& [start, draft] = Cheapest(session, from.program.body, candidates, stage, params);
  session.report.guides = draft.Guides();
  std::vector<Rewrite>& derivation = session.report.derivation;
  for (const RewriteStep& step : start->steps) derivation.push_back({step.rule, step.result});
  derivation.insert(derivation.end(), draft.derivation().begin(), draft.derivation().end());
  Handover next = {start->program, unscheduled(*start) ? from.unscheduled : start->program.body};
  next.program.body = draft.term();
  return next;
}

}  // namespace sketchsat
