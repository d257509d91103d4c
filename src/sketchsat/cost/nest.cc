#include "sketchsat/cost/nest.h"

#include <cmath>

namespace sketchsat::cost {

double Access::Stride(int axis) const {
  double bytes = 0;
  for (const Dimension& dimension : dimensions) {
    for (const Dimension::Slope& slope : dimension.slopes) {
      // A quotient stays the same from one step to the next, within its period.
      if (slope.axis == axis && std::abs(slope.elements) >= 1) {
        bytes += slope.elements * dimension.pitch;
      }
    }
  }
  return bytes;
}

int Arrangement::PackedAt(size_t access) const {
  for (const Packing& packing : packings) {
    if (packing.access == access) return static_cast<int>(packing.depth);
  }
  return -1;
}

double Arrangement::Steps(size_t depth) const {
  double steps = 1;
  for (const Loop& loop : loops.first(depth)) steps *= loop.trips;
  return steps;
}

size_t Arrangement::DepthOf(AxisSet axes) const {
  size_t depth = 0;
  while (depth < loops.size() && Has(axes, loops[depth].axis)) ++depth;
  return depth;
}

}  // namespace sketchsat::cost
