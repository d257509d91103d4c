// The predicted time of nests. docs/auto.md explains the model, and says how well it ranks.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sketchsat/cost/core.h"
#include "sketchsat/cost/nest.h"
#include "sketchsat/machine.h"

namespace sketchsat::cost {

// Of starting the threads of a parallel loop, and of waiting for the last. They are taken to be
// awake, as OpenMP keeps them for a while after each loop.
double RegionSeconds(const Machine& machine);

struct NestTime {
  // Without the starts of its parallel loop, which other nests may share.
  double seconds = 0;
  Bound bound = Bound::kArithmetic;
  CoreTime core{};
  // The position of the parallel loop, or -1; how often that starts; and the cores that it keeps
  // busy on average.
  int parallel_loop = -1;
  double regions = 0;
  double busy_cores = 1;
};

enum class Caches : uint8_t { kCounted, kIgnored };
NestTime TimeOf(const Arrangement& nest, const Machine& machine, Caches caches = Caches::kCounted);

// The times of all the nests of a program. The first one in each parallel loop pays for its starts.
std::vector<NestTime> TimesOf(std::span<const Nest> nests, const Machine& machine);
double TotalSeconds(std::span<const NestTime> times);

// How many cores are busy on average while they share out this many equal tasks.
double BusyCores(double tasks, int cores);

// "arithmetic", "the third cache".
std::string_view BoundText(Bound bound);

}  // namespace sketchsat::cost
