#include "sketchsat/cost/footprint.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sketchsat::cost {
namespace {

// Addresses this far apart share a set of the first cache.
constexpr int kPageBits = 12;
// Stretches in the same sets push each other out, but leave the other sets to other data.
constexpr double kCrowding = 0.5;

}  // namespace

Cover CoverOf(const Dimension& dimension, const Reach& reach) {
  double steps = 1;
  double width = 1;
  for (const Dimension::Slope& slope : dimension.slopes) {
    steps *= reach[slope.axis];
    width += std::abs(slope.elements) * (reach[slope.axis] - 1);
  }
  const double visits = steps * dimension.offsets;
  const double whole = std::max(1.0, std::min(width + dimension.spread, dimension.extent));
  return {visits, std::max(1.0, std::min({visits, width * dimension.offsets, whole})), whole};
}

Footprint FootprintOf(const Access& access, const Reach& reach) {
  double stretches = 1;
  double length = access.element_bytes;
  double distance = 0;  // between neighbouring stretches
  for (size_t i = access.dimensions.size(); i-- > 0;) {
    const Dimension& dimension = access.dimensions[i];
    const Cover cover = CoverOf(dimension, reach);
    if (cover.indices <= 1) continue;
    const double apart = dimension.pitch * (cover.width - 1) / (cover.indices - 1);
    if (stretches == 1 && apart < length + kLineBytes) {
      length += dimension.pitch * (cover.width - 1);
    } else if (stretches == 1 && dimension.offsets > 1 && dimension.pitch < kLineBytes) {
      // Each offset into a row has a stretch of its own.
      stretches = dimension.offsets;
      length *= cover.indices / dimension.offsets;
    } else {
      if (stretches == 1) distance = apart;
      stretches *= cover.indices;
    }
  }
  // The copies of a local array lie side by side.
  for (AxisSet owners = access.owners; owners != 0; owners &= owners - 1) {
    (stretches == 1 ? length : stretches) *= reach[std::countr_zero(owners)];
  }
  if (stretches == 1) return {1, length, length};
  const auto apart = static_cast<uint64_t>(std::min(distance, 0x1p60));
  const double slot = apart == 0 ? 0 : 1U << std::min(std::countr_zero(apart), kPageBits);
  const double lines = slot >= kLineBytes ? std::ceil(length / kLineBytes) * kLineBytes
                                          : length + kLineBytes - access.element_bytes;
  return {stretches, stretches * lines, stretches * std::max(lines, kCrowding * slot)};
}

}  // namespace sketchsat::cost
