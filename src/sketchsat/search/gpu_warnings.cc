#include "sketchsat/search/gpu_warnings.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/codegen/gpu/timing.h"
#include "sketchsat/lang/failure.h"

namespace sketchsat {
namespace {

using ir::gpu::KernelRun;
using ir::gpu::WarpAccess;

// An access is at fault if it takes this many times the passes that its elements need.
constexpr double kWastefulPasses = 4;
// It deserves a warning if the faults of its kernel take this share of the program's time, and it
// has this share in them.
constexpr double kShareOfFaults = 0.3;

bool IsWasteful(const WarpAccess& access) {
  return access.passes >= kWastefulPasses * access.least_passes;
}

double WasteOf(const WarpAccess& access) {
  return IsWasteful(access) ? access.count * (access.passes - access.least_passes) : 0;
}

double SecondsWasted(const KernelRun& run) {
  ir::gpu::Traffic mended = run.traffic;
  for (WarpAccess& access : mended.accesses) {
    if (!IsWasteful(access)) continue;
    access.passes = access.least_passes;
    access.sectors = access.least_sectors;
  }
  return run.launches * (BusySeconds(run.traffic) - BusySeconds(mended));
}

std::string NameOfArray(const ir::Buffer& buffer) {
  if (buffer.role == ir::Buffer::Role::kResult) return "the result";
  return buffer.name.empty() ? "an array" : absl::StrCat("`", buffer.name, "`");
}

std::string CauseOf(const WarpAccess& access) {
  const std::string lanes = absl::StrFormat(
      "neighbouring lanes of this loop %s %s %d elements apart", access.writes ? "write" : "read",
      NameOfArray(*access.buffer), std::abs(access.stride));
  if (access.is_local) {
    return absl::StrFormat(
        "%s, which is a bank conflict: a warp takes %.0f passes through local memory where %.0f "
        "would do",
        lanes, access.passes, access.least_passes);
  }
  return absl::StrFormat(
      "%s, so they are not coalesced: a warp touches %.0f cache lines where %.0f would do", lanes,
      access.passes, access.least_passes);
}

// The least that a piece of this source loop moves the access; 0 if none does.
int64_t LeastStride(const WarpAccess& access, const std::string& name, const LoopTable& loops) {
  int64_t least = 0;
  for (const auto& [loop, stride] : access.strides) {
    if (loops.SourceName(IdOf(loop)) == name && (least == 0 || stride < least)) least = stride;
  }
  return least;
}

// A source loop along which some of the kernel's accesses are contiguous, and none is strided.
std::string DenseLoopOf(const KernelRun& run, const LoopTable& loops) {
  for (const WarpAccess& access : run.traffic.accesses) {
    for (const auto& [loop, stride] : access.strides) {
      std::string name = loops.SourceName(IdOf(loop));
      const auto is_strided = [&](const WarpAccess& x) {
        return !x.is_local && LeastStride(x, name, loops) > 1;
      };
      if (!access.is_local && stride == 1 && std::ranges::none_of(run.traffic.accesses, is_strided))
        return name;
    }
  }
  return "";
}

std::string FixFor(const WarpAccess& access, const KernelRun& run, const LoopTable& loops) {
  const std::string own = loops.SourceName(IdOf(access.lanes));
  if (!own.empty() && LeastStride(access, own, loops) == 1) {
    return absl::StrCat("make the lanes the finest piece of `@", own,
                        "`, with the longer piece outside them");
  }
  if (access.is_local) {
    return "let the last map of its `store` run along these lanes, or store a tile of constant "
           "size, which can be padded";
  }
  const std::string dense = DenseLoopOf(run, loops);
  if (dense.empty())
    return "pass the elements through a `store local`, whose `mapLocal(0)` runs along the rows of "
           "the array";
  return absl::StrCat("give dimension 0, or the lanes, to a piece of `@", dense,
                      "`, along which all is contiguous");
}

}  // namespace

std::vector<std::string> GpuWarningsFor(SearchState& search, const Stage& stage,
                                        const Handover& result) {
  if (!HasGpuLoop(result.program.body)) return {};
  const std::vector<KernelRun> runs =
      ir::gpu::DescribeKernels(Specialize(result.program, search.params), search.options.gpu,
                               search.sizes)
          .value_or(std::vector<KernelRun>());
  double seconds = 0;
  for (const KernelRun& run : runs) seconds += run.launches * BusySeconds(run.traffic);

  std::vector<std::string> warnings;
  std::set<const SketchNode*> warned;
  for (const KernelRun& run : runs) {
    if (SecondsWasted(run) < kShareOfFaults * seconds) continue;
    std::vector<WarpAccess> accesses = run.traffic.accesses;
    std::ranges::stable_sort(accesses, std::greater(), WasteOf);
    for (const WarpAccess& access : accesses) {
      if (!IsWasteful(access) || WasteOf(access) < kShareOfFaults * WasteOf(accesses[0])) break;
      const SketchNode* part = result.UsersPart(IdOf(access.lanes), stage);
      if (part == nullptr || !warned.insert(part).second) continue;
      warnings.push_back(Warning(part->place, CauseOf(access), FixFor(access, run, search.loops)));
    }
  }
  return warnings;
}

}  // namespace sketchsat
