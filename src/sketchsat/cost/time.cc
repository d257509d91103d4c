#include "sketchsat/cost/time.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sketchsat/cost/traffic.h"

namespace sketchsat::cost {
namespace {

constexpr double kCyclesPerSecond = 3.5e9;

// The longer of the two hides the shorter, but the less so the nearer they are to each other.
double Overlapped(double computing, double fetching) {
  constexpr double kNeverHidden = 0.03;
  return std::cbrt(computing * computing * computing + fetching * fetching * fetching) +
         kNeverHidden * std::min(computing, fetching);
}

void FindThreads(const Arrangement& nest, const Machine& machine, NestTime& time) {
  const auto is_parallel = [](const Loop& loop) { return loop.kind == LoopKind::kPar; };
  const auto first = std::ranges::find_if(nest.loops, is_parallel);
  if (first == nest.loops.end()) return;
  double tasks = 1;
  for (auto loop = first; loop != nest.loops.end() && is_parallel(*loop); ++loop) {
    tasks *= loop->trips;
  }
  time.parallel_loop = static_cast<int>(first - nest.loops.begin());
  time.regions = nest.Steps(time.parallel_loop);
  time.busy_cores = BusyCores(tasks, machine.cores);
}

// An extern may have threads of its own, where the loops around it have none.
void TimeCalls(const Arrangement& nest, const Machine& machine, NestTime& time) {
  Machine one_core = machine;
  one_core.cores = 1;
  const double alone = nest.work.call(one_core);
  time.core.cycles = alone * nest.work.share * nest.Steps(nest.loops.size());
  if (time.parallel_loop < 0) time.busy_cores = alone / nest.work.call(machine);
}

}  // namespace

double RegionSeconds(const Machine& machine) { return 0.6e-6 * (1 + std::log2(machine.cores)); }

double BusyCores(double tasks, int cores) {
  return tasks <= 1 ? 1 : tasks / std::ceil(std::round(tasks) / cores);
}

NestTime TimeOf(const Arrangement& nest, const Machine& machine, Caches caches) {
  NestTime time;
  FindThreads(nest, machine, time);
  if (nest.work.call) {
    TimeCalls(nest, machine, time);
  } else {
    time.core = CoreTimeOf(nest, machine);
  }
  const double computing = time.core.cycles / time.busy_cores;
  const Traffic traffic = caches == Caches::kCounted ? TrafficOf(nest, machine) : Traffic();
  double fetching = 0;
  double stalled = 0;
  std::pair<double, Bound> slowest = {0, Bound::kL2};
  constexpr Bound kLevels[] = {Bound::kL2, Bound::kL3, Bound::kMemory};
  for (size_t level = 0; level < std::size(kLevels); ++level) {
    // The cores share the way to memory.
    const bool is_shared = kLevels[level] == Bound::kMemory;
    const double flowing =
        traffic.flowing[level] / (is_shared ? std::sqrt(time.busy_cores) : time.busy_cores);
    fetching += flowing;
    stalled += traffic.stalled[level] / time.busy_cores;
    const double own = flowing + traffic.stalled[level] / time.busy_cores;
    if (own > slowest.first) slowest = {own, kLevels[level]};
  }
  time.bound = computing >= fetching + stalled ? time.core.bound : slowest.second;
  const double packing = time.core.packing_cycles / time.busy_cores;
  time.seconds = (Overlapped(computing, fetching) + stalled + packing) / kCyclesPerSecond;
  return time;
}

std::vector<NestTime> TimesOf(std::span<const Nest> nests, const Machine& machine) {
  std::vector<NestTime> times;
  std::set<int> started;
  for (const Nest& nest : nests) {
    NestTime& time = times.emplace_back(TimeOf({nest.work, nest.loops}, machine));
    if (time.parallel_loop < 0 ||
        !started.insert(nest.work.axes[time.parallel_loop].serial).second) {
      continue;
    }
    const double starting = time.regions * RegionSeconds(machine);
    if (starting > time.seconds) time.bound = Bound::kThreads;
    time.seconds += starting;
  }
  return times;
}

double TotalSeconds(std::span<const NestTime> times) {
  double seconds = 0;
  for (const NestTime& time : times) seconds += time.seconds;
  return seconds;
}

std::string_view BoundText(Bound bound) {
  constexpr std::string_view kTexts[] = {"arithmetic",
                                         "divisions",
                                         "the latency of its fold",
                                         "loads",
                                         "stores",
                                         "strided lanes",
                                         "spilled registers",
                                         "the overhead of short loops",
                                         "the second cache",
                                         "the third cache",
                                         "memory",
                                         "starting threads"};
  return kTexts[static_cast<size_t>(bound)];
}

}  // namespace sketchsat::cost
