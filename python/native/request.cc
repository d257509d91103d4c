#include "python/native/request.h"

#include <utility>

#include "python/native/errors.h"
#include "sketchsat/api/optimization_state.h"
#include "sketchsat/api/tuners.h"
#include "sketchsat/api/within_limits.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/cuda/code.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/opencl/devices.h"

namespace sketchsat::python {
namespace {

using Token = egraph::CancellationToken;

ProcessOptions StoppedBy(const Token& token) {
  return {.is_cancelled = [&] { return token.cancelled(); }};
}

absl::StatusOr<Optimization> SearchFor(const Request& request, const Token& token, bool with_page) {
  Options options{.rules = request.rules,
                  .params = request.params,
                  .choose_loops = request.choose_loops,
                  .cores = request.cores,
                  .estimates = request.estimates,
                  .headers = request.headers,
                  .gpu = GpuOf({.target = request.target})};
  options.limits.seconds = request.time_limit;
  options.limits.cancellation = &token;
  // The limit is on the whole process, whose own arrays may well fill half of the machine.
  constexpr size_t kSearchBytes = size_t{4} << 30;
  options.limits.memory_bytes = egraph::PeakResidentBytes() + kSearchBytes;
  if (const std::optional<Source>& machine = request.machine) {
    SKETCHSAT_ASSIGN_OR_RETURN(options.machine, machine->text.empty() ? MachineNamed(machine->name)
                                                                      : ParseMachine(*machine));
  }
  absl::StatusOr<Program> program;
  SKETCHSAT_RETURN_IF_ERROR(LoadWithinLimits(
      options.limits, [&] { return (program = Parse(request.program, request.entry)).status(); }));
  SKETCHSAT_ASSIGN_OR_RETURN(
      Optimization optimization,
      Optimization::Search(*std::move(program), request.sketches, options, {.page = with_page}));
  SKETCHSAT_RETURN_IF_ERROR(optimization.report().status());
  return optimization;
}

Format FormatFor(Target target) {
  if (target == Target::kInterpreter) return Format::kRise;
  if (GpuOf({.target = target}) == Gpu::kCuda) return Format::kCuda;
  return target == Target::kOpenCl ? Format::kOpenClHost : Format::kC;
}

absl::Status Describe(const Request& request, const Optimization& optimization, bool with_page,
                      Found& found) {
  SKETCHSAT_ASSIGN_OR_RETURN(found.program, optimization.ProgramFor());
  found.target = request.target;
  if (found.target == Target::kAutomatic) {
    found.target = UsesOpenCl(found.program) ? Target::kOpenCl : Target::kC;
  }
  // Python has no reason to refuse a program that is called `gamma`.
  const std::string name = CanExport(found.program.name) ? found.program.name : kKernelName;
  const Passing& passing = request.passing;
  SKETCHSAT_ASSIGN_OR_RETURN(found.signature,
                             SignatureOf(found.program, {.name = name, .passing = passing}));
  const EmitOptions options{.name = name, .strided = passing.strided, .in_place = passing.in_place};
  SKETCHSAT_ASSIGN_OR_RETURN(found.code, optimization.Emit(FormatFor(found.target), options));
  SKETCHSAT_ASSIGN_OR_RETURN(found.sketch, RepeatingText(optimization));

  const Report& report = optimization.report();
  found.warnings = report.Warnings();
  for (const std::string& note : report.Notes()) found.warnings.push_back("note: " + note);
  if (with_page) found.page = report.WithCode(found.code).Html(request.program);

  const Optimization::State& state = optimization.state();
  found.knobs = KnobsOf(state);
  for (const WrittenSketch& proposal : state.proposals) found.proposals.push_back(proposal.Text());
  if (state.machine) found.machine = MachineJson(*state.machine);
  return absl::OkStatus();
}

}  // namespace

Found Find(const Request& request, bool with_page) {
  Found found;
  RunInterruptibly([&](const Token& token) -> absl::Status {
    SKETCHSAT_ASSIGN_OR_RETURN(const Optimization optimization,
                               SearchFor(request, token, with_page));
    return Describe(request, optimization, with_page, found);
  });
  return found;
}

double Measure(const Request& request, const SizeValues& sizes, int threads, double seconds) {
  double best = 0;
  RunInterruptibly([&](const Token& token) -> absl::Status {
    SKETCHSAT_ASSIGN_OR_RETURN(Optimization optimization, SearchFor(request, token, false));
    SKETCHSAT_ASSIGN_OR_RETURN(
        const Runner runner,
        Runner::Create(std::move(optimization),
                       {.sizes = sizes, .target = request.target, .threads = threads}));
    SKETCHSAT_ASSIGN_OR_RETURN(const Execution execution, runner.Run({}, seconds));
    best = execution.best_seconds;
    return runner.Check(execution.results).status();
  });
  return best;
}

std::string DeviceIdentity(Target target) {
  std::string identity;
  RunInterruptibly([&](const Token& token) -> absl::Status {
    if (target == Target::kCuda) {
      SKETCHSAT_ASSIGN_OR_RETURN(identity, FindCudaDevice(StoppedBy(token)));
      return absl::OkStatus();
    }
    SKETCHSAT_ASSIGN_OR_RETURN(const DeviceList list, ListDevices(StoppedBy(token)));
    SKETCHSAT_ASSIGN_OR_RETURN(const size_t number, ChooseDevice(list, ""));
    identity = Identity(list.devices[number]);
    return absl::OkStatus();
  });
  return identity;
}

std::pair<bool, std::string> RunCommand(const std::vector<std::string>& command,
                                        const std::vector<std::string>& environment) {
  ProcessResult result;
  RunInterruptibly([&](const Token& token) -> absl::Status {
    ProcessOptions options = StoppedBy(token);
    options.environment = environment;
    SKETCHSAT_ASSIGN_OR_RETURN(result, RunProcess(command, options));
    return absl::OkStatus();
  });
  return {result.ok(), std::move(result.output)};
}

}  // namespace sketchsat::python
