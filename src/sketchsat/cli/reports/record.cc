#include "sketchsat/cli/reports/record.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat::cli {
namespace {

void AppendLines(std::string& text, const char* margin, const std::string& lines) {
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    absl::StrAppend(&text, margin, line, "\n");
  }
}

absl::Status DumpEGraph(const std::string& path, const SearchRecord& record) {
  for (auto stage = record.stages.rbegin(); stage != record.stages.rend(); ++stage) {
    const StageReport& report = stage->report;
    const std::string& text = path.ends_with(".dot") ? report.egraph_dot : report.egraph_json;
    if (!text.empty()) return WriteFile(path, text);
  }
  Note("sketchsat: note: no e-graph was built, so '" + path + "' is not written");
  return absl::OkStatus();
}

}  // namespace

std::vector<StepRecord> RecordSteps(const Term& start, std::span<const RewriteStep> rewrites) {
  std::vector<StepRecord> steps;
  std::string last_nest;
  const auto add = [&](const std::string& rule, const Term& term) {
    std::string nest = NestText(ToIndexForm(term));
    steps.push_back({rule, PrintTerm(term, {.width = 94}), nest == last_nest ? "" : nest});
    last_nest = std::move(nest);
  };
  add("", start);
  for (const RewriteStep& step : rewrites)
    add(step.rule + (step.forward ? "" : ", backwards"), step.result);
  return steps;
}

std::string PrintSteps(std::span<const StepRecord> steps) {
  std::string text;
  int number = 0;
  for (const StepRecord& step : steps) {
    text += step.rule.empty() ? "from\n" : absl::StrFormat("%d. %s\n", ++number, step.rule);
    AppendLines(text, "    ", step.term);
    AppendLines(text, "  | ", step.nest);
  }
  return text;
}

absl::Status Publish(const EngineFlags& flags, const SearchRecord& record) {
  for (const StageRecord& stage : record.stages) {
    if (flags.explain && !stage.steps.empty()) {
      Note(absl::StrCat("stage ", stage.report.name, ", ", PrintSteps(stage.steps)));
    }
  }
  if (!flags.stats.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(flags.stats, StatsJson(record)));
  if (!flags.dump_egraph.empty()) SKETCHSAT_RETURN_IF_ERROR(DumpEGraph(flags.dump_egraph, record));
  if (!flags.report.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(flags.report, ReportHtml(record)));
  return absl::OkStatus();
}

}  // namespace sketchsat::cli
