#include "sketchsat/cli/job.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat::cli {
namespace {

absl::Status CheckFiles(const JobFlags& flags, const std::vector<std::string>& outputs) {
  if (flags.program.ends_with(".sketch")) {
    return absl::InvalidArgumentError("'" + flags.program +
                                      "' is a sketch; the program, a .rise file, comes first");
  }
  for (const std::string& file : flags.sketches) {
    if (file.ends_with(".rules")) {
      return absl::InvalidArgumentError("'" + file + "' is no sketch; write --rules before it");
    }
    if (file.find('=') != std::string::npos && access(file.c_str(), F_OK) != 0) {
      return absl::InvalidArgumentError("there is no sketch '" + file +
                                        "'; if it is a value, write its flag before it");
    }
  }
  std::vector<std::string> inputs = flags.sketches;
  inputs.push_back(flags.program);
  inputs.insert(inputs.end(), flags.rules.begin(), flags.rules.end());
  return flags.Check(inputs, outputs);
}

}  // namespace

std::vector<Flag> JobFlags::Around(std::vector<Flag> own) {
  own.insert(own.begin(),
             {{"PROGRAM", "", &program, "A .rise file, or - for standard input", /*required=*/true},
              {"SKETCH", "", &sketches, "The .sketch files, whose stages run in order"}});
  AddTo(own);
  return own;
}

absl::StatusOr<SizeValues> ParseValues(const std::string& flag,
                                       const std::vector<std::string>& words) {
  SizeValues values;
  for (const std::string& word : words) {
    for (const absl::string_view item : absl::StrSplit(word, ',')) {
      const std::pair<std::string, std::string> sides =
          absl::StrSplit(item, absl::MaxSplits('=', 1));
      const std::string name(absl::StripAsciiWhitespace(sides.first));
      int64_t value = 0;
      if (name.empty() || !absl::SimpleAtoi(sides.second, &value) || value < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(flag, " takes a name and a whole number, as in n=64, not '", item, "'"));
      }
      values[name] = value;
    }
  }
  return values;
}

absl::StatusOr<Job> Job::Load(const JobFlags& flags, const std::vector<std::string>& outputs) {
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_RETURN_IF_ERROR(CheckFiles(flags, outputs));
  Job job(flags);
  SKETCHSAT_ASSIGN_OR_RETURN(job.overrides_, ParseValues("--param", flags.params));
  SKETCHSAT_ASSIGN_OR_RETURN(job.text_, ReadSource(flags.program));
  SKETCHSAT_ASSIGN_OR_RETURN(job.source_, LoadProgram(job.text_, flags.entry));
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Source> sketches, ReadSources(flags.sketches));
  SKETCHSAT_ASSIGN_OR_RETURN(job.schedule_, ParseSchedule(sketches, job.source_, job.overrides_));
  SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Source> rules, ReadSources(flags.rules));
  SKETCHSAT_ASSIGN_OR_RETURN(job.rules_, RuleBook::Load(rules));
  return job;
}

SearchResult Job::RunSearch(const Schedule& schedule, bool recorded) const {
  ProgressLine line;
  SearchOptions options;
  options.rules = &rules_;
  options.guides = !flags_->no_guides;
  options.limits = flags_->Limits(options.limits);
  options.threads = flags_->Threads();
  options.progress = [&](const std::string& stage, const egraph::Progress& progress) {
    line.Show(absl::StrFormat("stage %s: iteration %d, %d e-nodes, %.1f s", stage,
                              progress.iteration, progress.nodes, progress.seconds));
  };
  if (recorded) {
    options.explain = flags_->explain || !flags_->report.empty();
    options.dump_nodes = flags_->DumpNodes();
  }
  return Search(source_, schedule, options);
}

SearchRecord Job::Record(absl::Status status, std::string code) const {
  SearchRecord record{text_.name,      text_.text, std::move(status),
                      result_.seconds, {},         std::move(code)};
  Term start = source_.body;
  for (size_t i = 0; i < result_.stages.size(); ++i) {
    const StageReport& report = result_.stages[i];
    StageRecord& stage = record.stages.emplace_back(StageRecord{report});
    if (!flags_->report.empty()) {
      stage.sketch = PrintSketch(schedule_.stages[i].sketch);
      if (report.reached) stage.reached = NestText(ToIndexForm(report.reached));
    }
    if (!report.derivation.empty()) stage.steps = RecordSteps(start, report.derivation);
    start = report.reached;
  }
  return record;
}

absl::Status Job::Optimize(absl::FunctionRef<absl::StatusOr<std::string>(const Program&)> emit) {
  result_ = RunSearch(schedule_, /*recorded=*/true);
  absl::StatusOr<std::string> code = "";
  if (result_.status.ok()) {
    const ExitOnInterrupt exit_on_interrupt;
    code = emit(Specialize(result_.program, schedule_.ParamValues()));
  } else {
    code = result_.status;
  }
  const absl::Status published = Publish(*flags_, Record(code.status(), code.value_or("")));
  if (code.ok()) return published;
  if (!published.ok()) Note("sketchsat: error: " + std::string(published.message()));
  return code.status();
}

absl::StatusOr<Program> Job::ResultFor(const SizeValues& values) const {
  Schedule schedule = schedule_;
  for (Param& param : schedule.params) {
    if (const auto found = values.find(param.name); found != values.end()) {
      param.value = found->second;
    }
  }
  if (result_.general_in_params) return Specialize(result_.program, schedule.ParamValues());
  SearchResult again = RunSearch(schedule, /*recorded=*/false);
  SKETCHSAT_RETURN_IF_ERROR(again.status);
  return Specialize(std::move(again.program), schedule.ParamValues());
}

}  // namespace sketchsat::cli
