#include "sketchsat/cost/traffic.h"

#include <algorithm>
#include <map>

#include "absl/container/inlined_vector.h"
#include "sketchsat/cost/footprint.h"

namespace sketchsat::cost {
namespace {

// For a line from the second cache, and what one from the third and one from memory add to that.
constexpr double kLineCycles[] = {1.2, 1.8, 5};
// Likewise for the start of a stretch that the prefetcher has not seen coming.
constexpr double kStretchCycles[] = {1.5, 16, 50};
// If each step of the innermost loop starts one, the core asks for several at a time.
constexpr double kOverlappingStarts = 0.35;
// But such starts are not all hidden by arithmetic, which tells where a panel is read many times.
constexpr double kUnhiddenStarts = 0.5;
// Other programs have a share of the last cache too.
constexpr double kOwnShareOfL3 = 0.5;
// The prefetcher follows this many stretches at once.
constexpr double kStreams = 24;
// A line that is written is also sent back.
constexpr double kWriteFactor = 1.5;

// How much of the data is still in a cache when it is needed again, if `room` has been touched
// since. No cache replaces just the oldest line, so there is no sharp edge.
double HitRate(double room, double capacity) {
  return std::clamp((1.15 - room / capacity) / 0.6, 0.0, 1.0);
}

bool IsInTile(const Loop& loop) {
  return loop.kind == LoopKind::kVec || loop.kind == LoopKind::kUnroll;
}

template <typename T>
using ByDepth = absl::InlinedVector<T, 16>;

// An access, or one side of a packing.
struct Stream {
  // What it touches inside each number of loops.
  ByDepth<Footprint> footprints;
  double weight = 1;
  // Inside this many loops it touches each line once; inside `warm` its data has just been used.
  size_t once = 0;
  size_t warm = 0;
};

class TrafficCounter {
 public:
  TrafficCounter(const Arrangement& nest, const Machine& machine)
      : nest_(nest), depth_(nest.loops.size()), machine_(machine) {
    for (size_t i = 0; i < nest.work.accesses.size(); ++i) AddStreams(nest.work.accesses[i], i);
    // A store to what is also loaded has no stream of its own, so the sum counts nothing twice.
    room_.assign(depth_ + 1, 0);
    for (size_t depth = 0; depth <= depth_; ++depth) {
      for (const Stream& stream : streams_) {
        if (depth <= stream.once) room_[depth] += stream.footprints[depth].room;
      }
      const double shared = depth == 0 ? nest.work.program_bytes : nest.loops[depth - 1].step_bytes;
      room_[depth] = std::max(room_[depth], shared);
    }
  }

  Traffic Count() const {
    const double capacities[] = {static_cast<double>(machine_.l1_bytes),
                                 static_cast<double>(machine_.l2_bytes),
                                 static_cast<double>(machine_.l2_bytes) +
                                     kOwnShareOfL3 * static_cast<double>(machine_.l3_bytes)};
    size_t steps = depth_;
    while (steps > 0 && IsInTile(nest_.loops[steps - 1])) --steps;
    Traffic traffic;
    for (const Stream& stream : streams_) {
      // In the order of the loops, are its stretches too many for the prefetcher, and how long?
      size_t scattered = depth_;
      while (scattered > 0 && stream.footprints[scattered].stretches <= kStreams) --scattered;
      const Footprint& order = stream.footprints[scattered];
      const double starts_per_byte = order.stretches > kStreams ? order.stretches / order.bytes : 0;
      const bool overlap = scattered + 1 >= steps || stream.once < depth_;
      for (size_t level = 0; level < traffic.flowing.size(); ++level) {
        const double bytes = nest_.work.share * BytesFetched(stream, capacities[level]);
        if (bytes == 0) continue;
        const double starting = bytes * starts_per_byte * kStretchCycles[level];
        traffic.flowing[level] += stream.weight * bytes * kLineCycles[level] / kLineBytes +
                                  (overlap ? kOverlappingStarts * starting : 0);
        const double again = level == 0 ? std::max(0.0, 1 - stream.footprints[0].bytes / bytes) : 0;
        traffic.stalled[level] += overlap ? kUnhiddenStarts * again * starting : starting;
      }
    }
    return traffic;
  }

 private:
  void AddStreams(const Access& access, size_t index) {
    const auto is_twin = [&](const Access& other) {
      return other.array == access.array && other.axes == access.axes &&
             other.writes != access.writes;
    };
    const bool updates = std::ranges::any_of(nest_.work.accesses, is_twin);
    if (access.is_line_buffer || (updates && access.writes)) return;
    const int packed = nest_.PackedAt(index);
    const size_t declared = nest_.DepthOf(access.owners);
    streams_.push_back({.footprints = Footprints(access, declared),
                        .weight = updates || access.writes ? kWriteFactor : 1,
                        .once = packed < 0 ? depth_ : static_cast<size_t>(packed),
                        .warm = nest_.DepthOf(access.owners | access.warm)});
    if (packed < 0) return;
    const Access copy = {.element_bytes = access.element_bytes, .owners = access.axes};
    const auto at = static_cast<size_t>(packed);
    streams_.push_back({.footprints = Footprints(copy, at), .once = depth_, .warm = at});
  }

  // The loops outside `declared` all use the same memory.
  ByDepth<Footprint> Footprints(const Access& access, size_t declared) const {
    ByDepth<Footprint> footprints(depth_ + 1);
    Reach reach = NoReach();
    footprints[depth_] = FootprintOf(access, reach);
    for (size_t depth = depth_; depth-- > 0;) {
      const Loop& loop = nest_.loops[depth];
      const bool grows = depth >= declared && Has(access.axes | access.owners, loop.axis);
      if (grows) reach[loop.axis] *= std::max(1.0, loop.trips);
      footprints[depth] = grows ? FootprintOf(access, reach) : footprints[depth + 1];
    }
    return footprints;
  }

  // A loop fetches each line once if one of its steps fits into the cache. Otherwise each step
  // fetches its lines anew.
  double BytesFetched(const Stream& stream, double capacity) const {
    const double cold = 1 - HitRate(room_[stream.warm], capacity);
    if (cold == 0) return 0;
    double bytes = stream.footprints[stream.once].bytes;
    for (size_t depth = stream.once; depth-- > stream.warm;) {
      const double hits = HitRate(room_[depth + 1], capacity);
      bytes = hits * stream.footprints[depth].bytes + (1 - hits) * nest_.loops[depth].trips * bytes;
    }
    return cold * nest_.Steps(std::min(stream.warm, stream.once)) * bytes;
  }

  const Arrangement& nest_;
  size_t depth_;
  const Machine& machine_;
  absl::InlinedVector<Stream, 6> streams_;
  ByDepth<double> room_;  // that all streams take inside each number of loops
};

}  // namespace

Traffic TrafficOf(const Arrangement& nest, const Machine& machine) {
  return TrafficCounter(nest, machine).Count();
}

void MeasureSharedLoops(std::span<Nest> nests) {
  constexpr int kProgram = -1;
  // For each loop and array, the most that an access touches in a step.
  std::map<std::pair<int, int>, double> touched;
  for (const Nest& nest : nests) {
    for (const Access& access : nest.work.accesses) {
      Reach reach = NoReach();
      for (size_t depth = nest.loops.size() + 1; depth-- > 0 && !access.is_line_buffer;) {
        const int loop = depth == 0 ? kProgram : nest.work.axes[depth - 1].serial;
        double& most = touched[{loop, access.array}];
        most = std::max(most, FootprintOf(access, reach).bytes);
        if (depth > 0 && !Has(access.owners, static_cast<int>(depth - 1))) {
          reach[depth - 1] = std::max(1.0, nest.loops[depth - 1].trips);
        }
      }
    }
  }
  std::map<int, double> totals;
  for (const auto& [key, bytes] : touched) totals[key.first] += bytes;
  for (Nest& nest : nests) {
    nest.work.program_bytes = totals[kProgram];
    for (Loop& loop : nest.loops) loop.step_bytes = totals[nest.work.axes[loop.axis].serial];
  }
}

}  // namespace sketchsat::cost
