#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/cli/job.h"
#include "sketchsat/cli/run_flags.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/inputs.h"
#include "sketchsat/runtime/npy.h"
#include "sketchsat/runtime/reference.h"
#include "sketchsat/runtime/work.h"

namespace sketchsat::cli {
namespace {

constexpr double kBenchSeconds = 1;
constexpr int64_t kMostElementsShown = 1000;

absl::StatusOr<Call> CallInterpreter(const Program& program, const Arguments& arguments) {
  const ExitOnInterrupt exit_on_interrupt;
  const auto start = std::chrono::steady_clock::now();
  Call call;
  SKETCHSAT_ASSIGN_OR_RETURN(call.results, Interpret(program.body, arguments));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  call.timing = {.best = elapsed.count(), .median = elapsed.count(), .calls = 1};
  return call;
}

absl::StatusOr<std::string> Check(const Program& source, const Arguments& arguments,
                                  const Tensors& results) {
  const ExitOnInterrupt exit_on_interrupt;
  SKETCHSAT_ASSIGN_OR_RETURN(Reference reference, Reference::Compute(source, arguments));
  SKETCHSAT_ASSIGN_OR_RETURN(const Agreement agreement, reference.Check(results));
  std::string text =
      absl::StrFormat("check: ok, %d of %d elements compared, largest relative error %.1e",
                      agreement.compared, agreement.total, agreement.largest_error);
  if (agreement.not_finite > 0) {
    absl::StrAppend(&text, "; ", agreement.not_finite, " are infinite or NaN in both");
  }
  return text + "\n";
}

std::string DescribeTiming(const Timing& timing, const Work& work) {
  std::string text =
      absl::StrFormat("time: %s (best of %d call%s; median %s)", FormatSeconds(timing.best),
                      timing.calls, timing.calls == 1 ? "" : "s", FormatSeconds(timing.median));
  if (work.float_operations > 0 && timing.best > 0) {
    absl::StrAppendFormat(&text, ", %.2f GFLOP/s", work.float_operations / timing.best / 1e9);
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
    std::vector<Flag> own = run_.Flags({"c", "opencl", "interp"});
    own.insert(own.end(),
               {{"--out", "FILE.npy", &outputs_, "Save a result; once for each, in order"},
                {"--check", "", &check_, "Compare with the interpreter on the source program"},
                {"--bench", "", &bench_, "Time it for about a second"}});
    return flags_.Around(std::move(own));
  }

  std::string Examples() const override {
    return "With none of --out, --check and --bench, it prints the result.\n"
           "The code is compiled by $CC -O3 -march=native -fopenmp $CFLAGS.\n\nExamples:\n"
           "  sketchsat run matmul.rise fast.sketch --size m=1024,n=1024,k=1024 --check --bench\n"
           "  sketchsat run matmul.rise --in a=a.npy --in b=b.npy --out c.npy";
  }

  absl::Status Run() override {
    std::vector<std::string> written = outputs_;
    if (check_ || bench_ || outputs_.empty()) written.emplace_back("-");
    SKETCHSAT_ASSIGN_OR_RETURN(Job job, Job::Load(flags_, written));
    SKETCHSAT_ASSIGN_OR_RETURN(const Arguments arguments, run_.ArgumentsFor(job.source()));
    SKETCHSAT_RETURN_IF_ERROR(CheckOutputs(job.source()));
    SKETCHSAT_ASSIGN_OR_RETURN(const Call call, OptimizeAndCall(job, arguments));
    if (!call.output.empty()) Note(call.output);

    std::string text;
    if (check_) {
      SKETCHSAT_ASSIGN_OR_RETURN(text, Check(job.source(), arguments, call.results));
    }
    if (bench_) text += DescribeTiming(call.timing, CountWork(job.source(), arguments.sizes));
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

  absl::StatusOr<Call> OptimizeAndCall(Job& job, const Arguments& arguments) const {
    const bool interpreted = run_.target == "interp";
    Program result;
    KernelCode code;
    SKETCHSAT_RETURN_IF_ERROR(
        job.Optimize([&](const Program& program) -> absl::StatusOr<std::string> {
          result = program;
          if (interpreted) return "";
          SKETCHSAT_ASSIGN_OR_RETURN(code, run_.CodeFor(program));
          return code.text;
        }));
    // A user's rule may have brought in a condition.
    SKETCHSAT_RETURN_IF_ERROR(CheckSizes(result, arguments.sizes));
    if (interpreted) return CallInterpreter(result, arguments);

    CallOptions options{.bench_seconds = bench_ ? kBenchSeconds : 0};
    SKETCHSAT_ASSIGN_OR_RETURN(options.process, run_.ProcessFor(result, flags_.threads));
    SKETCHSAT_ASSIGN_OR_RETURN(const Kernel kernel,
                               Kernel::Compile(code, DefaultCompiler(), options.process));
    return kernel.Run(arguments, options);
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
