#include "sketchsat/search/search.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "sketchsat/codegen/codegen.h"
#include "sketchsat/cost/estimates.h"
#include "sketchsat/cost/machines.h"
#include "sketchsat/egraph/dump.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/failure.h"
#include "sketchsat/search/gpu_warnings.h"
#include "sketchsat/search/stage.h"
#include "sketchsat/search/strategies/words.h"
#include "sketchsat/search/warnings.h"
#include "sketchsat/sketches/places.h"

namespace sketchsat {
namespace {

using egraph::StopReason;

std::optional<Machine> MachineFor(const Schedule& schedule, const SearchOptions& options) {
  const auto has_auto = [](const Stage& stage) {
    return stage.strategy ? strategies::MayUseAuto(*stage.strategy) : HasAuto(*stage.sketch);
  };
  if (options.machine || std::ranges::none_of(schedule.stages, has_auto)) return options.machine;
  return HostMachine();
}

class Searcher {
 public:
  Searcher(const Program& program, const Schedule& schedule, const SearchOptions& options)
      : machine_(MachineFor(schedule, options)),
        state_{.options = options,
               .source = program,
               .book = options.rules != nullptr ? *options.rules : RuleBook(),
               .params = schedule.ParamValues(),
               .budget = egraph::Budget(options.limits),
               .machine = machine_.value_or(Machine()),
               .sizes = EstimateSizes(program, options.estimates)},
        now_{program} {
    state_.machine.cores = options.cores.value_or(state_.machine.cores);
    now_.program.body = ImportLoopIds(WithoutCalls(program.body), state_.loops);
  }

  absl::Status Run(const Stage& written, StageReport& report) {
    const double start = state_.budget.elapsed_seconds();
    // No rule or move reaches into a call, so each stage makes its own.
    if (last_stage_) now_.program.body = WithoutCalls(now_.program.body);
    const Stage with_values = StageWithValues(written, state_.params);
    // What `auto` chooses is good only for the values that the params have.
    if (HasAuto(*written.sketch) && general_in_params_ && !state_.params.empty()) {
      general_in_params_ = false;
      now_.program = Specialize(now_.program, state_.params);
    }
    absl::Status status = Attempt(now_, general_in_params_ ? written : with_values, report);
    if (absl::IsNotFound(status) && report.stop == StopReason::kImpossible &&
        (IsPlanned(written) || written.strategy) && general_in_params_ && !state_.params.empty()) {
      // The sketch may hold only for the values that its params have, as `n/t` over `32` does.
      StageReport second = {.name = report.name};
      const absl::Status retried = Attempt({.program = Specialize(now_.program, state_.params),
                                            .unscheduled = now_.unscheduled,
                                            .has_loops = now_.has_loops},
                                           with_values, second);
      general_in_params_ = !retried.ok();
      if (second.stop != StopReason::kImpossible || written.strategy)
        std::tie(status, report) = std::pair(retried, second);
    }
    report.seconds = state_.budget.elapsed_seconds() - start;
    return status;
  }

  // Predicts the result's time, and warns of what makes it slow. It gives up at a limit.
  void Assess(SearchResult& result) {
    if (!last_stage_ || (!IsPlanned(*last_stage_) && !now_.has_loops)) return;
    Catching([&] {
      const InterruptScope scope([&] { return CheckBudget(state_.budget); });
      result.warnings = GpuWarningsFor(state_, *last_stage_, now_);
      const Term& body = now_.program.body;
      const std::optional<Prediction> prediction = Predict(
          state_, now_.program,
          now_.has_loops ? IdentifyLoops(FuseArrays(ToIndexForm(body)), state_.loops) : body);
      if (!prediction) return false;
      result.predicted_seconds = prediction->seconds;
      result.nests = EstimatesOf(*prediction, state_.loops);
      result.warnings = WarningsFor(state_, *last_stage_, now_, *prediction);
      return true;
    }).IgnoreError();
  }

  void Finish(SearchResult& result) {
    // Only the source knows where each update was written.
    Catching([&] {
      const InterruptScope scope([&] { return CheckBudget(state_.budget); });
      std::ranges::move(CopyWarnings(state_.source), std::back_inserter(result.warnings));
      return true;
    }).IgnoreError();
    result.machine = machine_;
    result.loops = {now_.program, state_.loops, now_.arrays, now_.written};
    result.program = std::move(now_.program);
    result.program.body = ExportLoopIds(result.program.body, state_.loops);
    result.general_in_params = general_in_params_;
    result.seconds = state_.budget.elapsed_seconds();
  }

 private:
  absl::Status Attempt(const Handover& from, const Stage& stage, StageReport& report) {
    report.stop = StopReason::kImpossible;
    std::optional<StageContext> context;
    absl::StatusOr<std::optional<Handover>> next = Catching([&] {
      const InterruptScope scope([&] { return CheckBudget(state_.budget); });
      std::optional<Handover> result = RunStage(context.emplace(state_, from, stage, report));
      if (result) VerifyStep(result->program.body, "extraction", /*in_index_form=*/false);
      return result;
    });
    const InterruptScope uninterrupted(nullptr);
    if (context) context->Close();
    if (!next.ok() && !absl::IsAborted(next.status())) return next.status();
    if (!next.ok() || !*next) {
      const Obstacle obstacle = context ? context->obstacle : Obstacle();
      report.stop = state_.budget.exhausted().value_or(report.stop);
      report.reached = obstacle.closest ? obstacle.closest : from.program.body;
      return StageFailure(stage, report, obstacle, state_.budget.limits());
    }
    if ((*next)->written && stage.sketch->is_auto && last_stage_ && IsPlanned(*last_stage_)) {
      report.notes.push_back("`auto` has replaced the loops of stage '" + last_stage_->name +
                             "'; within that sketch, it would keep the loops around it");
    }
    now_ = **std::move(next);
    last_stage_ = stage;
    report.found = true;
    report.stop = StopReason::kFound;
    report.reached = now_.program.body;
    return absl::OkStatus();
  }

  std::optional<Machine> machine_;
  SearchState state_;
  std::optional<Stage> last_stage_;  // as it was reached, which may be with values for its params
  Handover now_;
  bool general_in_params_ = true;
};

}  // namespace

void StageReport::Add(const egraph::RunReport& run) {
  runs.Append(run);
  enodes = run.nodes;
  eclasses = run.classes;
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
  // Each stage heeds the budget by itself, and the rest is quick.
  const InterruptScope uninterrupted(nullptr);
  SearchResult result;
  Searcher searcher(program, schedule, options);
  for (const Stage& stage : schedule.stages) {
    result.stages.push_back({.name = stage.name});
    result.status = searcher.Run(stage, result.stages.back());
    if (!result.status.ok()) break;
  }
  if (result.status.ok()) searcher.Assess(result);
  searcher.Finish(result);
  if (result.status.ok() && !schedule.stages.empty()) {
    result.program.body = WithSketchPlaces(result.program.body, schedule.stages.back().sketch);
  }
  return result;
}

}  // namespace sketchsat
