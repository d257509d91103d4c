#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/api/reports/record.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/cli/run_flags.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/inputs.h"
#include "sketchsat/runtime/npy.h"

namespace sketchsat::cli {
namespace {

constexpr double kBenchSeconds = 1;
constexpr int64_t kMostElementsShown = 1000;

absl::StatusOr<std::string> Check(const Runner& runner, const Tensors& results) {
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_ASSIGN_OR_RETURN(const Agreement agreement, runner.Check(results));
  std::string text =
      absl::StrFormat("check: ok, %d of %d elements compared, largest relative error %.1e",
                      agreement.compared, agreement.total, agreement.largest_error);
  if (agreement.not_finite > 0) {
    absl::StrAppend(&text, "; ", agreement.not_finite, " are infinite or NaN in both");
  }
  return text + "\n";
}

std::string DescribeTiming(const Execution& call, double float_operations) {
  std::string text =
      absl::StrFormat("time: %s (best of %d call%s; median %s)", FormatSeconds(call.best_seconds),
                      call.calls, call.calls == 1 ? "" : "s", FormatSeconds(call.median_seconds));
  if (float_operations > 0 && call.best_seconds > 0) {
    absl::StrAppendFormat(&text, ", %.2f GFLOP/s", float_operations / call.best_seconds / 1e9);
  }
  return text + "\n";
}

std::string DescribeResults(const Tensors& results) {
  std::string text;
  for (const Tensor& tensor : results) {
    // An empty array may still have many rows to print.
    double places = 1;
    for (const int64_t length : tensor.shape)
      places *= static_cast<double>(std::max<int64_t>(length, 1));
    text += places <= kMostElementsShown
                ? tensor.ToString()
                : TypeName(tensor) + ", too large to show; --out FILE.npy saves it";
    text += "\n";
  }
  return text;
}

class RunCommand : public Command {
 public:
  std::vector<Flag> Flags() override {
    std::vector<Flag> own = run_.Flags({"c", "opencl", "cuda", "cuda-cpu", "interp"});
    own.insert(own.end(),
               {{"--out", "FILE.npy", &outputs_, "Save a result; once for each, in order"},
                {"--check", "", &check_, "Compare with the interpreter on the source program"},
                {"--bench", "", &bench_, "Time it for about a second"}});
    return flags_.Around(std::move(own));
  }

  std::string Examples() const override {
    return "With none of --out, --check and --bench, it prints the result.\n"
           "The code is compiled by $CC -O3 -march=native -fopenmp $CFLAGS.\n\nExamples:\n"
           "  sketchsat run matmul.rise --auto --size m=1024,n=1024,k=1024 --check --bench\n"
           "  sketchsat run matmul.rise --in a=a.npy --in b=b.npy --out c.npy";
  }

  absl::Status Run() override {
    flags_.tries_small_sizes = !bench_ && flags_.estimates.empty();
    std::vector<std::string> written = outputs_;
    if (check_ || bench_ || outputs_.empty()) written.emplace_back("-");
    SKETCHSAT_ASSIGN_OR_RETURN(const Job job, Job::Load(flags_, written));
    ProgressLine line;
    SKETCHSAT_ASSIGN_OR_RETURN(RunnerOptions options, run_.Read(job.source(), flags_.Threads()));
    SKETCHSAT_ASSIGN_OR_RETURN(const ReadyToRun ready, SearchToRun(job, std::move(options), line));
    const auto& [optimization, runner] = ready;
    SKETCHSAT_RETURN_IF_ERROR(CheckOutputs(job.source()));
    SKETCHSAT_RETURN_IF_ERROR(job.Publish(optimization, runner.Code()));
    SKETCHSAT_ASSIGN_OR_RETURN(const Execution call, Execute(runner));
    if (!call.output.empty()) Note(call.output);

    std::string text;
    if (check_) {
      SKETCHSAT_ASSIGN_OR_RETURN(text, Check(runner, call.results));
    }
    if (bench_) text += DescribeTiming(call, runner.FloatOperations());
    if (text.empty() && outputs_.empty()) text = DescribeResults(call.results);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      SKETCHSAT_RETURN_IF_ERROR(WriteFile(outputs_[i], FormatNpy(call.results[i])));
    }
    if (std::ranges::count(outputs_, "-") == 0) return Print(text);
    if (!text.empty()) Note(text);
    return absl::OkStatus();
  }

 private:
  absl::Status CheckOutputs(const Program& source) const {
    const Type& type = source.body->type;

    const size_t results = Leaves(type).size();
    if (outputs_.empty() || outputs_.size() == results) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the result is a ", type.ToString(),
                                                   ", so it takes ", results, " --out, not ",
                                                   outputs_.size()));
  }

  absl::StatusOr<Execution> Execute(const Runner& runner) const {
    // The interpreter does not watch for Ctrl-C.
    std::optional<ExitOnInterrupt> exit_on_interrupt;
    if (run_.target == "interp") exit_on_interrupt.emplace();
    return runner.Run({}, bench_ ? kBenchSeconds : 0);
  }

  JobFlags flags_;
  RunFlags run_;
  std::vector<std::string> outputs_;
  bool check_ = false;
  bool bench_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace sketchsat::cli
