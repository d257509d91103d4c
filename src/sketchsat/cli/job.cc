#include "sketchsat/cli/job.h"

#include <unistd.h>

#include <climits>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sketchsat/cli/advice.h"
#include "sketchsat/lang/status_macros.h"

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
  if (flags.machine.ends_with(".json")) inputs.push_back(flags.machine);
  inputs.insert(inputs.end(), flags.rules.begin(), flags.rules.end());
  return flags.Check(inputs, outputs);
}

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  if (lists.empty()) return {};
  return absl::StrSplit(absl::StrJoin(lists, ","), ',');
}

}  // namespace

std::vector<Flag> JobFlags::Around(std::vector<Flag> own) {
  own.insert(own.begin(),
             {{"PROGRAM", "", &program, "A .rise file, or - for standard input", /*required=*/true},
              {"SKETCH", "", &sketches, "The .sketch files, whose stages run in order"}});
  own.insert(
      own.end(),
      {{"--strided", "NAME,...", &strided, "Take strides after the pointers of these arrays"},
       {"--in-place", "NAME", &in_place, "Let this parameter's pointer be passed for the result"},
       {"--auto", "", &choose_loops, "Choose the loops, in a last stage"},
       {"--estimate", "NAME=N,...", &estimates, "Choose for these sizes; the code takes any"},
       {"--machine", "MACHINE", &machine, "Choose for native, avx2, avx512, neon or a .json file"},
       {"--cores", "N", &cores, "Choose for this many cores", false, {}, /*minimum=*/1}});
  AddTo(own);
  return own;
}

absl::StatusOr<Machine> ReadMachine(const std::string& name) {
  if (!name.ends_with(".json")) {
    absl::StatusOr<Machine> named = MachineNamed(name);
    return named.ok() ? named : WithNote(named.status(), "the name of a file must end in .json");
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const Source json, ReadSource(name));
  return ParseMachine(json);
}

absl::StatusOr<Job> Job::Load(const JobFlags& flags, const std::vector<std::string>& outputs) {
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_RETURN_IF_ERROR(CheckFiles(flags, outputs));
  Job job(flags);
  SKETCHSAT_ASSIGN_OR_RETURN(job.text_, ReadSource(flags.program));
  SKETCHSAT_ASSIGN_OR_RETURN(job.source_, flags.LoadEntry(job.text_));
  job.passing_ = {SplitAtCommas(flags.strided), SplitAtCommas(flags.in_place)};
  SKETCHSAT_RETURN_IF_ERROR(CheckPassing(job.source_, job.passing_));
  SKETCHSAT_ASSIGN_OR_RETURN(job.sketches_, ReadSources(flags.sketches));
  SKETCHSAT_ASSIGN_OR_RETURN(job.options_, flags.ReadOptions());
  job.options_.choose_loops = flags.choose_loops;
  SKETCHSAT_ASSIGN_OR_RETURN(job.options_.estimates, ParseValues("--estimate", flags.estimates));
  if (!flags.machine.empty()) {
    SKETCHSAT_ASSIGN_OR_RETURN(job.options_.machine, ReadMachine(flags.machine));
  }
  if (flags.cores) job.options_.cores = static_cast<int>(std::min<int64_t>(*flags.cores, INT_MAX));
  return job;
}

absl::StatusOr<Optimization> Job::Search(ProgressLine& line, const SizeValues& sizes,
                                         std::optional<int> cores, Gpu gpu) const {
  Options options = options_;
  options.gpu = gpu;
  options.estimates.insert(sizes.begin(), sizes.end());
  if (!options.cores) options.cores = cores;
  options.progress = ProgressOn(line);
  absl::StatusOr<Optimization> optimization =
      Optimization::Search(source_, sketches_, std::move(options), flags_->Settings());
  line.Erase();
  if (!optimization.ok() || optimization->report().status().ok()) return optimization;
  const Report& report = optimization->report();
  const absl::Status failure = flags_->Publish(report, text_);
  if (!absl::IsNotFound(failure) || report.Stages().empty()) return failure;
  const absl::Status advised = WithAdvice(failure, report.Stages().back().stop);
  return flags_->no_guides ? WithNote(advised, "without --no-guides, the search is guided")
                           : advised;
}

absl::Status Job::Publish(const Optimization& optimization,
                          absl::StatusOr<std::string> code) const {
  return flags_->Publish(optimization.report().WithCode(std::move(code)), text_);
}

}  // namespace sketchsat::cli
