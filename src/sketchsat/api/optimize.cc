#include "sketchsat/frontend/load.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketchsat.h"

namespace sketchsat {

absl::StatusOr<Program> Parse(Source source, std::string_view entry) {
  return LoadProgram(std::move(source), entry);
}

Result Optimize(const Program& program, std::span<const Source> sketches, const Options& options) {
  if (!program.body) return {absl::InvalidArgumentError("the program is empty")};
  const absl::StatusOr<Schedule> schedule = ParseSchedule(sketches, program, options.params);
  if (!schedule.ok()) return {schedule.status()};
  const absl::StatusOr<RuleBook> rules = RuleBook::Load(options.rules, options.predicates);
  if (!rules.ok()) return {rules.status()};

  SearchResult found = Search(program, *schedule,
                              {.rules = &*rules,
                               .limits = options.limits,
                               .threads = options.threads,
                               .cost = options.cost,
                               .progress = options.progress});
  Result result;
  if (found.status.ok()) {
    result.program = Specialize(std::move(found.program), schedule->ParamValues());
  } else {
    result.program = found.status;
  }
  for (const StageReport& stage : found.stages) {
    result.stages.push_back({stage.name, stage.stop, stage.seconds, stage.runs.iterations.size(),
                             stage.enodes, stage.eclasses, stage.runs.applications});
  }
  return result;
}

}  // namespace sketchsat
