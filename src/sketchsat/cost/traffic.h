// The time that a nest's data takes to come through the caches.
#pragma once

#include <array>
#include <span>

#include "sketchsat/cost/nest.h"
#include "sketchsat/machine.h"

namespace sketchsat::cost {

// Each has the cycles for what comes from the second cache, from the third, and from memory.
struct Traffic {
  std::array<double, 3> flowing{};  // while the core goes on computing
  std::array<double, 3> stalled{};  // while it waits
};

// The program is taken to have run before, so that data which fits into a cache is found there.
Traffic TrafficOf(const Arrangement& nest, const Machine& machine);

// Fills in what the nests of one program know of each other's data: Loop::step_bytes and
// Work::program_bytes.
void MeasureSharedLoops(std::span<Nest> nests);

}  // namespace sketchsat::cost
