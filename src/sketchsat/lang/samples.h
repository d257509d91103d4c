#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sketchsat/lang/size.h"

// Sizes evaluated at a few fixed points. A claim that is false at a point where all the facts hold
// has no proof, and this finds that out far sooner than a search for one.
namespace sketchsat {

inline constexpr int kSamplePoints = 8;

// A set of the points, with a bit for each.
using SamplePoints = uint32_t;
inline constexpr SamplePoints kAllSamplePoints = (1U << kSamplePoints) - 1;

// The values of one size.
struct Samples {
  std::array<int64_t, kSamplePoints> values{};
  // Where they mean something: nothing overflowed, divisors are positive and exact quotients exact.
  SamplePoints valid = kAllSamplePoints;

  // The points at which both are valid and this is the smaller.
  SamplePoints Below(const Samples& other) const;
  SamplePoints Negative() const { return Below({}); }
};

struct SampledIndex {
  VarId var = 0;
  Samples samples{};
};

// The index of a loop with this trip count: its first step at some points, its last at the others.
Samples IndexSamples(const Samples& count);

// An index that is not listed is 0.
Samples SamplesOf(const Size& size, std::span<const SampledIndex> indices);

}  // namespace sketchsat
