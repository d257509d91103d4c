// How much of an array an access touches.
#pragma once

#include <array>

#include "sketchsat/cost/any_machine.h"
#include "sketchsat/cost/nest.h"

namespace sketchsat::cost {

inline constexpr double kLineBytes = kAnyMachine.cache_line_bytes;

// For each axis, through how many of its steps some loops run.
using Reach = std::array<double, kMostAxes>;
constexpr Reach NoReach() {
  Reach reach{};
  reach.fill(1);
  return reach;
}

// The part of one dimension.
struct Cover {
  double visits = 1;   // how often it is indexed
  double indices = 1;  // how many of those differ
  double width = 1;    // from the first of them to the last
};
Cover CoverOf(const Dimension& dimension, const Reach& reach);

// The part of the whole array, as stretches of memory of one length.
struct Footprint {
  double stretches = 1;
  double bytes = 0;  // of all their lines
  // The room that they take in a cache. Stretches that lie a large power of two apart all fall into
  // a few of its sets, and so take far more room than they fill.
  double room = 0;
};
Footprint FootprintOf(const Access& access, const Reach& reach);

}  // namespace sketchsat::cost
