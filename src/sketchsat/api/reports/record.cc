#include "sketchsat/api/reports/record.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

void AppendLines(std::string& text, const char* margin, const std::string& lines) {
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    absl::StrAppend(&text, margin, line, "\n");
  }
}

std::string LastEGraph(const SearchRecord& record, std::string StageReport::*form) {
  for (auto stage = record.stages.rbegin(); stage != record.stages.rend(); ++stage) {
    if (!(stage->report.*form).empty()) return stage->report.*form;
  }
  return "";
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

std::string FormatSeconds(double seconds) {
  const char* unit = "s";
  for (const char* smaller : {"ms", "us", "ns"}) {
    if (seconds >= 1) break;
    seconds *= 1000;
    unit = smaller;
  }
  return absl::StrFormat("%.*f %s", seconds < 10 ? 2 : seconds < 100 ? 1 : 0, seconds, unit);
}

size_t MostNodesRecorded(const SearchSettings& settings) {
  if (settings.egraph) return SIZE_MAX;
  return settings.page ? kMostNodesDrawn : 0;
}

Report::Report(std::shared_ptr<const SearchRecord> record) : record_(std::move(record)), code_("") {
  if (!record_->status.ok()) code_ = record_->status;
}

Report Report::WithCode(absl::StatusOr<std::string> code) const {
  Report report = *this;
  if (record_->status.ok()) report.code_ = std::move(code);
  return report;
}

std::vector<StageStatistics> Report::Stages() const {
  std::vector<StageStatistics> stages;
  stages.reserve(record_->stages.size());
  for (const StageRecord& record : record_->stages) {
    const StageReport& stage = record.report;
    stages.push_back({stage.name, stage.stop, stage.seconds, stage.runs.iterations.size(),
                      stage.enodes, stage.eclasses, stage.runs.applications});
  }
  return stages;
}

std::vector<std::string> Report::Notes() const {
  std::vector<std::string> notes;
  for (const StageRecord& stage : record_->stages) {
    for (const std::string& note : stage.report.notes) {
      notes.push_back(absl::StrCat("in stage '", stage.report.name, "', ", note));
    }
  }
  return notes;
}

std::vector<std::string> Report::Warnings() const { return record_->warnings; }

std::string Report::Derivation() const {
  std::string text;
  for (const StageRecord& stage : record_->stages) {
    int number = 0;
    for (const StepRecord& step : stage.steps) {
      text += step.rule.empty() ? absl::StrCat("stage ", stage.report.name, ", from\n")
                                : absl::StrCat(++number, ". ", step.rule, "\n");
      AppendLines(text, "    ", step.term);
      AppendLines(text, "  | ", step.nest);
    }
    for (const std::string& cap : stage.report.caps) {
      if (!stage.steps.empty()) absl::StrAppend(&text, "cap: ", cap, "\n");
    }
  }
  return text;
}

std::string Report::EGraphJson() const { return LastEGraph(*record_, &StageReport::egraph_json); }
std::string Report::EGraphDot() const { return LastEGraph(*record_, &StageReport::egraph_dot); }

}  // namespace sketchsat
