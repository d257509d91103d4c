#include "sketchsat/runner.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/api/optimization_state.h"
#include "sketchsat/api/tuners.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/cuda/code.h"
#include "sketchsat/runtime/inputs.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/opencl/code.h"
#include "sketchsat/runtime/opencl/devices.h"
#include "sketchsat/runtime/reference.h"
#include "sketchsat/runtime/stopwatch.h"
#include "sketchsat/runtime/tune.h"
#include "sketchsat/runtime/work.h"

namespace sketchsat {
namespace {

// The seconds that tuning waits for a compile, and for the first run.
constexpr double kShortestPatience = 10;
constexpr double kLongestPatience = 300;

ProcessOptions StoppedBy(const egraph::CancellationToken* cancellation) {
  return {.is_cancelled = [=] { return cancellation != nullptr && cancellation->cancelled(); }};
}

absl::StatusOr<Execution> Interpreted(const Program& program, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  SKETCHSAT_ASSIGN_OR_RETURN(Tensors results, Interpret(program.body, arguments));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return Execution{std::move(results), elapsed.count(), elapsed.count(), 1};
}

// How to start generated code.
struct Launch {
  ProcessOptions process;
  std::vector<std::string> compiler = DefaultCompiler();
  std::string device{};  // its identity, if the code runs on one
};

}  // namespace

struct Runner::State {
  Optimization optimization;
  RunnerOptions options;  // whose sizes and inputs have gone into the arguments
  Arguments arguments;

  const Program& source() const { return optimization.state().source; }

  bool OnOpenCl(const Program& program) const {
    if (options.target != Target::kAutomatic) return options.target == Target::kOpenCl;
    return !options.device.empty() || UsesOpenCl(program);
  }

  absl::StatusOr<KernelCode> Generate(const Program& program) const {
    const Passing passing{options.strided, options.in_place};
    if (options.target == Target::kCuda) return CudaCode(program, passing);
    if (options.target == Target::kCudaOnCpu) return CudaOnCpuCode(program, passing);
    return OnOpenCl(program) ? OpenClCode(program, passing)
                             : CCode(program, optimization.state().machine, passing);
  }

  absl::StatusOr<KernelCode> CodeOf(const Program& program) const {
    absl::StatusOr<KernelCode> code;
    SKETCHSAT_RETURN_IF_ERROR(
        optimization.state().WithinLimits([&] { return (code = Generate(program)).status(); }));
    return code;
  }

  absl::StatusOr<Launch> LaunchOf(const Program& program) const {
    Launch launch{StoppedBy(optimization.state().options.limits.cancellation)};
    std::vector<std::string>& environment = launch.process.environment;
    const int threads = options.threads;
    if (threads > 0) environment.push_back(absl::StrCat("OMP_NUM_THREADS=", threads));
    if (options.target == Target::kCudaOnCpu) launch.compiler = CudaOnCpuCompiler();
    if (options.target == Target::kCuda) {
      if (!options.device.empty()) {
        return absl::InvalidArgumentError(
            "only an OpenCL device can be named; $CUDA_VISIBLE_DEVICES chooses CUDA's");
      }
      launch.compiler = CudaCompiler();
      SKETCHSAT_ASSIGN_OR_RETURN(launch.device, FindCudaDevice(launch.process));
    }
    if (!OnOpenCl(program)) return launch;
    if (threads > 0) environment.push_back(absl::StrCat("POCL_MAX_PTHREAD_COUNT=", threads));
    SKETCHSAT_ASSIGN_OR_RETURN(const DeviceList list, ListDevices(launch.process));
    SKETCHSAT_ASSIGN_OR_RETURN(const size_t number, ChooseDevice(list, options.device));
    environment.push_back(DeviceVariable(number));
    launch.device = Identity(list.devices[number]);
    return launch;
  }
};

Runner::Runner(std::shared_ptr<const State> state) : state_(std::move(state)) {}

absl::StatusOr<Runner> Runner::Create(Optimization optimization, RunnerOptions options) {
  SKETCHSAT_RETURN_IF_ERROR(optimization.report().status());
  SKETCHSAT_RETURN_IF_ERROR(
      CheckPassing(optimization.state().source, {options.strided, options.in_place}));
  // A default budget is half of the machine.
  const auto fits = [](size_t bytes) { return !egraph::Budget().Check(bytes); };
  SKETCHSAT_ASSIGN_OR_RETURN(
      Arguments arguments, BindInputs(optimization.state().source, std::exchange(options.sizes, {}),
                                      std::exchange(options.inputs, {}), options.seed, fits));
  return Runner(std::make_shared<State>(
      State{std::move(optimization), std::move(options), std::move(arguments)}));
}

absl::StatusOr<std::string> Runner::Code(const SizeValues& params) const {
  SKETCHSAT_ASSIGN_OR_RETURN(const Program program, state_->optimization.ProgramFor(params));
  if (state_->options.target == Target::kInterpreter) return "";
  SKETCHSAT_ASSIGN_OR_RETURN(KernelCode code, state_->CodeOf(program));
  return std::move(code.text);
}

absl::StatusOr<Execution> Runner::Run(const SizeValues& params, double bench_seconds) const {
  const Arguments& arguments = state_->arguments;
  SKETCHSAT_ASSIGN_OR_RETURN(const Program program, state_->optimization.ProgramFor(params));
  // A user's rule may have brought in a condition.
  SKETCHSAT_RETURN_IF_ERROR(CheckSizes(program, arguments.sizes));
  if (state_->options.target == Target::kInterpreter) return Interpreted(program, arguments);

  SKETCHSAT_ASSIGN_OR_RETURN(const KernelCode code, state_->CodeOf(program));
  SKETCHSAT_ASSIGN_OR_RETURN(const Launch launch, state_->LaunchOf(program));
  SKETCHSAT_ASSIGN_OR_RETURN(const CompiledKernel kernel,
                             CompiledKernel::Compile(code, launch.compiler, launch.process));
  SKETCHSAT_ASSIGN_OR_RETURN(Call call, kernel.Run(arguments, {.bench_seconds = bench_seconds,
                                                               .process = launch.process}));
  return Execution{std::move(call.results), call.timing.best, call.timing.median, call.timing.calls,
                   std::move(call.output)};
}

absl::StatusOr<Agreement> Runner::Check(const Tensors& results) const {
  SKETCHSAT_ASSIGN_OR_RETURN(Reference reference,
                             Reference::Compute(state_->source(), state_->arguments));
  return reference.Check(results);
}

absl::StatusOr<Tuning> Runner::Tune(const TuneOptions& options) const {
  const State& state = *state_;
  const bool has_proposals = state.optimization.has_chosen_loops();
  if (!has_proposals && KnobsOf(state.optimization.state()).empty()) {
    return absl::InvalidArgumentError(
        "there is nothing to tune; list a param's choices in the sketch, as in "
        "`param tile = 16 in {8, 16, 32}`, or leave the loops to `auto`");
  }
  if (state.options.target == Target::kInterpreter) {
    return absl::InvalidArgumentError("only compiled code can be tuned, not the interpreter");
  }
  SKETCHSAT_ASSIGN_OR_RETURN(Launch launch, state.LaunchOf(state.optimization.state().result));
  launch.process.time_limit =
      std::clamp(options.budget.value_or(kLongestPatience), kShortestPatience, kLongestPatience);
  SKETCHSAT_ASSIGN_OR_RETURN(Reference reference,
                             Reference::Compute(state.source(), state.arguments));
  Stopwatch stopwatch(state.source(), state.arguments, reference,
                      {.compiler = launch.compiler,
                       .process = launch.process,
                       .cache_folder = state.options.cache_folder,
                       .device = launch.device});
  const auto time = [&](const Optimization& optimization, const SizeValues& values,
                        bool thorough) -> absl::StatusOr<Measurement> {
    if (launch.process.is_cancelled()) return absl::CancelledError("interrupted");
    SKETCHSAT_ASSIGN_OR_RETURN(const Program program, optimization.ProgramFor(values));
    SKETCHSAT_ASSIGN_OR_RETURN(const KernelCode code, state.CodeOf(program));
    return stopwatch.Time(code, thorough);
  };
  Tuning tuning = (has_proposals ? TuneProposals : TuneParams)(state.optimization, time, options);
  tuning.float_operations = FloatOperations();
  return tuning;
}

double Runner::FloatOperations() const {
  return CountWork(state_->source(), state_->arguments.sizes).float_operations;
}

SizeValues SizesOf(const Program& program, const RunnerOptions& options) {
  return InferredSizes(program, options.sizes, options.inputs);
}

Gpu GpuOf(const RunnerOptions& options) {
  if (options.target == Target::kCuda || options.target == Target::kCudaOnCpu) return Gpu::kCuda;
  const bool by_device = options.target == Target::kAutomatic && !options.device.empty();
  return options.target == Target::kOpenCl || by_device ? Gpu::kOpenCl : Gpu::kNone;
}

absl::StatusOr<DeviceList> OpenClDevices(const egraph::CancellationToken* cancellation) {
  return ListDevices(StoppedBy(cancellation));
}

}  // namespace sketchsat
