// The time that a nest's data takes to come through the caches.
#pragma once

#include <array>
#include <span>

#include "sketchsat/cost/nest.h"
#include "sketchsat/machine.h"

namespace sketchsat::cost {

// The cycles for what is fetched from the second cache, from the third, and from memory. The
// program is taken to have run before, so that data which fits into a cache is found there.
using Traffic = std::array<double, 3>;
Traffic TrafficOf(const Arrangement& nest, const Machine& machine);

// Fills in what the nests of one program know of each other's data: Loop::step_bytes and
// Work::program_bytes.
void MeasureSharedLoops(std::span<Nest> nests);

}  // namespace sketchsat::cost
