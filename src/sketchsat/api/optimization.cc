#include "sketchsat/optimization.h"

#include <algorithm>
#include <utility>

#include "sketchsat/api/optimization_state.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/user_rules.h"
#include "sketchsat/api/within_limits.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/cost/machines.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/search.h"
#include "sketchsat/search/strategies/freeze.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

// Generating code has at least this share of the time limit, and this long, so that a search that
// used up its time and still found a result has not been in vain.
constexpr double kLeastShareForCode = 0.1;
constexpr double kLeastSecondsForCode = 0.5;

absl::StatusOr<Schedule> ScheduleOf(std::span<const Source> sketches, const Program& program,
                                    const Options& options, const RuleBook& rules,
                                    const SizeValues& params) {
  SKETCHSAT_ASSIGN_OR_RETURN(Schedule schedule,
                             ParseSchedule(sketches, program, params, rules.Externs()));
  // It is not parsed, as the user may have something else called `auto`.
  if (options.choose_loops) {
    Stage& stage = schedule.stages.emplace_back();
    stage.name = "auto";
    stage.cost = "default";
    stage.sketch = std::make_shared<SketchNode>(SketchNode{.is_auto = true});
  }
  return schedule;
}

SearchOptions SearchOptionsOf(const Options& options, const RuleBook& rules,
                              const SearchSettings& settings) {
  return {.rules = &rules,
          .guides = settings.guides,
          .limits = options.limits,
          .threads = options.threads,
          .cost = options.cost,
          .progress = options.progress,
          .machine = options.machine,
          .cores = options.cores,
          .estimates = options.estimates,
          .gpu = options.gpu,
          .explain = settings.derivation || settings.page,
          .dump_nodes = MostNodesRecorded(settings)};
}

SearchResult SearchWith(const Program& program, const Schedule& schedule, const Options& options,
                        const RuleBook& rules, const SearchSettings& settings) {
  return Search(program, schedule, SearchOptionsOf(options, rules, settings));
}

Report MakeReport(Term start, const Schedule& schedule, SearchResult& found,
                  const SearchSettings& settings) {
  SearchRecord record{found.status, found.seconds, {}, found.predicted_seconds,
                      found.nests,  found.warnings};
  for (size_t i = 0; i < found.stages.size(); ++i) {
    StageRecord& stage = record.stages.emplace_back(StageRecord{std::move(found.stages[i])});
    const StageReport& report = stage.report;
    if (settings.page) {
      stage.sketch = PrintSketch(schedule.stages[i].sketch);
      if (report.reached) stage.reached = NestText(ToIndexForm(report.reached));
    }
    if (!report.derivation.empty()) stage.steps = RecordSteps(start, report.derivation);
    start = report.reached;
  }
  return Report(std::make_shared<SearchRecord>(std::move(record)));
}

// A search's result for some values of the params.
struct Outcome {
  Program program;  // in which they may still be symbols
  ResultLoops loops;
  SizeValues values;  // of them all
};

absl::StatusOr<Outcome> OutcomeFor(const Optimization::State& first, const SizeValues& params) {
  SKETCHSAT_RETURN_IF_ERROR(first.report.status());
  SizeValues searched;
  for (const Param& param : first.params) searched[param.name] = param.value;
  SizeValues values = params;
  values.insert(searched.begin(), searched.end());
  if (values == searched) return Outcome{first.result, first.loops, values};
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook rules, LoadRules(first.options));
  // The parser is the judge of which names and values there may be.
  SKETCHSAT_ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(first.sketches, first.source,
                                                                 first.options, rules, values));
  if (first.general_in_params) return Outcome{first.result, first.loops, values};
  SearchResult again =
      SearchWith(first.source, schedule, first.options, rules, {.guides = first.guides});
  SKETCHSAT_RETURN_IF_ERROR(again.status);
  return Outcome{std::move(again.program), std::move(again.loops), values};
}

// Only a search that keeps its derivation has the moves, so this is a second one.
absl::StatusOr<std::string> StrategyFor(const Optimization::State& first, SizeValues params) {
  SKETCHSAT_RETURN_IF_ERROR(first.report.status());
  params.insert(first.options.params.begin(), first.options.params.end());
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook rules, LoadRules(first.options));
  SKETCHSAT_ASSIGN_OR_RETURN(
      Schedule schedule, ScheduleOf(first.sketches, first.source, first.options, rules, params));
  return strategies::Freeze(first.source, std::move(schedule),
                            SearchOptionsOf(first.options, rules, {}));
}

}  // namespace

absl::Status Optimization::State::WithinLimits(absl::FunctionRef<absl::Status()> generate) const {
  const double limit = options.limits.seconds;
  return sketchsat::WithinLimits(
      options.limits, std::max({limit - seconds, kLeastShareForCode * limit, kLeastSecondsForCode}),
      "generating the code", generate);
}

Optimization::Optimization(std::shared_ptr<const State> state) : state_(std::move(state)) {}

absl::StatusOr<Optimization> Optimization::Search(Program program, std::span<const Source> sketches,
                                                  Options options, const SearchSettings& settings) {
  if (!program.body) return absl::InvalidArgumentError("the program is empty");
  SKETCHSAT_RETURN_IF_ERROR(CheckSizeNames(program, options.estimates));
  Machine machine = options.machine.value_or(Machine());
  machine.cores = options.cores.value_or(machine.cores);
  SKETCHSAT_RETURN_IF_ERROR(CheckMachine(machine));
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook rules, LoadRules(options));
  SKETCHSAT_ASSIGN_OR_RETURN(Schedule schedule,
                             ScheduleOf(sketches, program, options, rules, options.params));
  SearchResult found = SearchWith(program, schedule, options, rules, settings);
  std::vector<WrittenSketch> proposals;
  if (found.status.ok() && !schedule.stages.empty() && !schedule.stages.back().strategy &&
      HasAuto(*schedule.stages.back().sketch)) {
    proposals.push_back(WholeSketch(found.loops, program, {}, found.machine));
    for (const RunnerUp& other : found.stages.back().runners_up) proposals.push_back(other.sketch);
  }
  Report report = MakeReport(program.body, schedule, found, settings);
  return Optimization(std::make_shared<State>(
      State{.source = std::move(program),
            .sketches = {sketches.begin(), sketches.end()},
            .options = std::move(options),
            .guides = settings.guides,
            .params = std::move(schedule.params),
            .report = std::move(report),
            .result = std::move(found.program),
            .general_in_params = found.general_in_params,
            .seconds = found.seconds,
            .loops = std::move(found.loops),
            .machine = found.machine,
            .proposals = std::move(proposals),
            .is_by_strategy = !schedule.stages.empty() && schedule.stages.back().strategy}));
}

bool Optimization::has_chosen_loops() const { return !state_->proposals.empty(); }

const Report& Optimization::report() const { return state_->report; }

absl::StatusOr<Program> Optimization::ProgramFor(const SizeValues& params) const {
  SKETCHSAT_ASSIGN_OR_RETURN(const Outcome outcome, OutcomeFor(*state_, params));
  // What `auto` has chosen fits the machine already.
  if (!state_->machine || outcome.loops.written) return Specialize(outcome.program, outcome.values);
  return FittedProgram(outcome.program, outcome.values, *state_->machine);
}

absl::StatusOr<WrittenSketch> Optimization::State::SketchFor(const SizeValues& values) const {
  SKETCHSAT_ASSIGN_OR_RETURN(Outcome outcome, OutcomeFor(*this, values));
  std::vector<Param> declared = params;
  for (Param& param : declared) param.value = outcome.values[param.name];
  return WholeSketch(std::move(outcome.loops), source, std::move(declared), machine);
}

absl::StatusOr<std::string> Optimization::Emit(Format format, const EmitOptions& options,
                                               const SizeValues& params) const {
  if (format == Format::kStrategy) return StrategyFor(*state_, params);
  if (format == Format::kSketch) {
    SKETCHSAT_ASSIGN_OR_RETURN(const WrittenSketch sketch, state_->SketchFor(params));
    return sketch.Text();
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const Program program, ProgramFor(params));
  absl::StatusOr<std::string> code;
  const CodegenOptions codegen{
      options.name, options.sizes, state_->machine, {options.strided, options.in_place}};
  SKETCHSAT_RETURN_IF_ERROR(state_->WithinLimits([&] {
    return (code = format == Format::kC        ? EmitC(program, codegen)
                   : format == Format::kHeader ? EmitHeader(program, codegen, state_->options.gpu)
                                               : sketchsat::Emit(program, format, options))
        .status();
  }));
  return code;
}

}  // namespace sketchsat
