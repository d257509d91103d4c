#include "sketchsat/codegen/gpu/timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sketchsat/codegen/gpu/passes.h"
#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir::gpu {
namespace {

constexpr double kProcessors = 108;
constexpr double kCyclesPerSecond = 1.4e9;
constexpr double kMemoryBytesPerSecond = 1.5e12;
constexpr double kLaunchSeconds = 3e-6;
// Of a processor. In a cycle it also makes one pass through its own memory, and gets one sector.
constexpr double kInstructionsPerCycle = 2;
constexpr double kResidentWarps = 64;
constexpr double kResidentGroups = 32;
constexpr double kWarpRegisters = 2048;
// What a work-item needs beside its private arrays.
constexpr double kOtherRegisters = 32;
// Of the time that is not the longest, this much is not hidden behind that.
constexpr double kUnhidden = 0.1;

}  // namespace

std::optional<std::vector<KernelRun>> DescribeKernels(const Program& program, Gpu gpu,
                                                      const SizeValues& sizes) {
  absl::StatusOr<Function> function = Lower(program, {.name = "described"});
  if (!function.ok()) return std::nullopt;
  const absl::StatusOr<Plan> plan =
      MakePlan(*std::move(function), gpu == Gpu::kNone ? Gpu::kCuda : gpu);
  if (!plan.ok()) return std::nullopt;
  std::vector<KernelRun> runs;
  for (const Kernel& kernel : plan->kernels) {
    KernelRun& run = runs.emplace_back(KernelRun{TrafficOf(kernel, sizes)});
    for (const Loop& loop : kernel.host_loops) {
      run.launches *= static_cast<double>(ValueOf(UsualTrips(loop.trips), sizes).value_or(1));
    }
  }
  return runs;
}

double BusySeconds(const Traffic& traffic) {
  double passes = 0;
  double sectors = 0;
  for (const WarpAccess& access : traffic.accesses) {
    passes += access.count * access.passes;
    sectors += access.count * access.sectors;
  }
  const double groups = std::ceil(traffic.groups / kProcessors);
  const double warps =
      std::min(kResidentWarps, kWarpRegisters / (traffic.registers + kOtherRegisters));
  const double at_once = std::clamp(std::floor(warps / traffic.warps), 1.0, kResidentGroups);
  const double cycles[] = {groups * traffic.instructions / kInstructionsPerCycle, groups * passes,
                           groups * sectors, std::ceil(groups / at_once) * traffic.cycles};
  const double longest = std::ranges::max(cycles);
  const double all = cycles[0] + cycles[1] + cycles[2] + cycles[3];
  return (longest + kUnhidden * (all - longest)) / kCyclesPerSecond;
}

double SecondsOf(const KernelRun& run) {
  // A kernel may touch only a little of its arrays.
  double fetched = 0;
  for (const WarpAccess& access : run.traffic.accesses)
    fetched += kSectorBytes * run.traffic.groups * access.count * access.sectors;
  const double memory = std::min(run.traffic.bytes, fetched) / kMemoryBytesPerSecond;
  const double busy = BusySeconds(run.traffic);
  return run.launches *
         (kLaunchSeconds + std::max(busy, memory) + kUnhidden * std::min(busy, memory));
}

}  // namespace sketchsat::ir::gpu
