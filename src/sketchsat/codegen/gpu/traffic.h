#pragma once

#include <utility>
#include <vector>

#include "sketchsat/codegen/gpu/plan.h"

// What a kernel asks of a GPU, found by following its first warp through a typical step of each
// loop. Padding, `auto` and the warnings all go by this.
namespace sketchsat::ir::gpu {

// What a GPU fetches from global memory at the least.
inline constexpr int64_t kSectorBytes = 32;

// A load or a store in global or local memory, as warps make it.
struct WarpAccess {
  BufferRef buffer;
  bool writes = false;
  bool is_local = false;
  double count = 0;  // by all the warps of a group
  // Each takes a pass for each cache line that it touches, or each word in its busiest bank.
  double passes = 1;
  // The sectors that it needs from beyond the nearest cache.
  double sectors = 0;
  // The same if its elements lay side by side.
  double least_passes = 1;
  double least_sectors = 0;
  // The loop in which neighbouring lanes differ, and by how many elements their addresses do.
  LoopInfo lanes{};
  int64_t stride = 0;
  // The loops around it that move it, and by how many elements.
  std::vector<std::pair<LoopInfo, int64_t>> strides{};
};

struct Traffic {
  double groups = 1;
  double warps = 1;         // of a group
  double instructions = 0;  // of all those warps
  double cycles = 0;        // that one warp takes on a processor of its own
  double registers = 0;     // that a work-item's private arrays take
  double bytes = 0;         // of the global arrays
  std::vector<WarpAccess> accesses{};
};

// Of one launch. A size that has no value is taken to be a large one. With `only`, the accesses to
// other arrays are left out.
Traffic TrafficOf(const Kernel& kernel, const SizeValues& sizes, const Buffer* only = nullptr);

}  // namespace sketchsat::ir::gpu
