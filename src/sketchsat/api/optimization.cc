#include "sketchsat/optimization.h"

#include <algorithm>
#include <utility>

#include "sketchsat/api/optimization_state.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/within_limits.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat {
namespace {

// Generating code has at least this share of the time limit, and this long, so that a search that
// used up its time and still found a result has not been in vain.
constexpr double kLeastShareForCode = 0.1;
constexpr double kLeastSecondsForCode = 0.5;

absl::StatusOr<SearchResult> SearchWith(const Program& program, const Schedule& schedule,
                                        const Options& options, const SearchSettings& settings) {
  SKETCHSAT_ASSIGN_OR_RETURN(const RuleBook rules,
                             RuleBook::Load(options.rules, options.predicates));
  return Search(program, schedule,
                {.rules = &rules,
                 .guides = settings.guides,
                 .limits = options.limits,
                 .threads = options.threads,
                 .cost = options.cost,
                 .progress = options.progress,
                 .explain = settings.derivation || settings.page,
                 .dump_nodes = MostNodesRecorded(settings)});
}

Report MakeReport(Term start, const Schedule& schedule, SearchResult& found,
                  const SearchSettings& settings) {
  SearchRecord record{found.status, found.seconds};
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
  SKETCHSAT_ASSIGN_OR_RETURN(Schedule schedule, ParseSchedule(sketches, program, options.params));
  SKETCHSAT_ASSIGN_OR_RETURN(SearchResult found, SearchWith(program, schedule, options, settings));
  Report report = MakeReport(program.body, schedule, found, settings);
  return Optimization(std::make_shared<State>(State{.source = std::move(program),
                                                    .sketches = {sketches.begin(), sketches.end()},
                                                    .options = std::move(options),
                                                    .guides = settings.guides,
                                                    .params = std::move(schedule.params),
                                                    .report = std::move(report),
                                                    .result = std::move(found.program),
                                                    .general_in_params = found.general_in_params,
                                                    .seconds = found.seconds}));
}

const Report& Optimization::report() const { return state_->report; }

absl::StatusOr<Program> Optimization::ProgramFor(const SizeValues& params) const {
  const State& first = *state_;
  SKETCHSAT_RETURN_IF_ERROR(first.report.status());
  SizeValues searched;
  for (const Param& param : first.params) searched[param.name] = param.value;
  SizeValues values = params;
  values.insert(searched.begin(), searched.end());
  if (values == searched) return Specialize(first.result, values);

  // The parser is the judge of which names and values there may be.
  SKETCHSAT_ASSIGN_OR_RETURN(const Schedule schedule,
                             ParseSchedule(first.sketches, first.source, values));
  if (first.general_in_params) return Specialize(first.result, values);
  SKETCHSAT_ASSIGN_OR_RETURN(SearchResult again, SearchWith(first.source, schedule, first.options,
                                                            {.guides = first.guides}));
  SKETCHSAT_RETURN_IF_ERROR(again.status);
  return Specialize(std::move(again.program), values);
}

absl::StatusOr<std::string> Optimization::Emit(Format format, const EmitOptions& options,
                                               const SizeValues& params) const {
  SKETCHSAT_ASSIGN_OR_RETURN(const Program program, ProgramFor(params));
  absl::StatusOr<std::string> code;
  SKETCHSAT_RETURN_IF_ERROR(state_->WithinLimits(
      [&] { return (code = sketchsat::Emit(program, format, options)).status(); }));
  return code;
}

}  // namespace sketchsat
