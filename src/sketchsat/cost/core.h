// The time that a core takes for a nest if all its data is in the first cache.
#pragma once

#include <cstdint>

#include "sketchsat/cost/nest.h"
#include "sketchsat/machine.h"

namespace sketchsat::cost {

// What takes most of a nest's time.
enum class Bound : uint8_t {
  kArithmetic,
  kDivisions,
  kLatency,  // each step waits for the last one's result
  kLoads,
  kStores,
  kStridedLanes,
  kSpills,
  kLoopOverhead,
  kL2,  // traffic from that cache
  kL3,
  kMemory,
  kThreads,  // starting and joining them
};

struct CoreTime {
  double cycles = 0;
  Bound bound = Bound::kArithmetic;
  double packing_cycles = 0;  // besides those, for the copies
  // The vector registers that the innermost step needs.
  double registers = 0;
  // The access that spends most on lanes that do not lie side by side, or -1.
  int strided_access = -1;
  // The instructions in the innermost step, once it is unrolled.
  double code_size = 0;
};

CoreTime CoreTimeOf(const Arrangement& nest, const Machine& machine);

}  // namespace sketchsat::cost
