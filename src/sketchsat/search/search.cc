#include "sketchsat/search/search.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sketchsat/egraph/dump.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/search/algebra/stage.h"
#include "sketchsat/search/failure.h"
#include "sketchsat/search/loop_stage.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/sketches/places.h"

namespace sketchsat {
namespace {

using egraph::StopReason;

class Searcher {
 public:
  Searcher(const Program& program, const Schedule& schedule, const SearchOptions& options)
      : options_(options),
        params_(schedule.ParamValues()),
        budget_(options.limits),
        now_{program} {}

  absl::Status Run(Stage stage, StageReport& report) {
    const double start = budget_.elapsed_seconds();
    const StageContext context = {options_, budget_, pool_, report};
    if (!general_in_params_) stage.sketch = planner::WithValues(stage.sketch, params_);
    planner::Obstacle obstacle;
    std::optional<Handover> next;
    if (stage.rules.empty() && planner::IsLoopSketch(stage.sketch)) {
      report.stop = StopReason::kImpossible;
      next = ByLoopRules(context, stage, obstacle);
    } else {
      SKETCHSAT_ASSIGN_OR_RETURN(next, ByAlgebra(context, stage, obstacle));
    }
    report.found = next.has_value();
    report.seconds = budget_.elapsed_seconds() - start;
    if (!next) {
      if (const std::optional<StopReason> limit = budget_.exhausted()) report.stop = *limit;
      report.reached = obstacle.closest ? obstacle.closest : now_.program.body;
      return StageFailure(stage, report, obstacle, budget_.limits());
    }
    now_ = *std::move(next);
    report.stop = StopReason::kFound;
    report.reached = now_.program.body;
    return absl::OkStatus();
  }

  void Finish(SearchResult& result) {
    result.program = std::move(now_.program);
    result.general_in_params = general_in_params_;
    result.seconds = budget_.elapsed_seconds();
  }

 private:
  std::optional<Handover> ByLoopRules(const StageContext& context, Stage stage,
                                      planner::Obstacle& obstacle) {
    std::optional<Handover> next = RunLoopStage(context, now_, stage, params_, obstacle);
    if (next || params_.empty() || !general_in_params_ || context.stopped()) return next;
    // The sketch may hold only for the values that its params have, as `n/t` over `32` does.
    stage.sketch = planner::WithValues(stage.sketch, params_);
    const Handover fixed = {Specialize(now_.program, params_), now_.unscheduled};
    planner::Obstacle same;
    next = RunLoopStage(context, fixed, stage, params_, same);
    general_in_params_ = !next;
    return next;
  }

  absl::StatusOr<std::optional<Handover>> ByAlgebra(const StageContext& context, const Stage& stage,
                                                    planner::Obstacle& obstacle) {
    const AlgebraOptions options = {
        .params = params_,
        .cost = options_.cost,
        .run = context.RunOptions(),
        .unscheduled = now_.unscheduled,
        .explain = options_.explain,
        .inspect = [&](const TermGraph& graph) { context.Inspect(graph); }};
    const RuleBook book = options_.rules != nullptr ? *options_.rules : RuleBook();
    SKETCHSAT_ASSIGN_OR_RETURN(AlgebraicResult outcome,
                               RunAlgebraicStage(now_.program, stage, book, budget_, options));
    context.report.stop = outcome.report.stop;
    context.Record(outcome.report);
    if (context.report.stop != StopReason::kFound) {
      obstacle = {.place = outcome.unmet ? outcome.unmet->place : Span{},
                  .cause = std::move(outcome.cause),
                  .closest = outcome.result.program.body};
      return std::nullopt;
    }
    context.report.derivation = std::move(outcome.result.steps);
    return Handover{std::move(outcome.result.program)};
  }

  const SearchOptions& options_;
  SizeValues params_;
  egraph::Budget budget_;
  TermPool pool_;
  Handover now_;
  bool general_in_params_ = true;
};

}  // namespace

void StageReport::Add(const egraph::RunReport& run) {
  runs.Append(run);
  enodes = std::max(enodes, run.nodes);
  eclasses = std::max(eclasses, run.classes);
}

void StageReport::Dump(const TermGraph& graph, size_t most_nodes) {
  if (graph.egraph().node_count() > most_nodes) return;
  const egraph::ClassId roots[] = {graph.root()};
  const auto label = [&](const egraph::Node& node) { return graph.Label(node); };
  egraph_json = egraph::ToJson(graph.egraph(), roots, label);
  egraph_dot = egraph::ToDot(graph.egraph(), roots, label);
}

SearchResult Search(const Program& program, const Schedule& schedule,
                    const SearchOptions& options) {
  SearchResult result;
  Searcher searcher(program, schedule, options);
  for (const Stage& stage : schedule.stages) {
    result.stages.push_back({.name = stage.name});
    result.status = searcher.Run(stage, result.stages.back());
    if (!result.status.ok()) break;
  }
  searcher.Finish(result);
  if (result.status.ok() && !schedule.stages.empty()) {
    result.program.body = WithSketchPlaces(result.program.body, schedule.stages.back().sketch);
  }
  return result;
}

}  // namespace sketchsat
