#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/api/reports/tuning.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/cli/run_flags.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/timing_cache.h"

namespace sketchsat::cli {
namespace {

// "--param mr=6 --param nr=16"
std::string ParamFlags(const std::vector<Knob>& knobs, const SizeValues& values) {
  std::vector<std::string> flags;
  for (const Knob& knob : knobs) {
    if (const auto value = values.find(knob.name); value != values.end()) {
      flags.push_back(absl::StrCat("--param ", knob.name, "=", value->second));
    }
  }
  return absl::StrJoin(flags, " ");
}

class TuneCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> own = run_.Flags({"c", "opencl", "cuda", "cuda-cpu"});
    own.insert(own.end(),
               {{"-o,--output", "FILE", &output_, "Write the sketch of the fastest choice"},
                {"--budget", "SECONDS", &budget_,
                 "Stop after this long; 30 with auto, else 60 if over 32 choices"},
                {"--csv", "FILE", &csv_, "Write the table as CSV"},
                {"--json", "FILE", &json_, "Write the table as JSON"},
                {"--no-cache", "", &no_cache_, "Neither use earlier timings nor keep these"}});
    return flags_.Around(std::move(own));
  }

  std::string Examples() const override {
    return "It tries the values that a sketch lists, as in `param nr = 16 in {8, 16, 32}`, and\n"
           "checks each result. --param holds a param still. With auto, it first times the most\n"
           "promising nests. Timings are kept in "
           "~/.cache/sketchsat, so a second run goes on\nwhere the first stopped.\n\nExamples:\n"
           "  sketchsat tune matmul.rise --auto --size m=1024,n=1024,k=1024 -o best.sketch\n"
           "  sketchsat tune matmul.rise blis.sketch --size m=1024,n=1024,k=1024 --budget 120";
  }

  absl::Status Run() override {
    SKETCHSAT_ASSIGN_OR_RETURN(
        const Job job, Job::Load(flags_, {"-", csv_, json_, output_ == "-" ? "" : output_}));
    ProgressLine line;
    SKETCHSAT_ASSIGN_OR_RETURN(RunnerOptions options, run_.Read(job.source(), flags_.Threads()));
    if (!no_cache_) options.cache_folder = TimingCache::DefaultFolder();
    SKETCHSAT_ASSIGN_OR_RETURN(const ReadyToRun ready, SearchToRun(job, std::move(options), line));
    const auto& [optimization, runner] = ready;
    SKETCHSAT_RETURN_IF_ERROR(job.Publish(optimization, ""));
    SKETCHSAT_ASSIGN_OR_RETURN(const Tuning tuning, TuneWithProgress(runner, line));
    line.Erase();
    SKETCHSAT_RETURN_IF_ERROR(Tell(tuning, optimization.has_chosen_loops()));
    return tuning.status;
  }

 private:
  absl::StatusOr<Tuning> TuneWithProgress(const Runner& runner, ProgressLine& line) const {
    // Before the first trial comes the interpreter, which does not watch for Ctrl-C.
    std::optional<ExitOnInterrupt> exit_on_interrupt(std::in_place);
    const auto progress = [&](const SizeValues& next, const Tuning& so_far) {
      exit_on_interrupt.reset();
      const std::vector<Trial>& trials = so_far.trials;
      const bool any = !trials.empty() && trials[0].outcome.ok();
      line.Show(absl::StrFormat("%d of %.0f timed, best %s; now %s", trials.size(), so_far.choices,
                                any ? FormatSeconds(trials[0].outcome->seconds) : "none",
                                ParamFlags(so_far.knobs, next)));
    };
    return runner.Tune({.budget = budget_, .progress = progress});
  }

  // Prints the table and the best choice. Fails if there are choices and none of them works.
  absl::Status Tell(const Tuning& table, bool has_nests) const {
    if (table.trials.empty()) return absl::OkStatus();
    const Trial& best = table.trials.front();
    const auto cached = std::ranges::count_if(table.trials, [](const Trial& trial) {
      return trial.outcome.ok() && trial.outcome->cached;
    });
    Note(absl::StrFormat("tried %d of %.0f choices, %d of them from the cache", table.trials.size(),
                         table.choices, cached));
    if (csv_ != "-" && json_ != "-" && output_ != "-") {
      // Flags cannot repeat the choice of a nest, so then the sketch is shown.
      std::string choice = ParamFlags(table.knobs, best.values) + "\n";
      if (has_nests) choice = output_.empty() ? "\n" + table.sketch : "";
      SKETCHSAT_RETURN_IF_ERROR(Print(TuningText(table) + (best.outcome.ok() ? choice : "")));
    }
    if (!output_.empty() && best.outcome.ok()) {
      SKETCHSAT_RETURN_IF_ERROR(WriteFile(output_, table.sketch));
    }
    if (!csv_.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(csv_, TuningCsv(table)));
    if (!json_.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(json_, TuningJson(table)));
    if (best.outcome.ok()) return absl::OkStatus();
    const absl::Status& why = best.outcome.status();
    return {why.code(), absl::StrCat("no choice works; the first: ", why.message())};
  }

  JobFlags flags_;
  RunFlags run_;
  std::optional<double> budget_;
  std::string output_;
  std::string csv_;
  std::string json_;
  bool no_cache_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeTune() { return std::make_unique<TuneCommand>(); }

}  // namespace sketchsat::cli
