#include "sketchsat/runtime/tune.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/cli/reports/tuning_table.h"
#include "sketchsat/cli/run_flags.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/stopwatch.h"
#include "sketchsat/runtime/work.h"

namespace sketchsat::cli {
namespace {

// For a compile, and for the first run.
constexpr double kShortestPatience = 10;
constexpr double kLongestPatience = 300;

// Each param that has choices, starting from its own value. One given with --param keeps that.
std::vector<Knob> Knobs(const Job& job) {
  std::vector<Knob> knobs;
  for (const Param& param : job.params()) {
    const bool pinned = job.overrides().contains(param.name);
    if (param.choices.empty() && !pinned) continue;
    Knob& knob = knobs.emplace_back(Knob{param.name, {}});
    if (pinned || std::ranges::count(param.choices, param.value) > 0) knob.values = {param.value};
    for (const int64_t value : param.choices) {
      if (!pinned && std::ranges::count(knob.values, value) == 0) knob.values.push_back(value);
    }
  }
  return knobs;
}

absl::StatusOr<Reference> ComputeReference(const Program& source, const Arguments& arguments) {
  const ExitOnInterrupt exit_on_interrupt;
  return Reference::Compute(source, arguments);
}

class TuneCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> own = run_.Flags({"c", "opencl"});
    own.insert(own.end(),
               {{"--budget", "SECONDS", &budget_, "Stop after this long; 60 if over 32 choices"},
                {"--csv", "FILE", &csv_, "Write the table as CSV"},
                {"--json", "FILE", &json_, "Write the table as JSON"},
                {"--no-cache", "", &no_cache_, "Neither use earlier timings nor keep these"}});
    return flags_.Around(std::move(own));
  }

  std::string Examples() const override {
    return "It tries the values that a sketch lists, as in `param nr = 16 in {8, 16, 32}`, and\n"
           "checks each result. --param holds a param still. Timings are kept in\n"
           "~/.cache/sketchsat, so a second run goes on where the first stopped.\n\nExample:\n"
           "  sketchsat tune matmul.rise blis.sketch --size m=1024,n=1024,k=1024 --budget 120";
  }

  absl::Status Run() override {
    SKETCHSAT_ASSIGN_OR_RETURN(Job job, Job::Load(flags_, {"-", csv_, json_}));
    const std::vector<Knob> knobs = Knobs(job);
    if (knobs.empty()) {
      return absl::InvalidArgumentError(
          "there is nothing to tune; list a param's choices in the sketch, as in "
          "`param tile = 16 in {8, 16, 32}`");
    }
    SKETCHSAT_ASSIGN_OR_RETURN(const Arguments arguments, run_.ArgumentsFor(job.source()));
    Program first;
    SKETCHSAT_RETURN_IF_ERROR(job.Optimize([&](const Program& result) {
      first = result;
      return absl::StatusOr<std::string>("");
    }));

    Stopwatch::Options options{.cache_folder = no_cache_ ? "" : TimingCache::DefaultFolder()};
    SKETCHSAT_ASSIGN_OR_RETURN(options.process,
                               run_.ProcessFor(first, flags_.threads, &options.device));
    options.process.time_limit =
        std::clamp(budget_.value_or(kLongestPatience), kShortestPatience, kLongestPatience);
    SKETCHSAT_ASSIGN_OR_RETURN(Reference reference, ComputeReference(job.source(), arguments));
    Stopwatch stopwatch(job.source(), arguments, reference, std::move(options));
    Tuning tuning = TuneWithProgress(job, knobs, stopwatch);
    SKETCHSAT_RETURN_IF_ERROR(Report({knobs, std::move(tuning.trials),
                                      CountWork(job.source(), arguments.sizes).float_operations}));
    return tuning.status;
  }

 private:
  Tuning TuneWithProgress(const Job& job, const std::vector<Knob>& knobs,
                          Stopwatch& stopwatch) const {
    const auto measure = [&](const SizeValues& values,
                             bool thorough) -> absl::StatusOr<Measurement> {
      if (Interrupt().cancelled()) return absl::CancelledError("interrupted");
      SKETCHSAT_ASSIGN_OR_RETURN(const Program result, job.ResultFor(values));
      SKETCHSAT_ASSIGN_OR_RETURN(const KernelCode code, run_.CodeFor(result));
      return stopwatch.Time(code, thorough);
    };
    ProgressLine line;
    const auto progress = [&](const SizeValues& next, const std::vector<Trial>& trials) {
      const bool any = !trials.empty() && trials[0].outcome.ok();
      line.Show(absl::StrFormat(
          "%d of %.0f timed, best %s; now %s", trials.size(), CountChoices(knobs),
          any ? FormatSeconds(trials[0].outcome->seconds) : "none", ParamFlags(knobs, next)));
    };
    return Tune(knobs, measure, {.budget = budget_, .progress = progress});
  }

  // Prints the table and the best choice. Fails if there are choices and none of them works.
  absl::Status Report(const TuningTable& table) const {
    if (table.trials.empty()) return absl::OkStatus();
    const Trial& best = table.trials.front();
    const auto cached = std::ranges::count_if(table.trials, [](const Trial& trial) {
      return trial.outcome.ok() && trial.outcome->cached;
    });
    Note(absl::StrFormat("tried %d of %.0f choices, %d of them from the cache", table.trials.size(),
                         CountChoices(table.knobs), cached));
    if (csv_ != "-" && json_ != "-") {
      SKETCHSAT_RETURN_IF_ERROR(Print(
          table.Text() + (best.outcome.ok() ? ParamFlags(table.knobs, best.values) + "\n" : "")));
    }
    if (!csv_.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(csv_, table.Csv()));
    if (!json_.empty()) SKETCHSAT_RETURN_IF_ERROR(WriteFile(json_, table.Json()));
    if (best.outcome.ok()) return absl::OkStatus();
    const absl::Status& why = best.outcome.status();
    return {why.code(), absl::StrCat("no choice works; the first: ", why.message())};
  }

  JobFlags flags_;
  RunFlags run_;
  std::optional<double> budget_;
  std::string csv_;
  std::string json_;
  bool no_cache_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeTune() { return std::make_unique<TuneCommand>(); }

}  // namespace sketchsat::cli
