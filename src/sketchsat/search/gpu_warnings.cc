#include "sketchsat/search/gpu_warnings.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/codegen/gpu/timing.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/term_ops.h"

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

std::string FixFor(const WarpAccess& access, const KernelRun& run, const LoopTable& loops) {
  const std::string along = access.contiguous ? loops.SourceName(IdOf(*access.contiguous)) : "";
  if (!along.empty() && along == loops.SourceName(IdOf(access.lanes))) {
    return absl::StrCat("make the lanes the finest piece of `@", along,
                        "`, with the longer piece outside them");
  }
  if (access.is_local)
    return "let the last map of its `store` run along these lanes, or store a tile of constant "
           "size, which can be padded";
  // Other lanes are no cure if they would only pass the fault on.
  const bool serves_another = std::ranges::any_of(run.traffic.accesses, [&](const WarpAccess& x) {
    return !x.is_local && x.stride == 1 && IdOf(x.lanes) == IdOf(access.lanes) &&
           x.count >= access.count;
  });
  if (along.empty() || serves_another) {
    return "pass the elements through a `store local`, whose `mapLocal(0)` runs along the rows of "
           "the array";
  }
  return absl::StrCat("give dimension 0, or the lanes, to a piece of `@", along,
                      "`, along which it is contiguous");
}

}  // namespace

std::vector<std::string> GpuWarningsFor(SearchState& search, const Stage& stage,
                                        const Handover& result) {
  const auto is_for_gpu = [](const Node& x) { return x.loop.kind >= LoopKind::kGlobal; };
  if (!Any(result.program.body, is_for_gpu)) return {};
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
      const auto part = result.parts.find(IdOf(access.lanes));
      // What `auto` has written is not in the user's file.
      if (part == result.parts.end() ||
          (result.written && part->second->place.source != stage.sketch->place.source))
        continue;
      if (!warned.insert(part->second.get()).second) continue;
      warnings.push_back(
          Warning(part->second->place, CauseOf(access), FixFor(access, run, search.loops)));
    }
  }
  return warnings;
}

}  // namespace sketchsat
