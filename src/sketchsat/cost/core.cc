#include "sketchsat/cost/core.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "sketchsat/cost/footprint.h"

namespace sketchsat::cost {
namespace {

// What one core does in a cycle. These hold, roughly, for x86 and ARM cores since about 2015.
constexpr double kArithmeticPerCycle = 2;
constexpr double kLoadsPerCycle = 2;
constexpr double kStoresPerCycle = 1;
constexpr double kInstructionsPerCycle = 4.5;
// How many instructions ahead it looks for work that does not depend on a slow one.
constexpr double kInstructionsInFlight = 160;
constexpr double kAddressRegisters = 10;
constexpr double kTemporaries = 3;
constexpr double kDivisionCycles = 3.5;
constexpr double kDivisionCyclesPerByte = 0.06;
// Counting and testing in each step of the innermost loop, and entering and leaving that loop.
constexpr double kStepInstructions = 2;
constexpr double kEntryCycles = 5;
// The end of a loop with more steps than this comes as a surprise to the branch predictor.
constexpr double kPredictedTrips = 32;
constexpr double kMispredictionCycles = 6;
// To load an accumulator before its fold, or store it after. No arithmetic hides that.
constexpr double kAccumulatorMoveCycles = 1.3;
// Stores that go to several rows by turns drain more slowly than those that follow each other.
constexpr double kRowSwitchCycles = 3.5;
// To combine the lanes of partial results.
constexpr double kCombiningCycles = 12;
// To read back what the last step of a scan has stored as a vector.
constexpr double kForwardingCycles = 10;
// A shuffle and the operator, to scan a vector in its register, for each bit of its lanes.
constexpr double kSlotsPerScanStep = 2.5;
// The units of a core are never all busy at once. This also settles ties, for the fewest loads.
constexpr double kImperfectOverlap = 0.04;

// A lane that is loaded or stored by itself also has to be moved into its vector, or out of it.
constexpr double kSlotsPerStridedLane = 2;
constexpr double kSlotsPerMask = 4;
constexpr double kSlotsPerShuffle = 1.5;
constexpr double kSlotsPerTurnedRow = 3;
constexpr double kCyclesPerCopiedVector = 2;
constexpr double kCyclesPerCopiedElement = 1.2;
// Up to this stride in elements, whole vectors are moved and shuffled instead.
constexpr double kMostShuffledStride = 4;
// The vectors that a C compiler uses for a plain loop.
constexpr int kCompilersVectorBytes = 32;

// Counts the instructions of a nest. Its innermost loops that are unrolled or in lanes are its
// tile, which is straight-line code; the loops around the tile are its steps.
class InstructionCounter {
 public:
  InstructionCounter(const Arrangement& nest, const Machine& machine)
      : nest_(nest), work_(nest.work), machine_(machine) {
    FindTile();
    if (lane_axis_ < 0) LetCompilerVectorize();
    is_turned_ = TurnsFold();
    if (is_turned_) slots_ += steps_[tile_ - 1] * CopiesOf(0) * lanes_ * kSlotsPerTurnedRow;
    for (const Arithmetic& arithmetic : work_.arithmetic) Count(arithmetic);
    for (size_t i = 0; i < work_.accesses.size(); ++i) Count(work_.accesses[i], i);
    if (lane_axis_ >= 0 && work_.axes[lane_axis_].info.scans && work_.latency > 0) {
      slots_ += steps_[tile_] * vectors_ * kSlotsPerScanStep * (std::log2(lanes_ / vectors_) + 1);
    }
  }

  CoreTime Time() {
    const double steps = steps_[tile_] / speedup_;
    const double entries = tile_ == 0 ? 0 : steps_[tile_ - 1];
    time_.registers = accumulators_ + operands_ + 1;
    const double spilled =
        accumulators_ > 0 ? std::max(0.0, time_.registers - machine_.vector_registers) : 0;
    const double spills = 2 * spilled * steps;
    // What is the same in all steps stays in registers as long as there are any left.
    const double free = std::max(0.0, machine_.vector_registers - time_.registers - kTemporaries);
    const double reloaded = invariants_ > free ? invariants_ - free / 2 : 0;
    const double recomputed = std::max(0.0, addresses_ - kAddressRegisters);
    loads_ += spills + (reloaded + recomputed) * steps;
    slots_ += recomputed / 2 * steps;
    stores_ += spills;
    const double all = slots_ + loads_ + stores_ + kStepInstructions * steps;

    const std::pair<double, Bound> limits[] = {
        {slots_ / kArithmeticPerCycle, Bound::kArithmetic},
        {division_cycles_, Bound::kDivisions},
        {WaitingCycles(all / std::max(entries, 1.0)), Bound::kLatency},
        {loads_ / kLoadsPerCycle, Bound::kLoads},
        {stores_ / kStoresPerCycle, Bound::kStores},
        {all / kInstructionsPerCycle, slots_ > loads_ ? Bound::kArithmetic : Bound::kLoads}};
    const auto [busiest, bound] = std::ranges::max(limits, {}, &std::pair<double, Bound>::first);
    const double trips = tile_ == 0 ? 0 : nest_.loops[tile_ - 1].trips / speedup_;
    const double entry =
        std::min(kEntryCycles, trips / 2) + (trips > kPredictedTrips ? kMispredictionCycles : 0);
    const double overhead = entries * entry + unhidden_cycles_;
    time_.cycles = work_.share * (busiest + kImperfectOverlap * all + overhead + spills / 2);
    time_.bound = overhead > busiest ? Bound::kLoopOverhead : bound;
    if (spilled > 1) time_.bound = Bound::kSpills;
    if (strided_slots_ / kArithmeticPerCycle > busiest / 2) time_.bound = Bound::kStridedLanes;
    time_.code_size = all / std::max(steps, 1.0);
    return time_;
  }

 private:
  void FindTile() {
    const std::span<const Loop> loops = nest_.loops;
    for (tile_ = loops.size(); tile_ > 0; --tile_) {
      const Loop& loop = loops[tile_ - 1];
      if (loop.kind == LoopKind::kVec && lane_axis_ < 0) {
        lane_axis_ = loop.axis;
        lanes_ = loop.trips;
        vector_bytes_ = std::min<double>(machine_.vector_bytes, lanes_ * work_.widest_bytes);
        vectors_ = std::ceil(lanes_ * work_.widest_bytes / machine_.vector_bytes);
      } else if (loop.kind == LoopKind::kUnroll) {
        unrolled_[loop.axis] *= loop.trips;
        if (work_.axes[loop.axis].is_fold) {
          folds_ |= AxisBit(loop.axis);
        } else {
          first_unrolled_ = loop.axis;
        }
      } else {
        break;
      }
    }
    steps_.push_back(1);
    for (const Loop& loop : loops.first(tile_)) steps_.push_back(steps_.back() * loop.trips);
  }

  void LetCompilerVectorize() {
    if (tile_ == 0 || !work_.is_simple || folds_ != 0) return;
    const Loop& loop = nest_.loops[tile_ - 1];
    const auto is_dense = [&](const Access& access) {
      return !Has(access.wrapped, loop.axis) &&
             std::abs(access.Stride(loop.axis)) <= kMostShuffledStride * access.element_bytes;
    };
    if (work_.axes[loop.axis].is_fold || !std::ranges::all_of(work_.accesses, is_dense)) return;
    vector_bytes_ = std::min(machine_.vector_bytes, kCompilersVectorBytes);
    const double lanes = vector_bytes_ / work_.widest_bytes;
    // The steps that are left over run one by one.
    const double whole = std::floor(loop.trips / lanes);
    speedup_ = std::max(1.0, loop.trips / (whole + (loop.trips - whole * lanes) / 2 + 1));
  }

  // Whether the back end lets the lanes run along the innermost fold instead: ir::TurnShortFolds.
  bool TurnsFold() const {
    if (lane_axis_ < 0 || tile_ == 0 || folds_ != 0 || !work_.is_simple ||
        !nest_.packings.empty()) {
      return false;
    }
    const Loop& loop = nest_.loops[tile_ - 1];
    const Axis& fold = work_.axes[loop.axis];
    const double side = lanes_ / vectors_;
    if (!fold.is_fold || !fold.info.associative || fold.constant == 0 || loop.axis == lane_axis_ ||
        loop.trips > kMostStepsOfTurnedFold || side < kLeastSideOfTurnedFold ||
        std::fmod(loop.trips, side) != 0) {
      return false;
    }
    const auto is_along = [&](const Access& x) {
      return !Has(x.wrapped | x.bordered, loop.axis) &&
             (!Has(x.axes, loop.axis) || x.Stride(loop.axis) == x.element_bytes);
    };
    const auto is_across = [&](const Access& x) {
      return Has(x.axes, loop.axis) && std::abs(LaneStride(x)) > kMostShuffledStride;
    };
    return std::ranges::count(work_.accesses, true, &Access::writes) == 1 &&
           std::ranges::all_of(work_.accesses, is_along) &&
           std::ranges::any_of(work_.accesses, is_across);
  }

  // The number of loops around what varies along these axes, once it has left all others.
  size_t LevelOf(AxisSet axes) const {
    size_t level = tile_;
    while (level > 0 && !Has(axes, nest_.loops[level - 1].axis)) --level;
    return level;
  }
  double StepsOf(AxisSet axes) const {
    const size_t level = LevelOf(axes);
    return level == tile_ ? steps_[level] / speedup_ : steps_[level];
  }
  double CopiesOf(AxisSet axes) const {
    double copies = 1;
    for (const Loop& loop : nest_.loops.subspan(tile_)) {
      // The rows of a turned fold share nothing.
      if (loop.kind == LoopKind::kUnroll && (is_turned_ || Has(axes, loop.axis)))
        copies *= loop.trips;
    }
    return copies;
  }
  bool InLanes(AxisSet axes) const { return lane_axis_ >= 0 && Has(axes, lane_axis_); }

  void Count(const Arithmetic& arithmetic) {
    const double times = StepsOf(arithmetic.axes) * CopiesOf(arithmetic.axes);
    const bool in_lanes = InLanes(arithmetic.axes);
    const double vectors = in_lanes ? vectors_ : 1;
    slots_ += times * (in_lanes ? vectors * arithmetic.vector_slots + lanes_ * arithmetic.lane_slots
                                : arithmetic.scalar_slots);
    const double bytes = in_lanes || speedup_ > 1 ? vector_bytes_ : 0;
    division_cycles_ +=
        times * vectors * arithmetic.divisions * (kDivisionCycles + kDivisionCyclesPerByte * bytes);
  }

  // Whether the steps of the innermost loop all add to the same elements.
  bool Accumulates(const Access& access) const {
    if (tile_ == 0) return false;
    const int axis = nest_.loops[tile_ - 1].axis;
    const auto is_written = [&](const Access& x) { return x.writes && x.array == access.array; };
    return work_.axes[axis].is_fold && !Has(access.axes, axis) &&
           std::ranges::any_of(work_.accesses, is_written);
  }

  void Count(const Access& access, size_t index) {
    // Lanes of a fold hold partial results.
    const bool is_partial =
        lane_axis_ >= 0 && work_.axes[lane_axis_].is_fold && Accumulates(access);
    const bool in_lanes = is_partial || InLanes(access.axes);
    const double copies = access.count * DistinctCopies(access);
    const double values = copies * (in_lanes ? vectors_ : 1);
    const size_t level = LevelOf(access.axes);
    if (Accumulates(access) && access.writes) {
      accumulators_ += values;
      if (is_partial) unhidden_cycles_ += steps_[level] * (values + copies * kCombiningCycles);
    } else if (level == tile_ && !access.writes) {
      // The tile goes row by row, and keeps what all rows read.
      const bool is_kept = first_unrolled_ >= 0 && !Has(access.axes, first_unrolled_);
      if (is_kept) operands_ += values / access.count / CopiesOf(access.axes & folds_);
    } else if (!access.writes && !Accumulates(access)) {
      invariants_ += values;
    }

    // Lanes that hold all of a fold are combined in every step.
    if (access.writes && !in_lanes && lane_axis_ >= 0 && work_.axes[lane_axis_].is_fold) {
      unhidden_cycles_ += steps_[tile_] * copies * (vectors_ + kCombiningCycles);
    }

    const int packed = nest_.PackedAt(index);
    if (packed >= 0) CountPacking(access, static_cast<size_t>(packed));
    // A local array that only the tile indexes is in registers.
    if (access.owners != 0 && level <= nest_.DepthOf(access.owners)) return;
    if (level == tile_ && packed < 0 && access.owners == 0) {
      addresses_ += DistinctCopies(access) / CopiesOf(access.axes & folds_);
    }

    const double times = StepsOf(access.axes);
    if (Accumulates(access)) unhidden_cycles_ += times * values * kAccumulatorMoveCycles;
    // What a compiler does with interleaved elements is about as good as shuffles.
    if (speedup_ > 1 && level == tile_) {
      const double stride =
          std::abs(access.Stride(nest_.loops[tile_ - 1].axis)) / access.element_bytes;
      slots_ += times * values * std::max(stride - 1, 0.0) * kSlotsPerShuffle;
    }
    if (access.writes && level == tile_ && !access.is_accumulator && IsInRows(access)) {
      unhidden_cycles_ += times * copies * kRowSwitchCycles;
    }
    if (InLanes(access.bordered) && packed < 0) slots_ += times * values * SlotsForBorders(access);
    double& moves = access.writes ? stores_ : loads_;
    if (!InLanes(access.axes) || packed >= 0 || IsLocalInLanes(access) || is_turned_) {
      moves += times * values;
    } else if (const double stride = LaneStride(access); stride == 1) {
      moves += times * values * (IsAligned(access) ? 1 : 1 + vector_bytes_ / kLineBytes * 0.75);
    } else if (std::abs(stride) <= kMostShuffledStride && stride != 0) {
      // Accesses that interleave share the vectors that they move.
      const double sharing =
          std::clamp(access.count * CopiesOf(access.axes), 1.0, std::abs(stride));
      moves += times * values * std::abs(stride) / sharing;
      slots_ += times * values * std::max(std::abs(stride) - 1, 1.0) * kSlotsPerShuffle;
    } else if (IsTransposedInSquares(access)) {
      moves += times * values;
      slots_ += times * values * SlotsPerTransposedVector();
    } else {
      const double lanes = times * copies * lanes_;
      moves += lanes;
      slots_ += lanes * kSlotsPerStridedLane;
      strided_slots_ += lanes * kSlotsPerStridedLane;
      if (lanes > std::exchange(most_strided_, std::max(most_strided_, lanes))) {
        time_.strided_access = static_cast<int>(index);
      }
    }
  }

  // On average over a row, whose first and last tiles have to be masked.
  double SlotsForBorders(const Access& access) const {
    double tiles = 1;
    for (const Loop& loop : nest_.loops.first(tile_))
      tiles *= loop.axis == lane_axis_ ? loop.trips : 1;
    const double slots =
        LaneStride(access) == 1 ? kSlotsPerMask : lanes_ / vectors_ * kSlotsPerStridedLane;
    return slots * std::min(1.0, 1.5 / std::max(tiles, 1.0));
  }

  // Whether its unrolled copies, or its steps, go to rows that lie far apart.
  bool IsInRows(const Access& access) const {
    return std::ranges::any_of(
        nest_.loops.subspan(tile_ == 0 ? 0 : tile_ - 1), [&](const Loop& loop) {
          return loop.axis != lane_axis_ && std::abs(access.Stride(loop.axis)) >
                                                std::max(kLineBytes, lanes_ * access.element_bytes);
        });
  }

  // A local array is laid out along its lanes. But an accumulator that lasts longer than its tile
  // is in the order of the result, whose last dimension is that of the innermost map.
  bool IsLocalInLanes(const Access& access) const {
    return Has(access.owners, lane_axis_) &&
           (!access.dimensions.empty() || access.owners < 2 * uint64_t{AxisBit(lane_axis_)});
  }

  // Whether neighbouring rows of the tile, or steps of a copy, access neighbouring elements.
  bool IsTransposedInSquares(const Access& access) const {
    const bool only_copies = work_.arithmetic.empty() && work_.accesses.size() == 2 &&
                             std::ranges::none_of(work_.accesses, &Access::is_accumulator);
    const size_t first = tile_ > 0 && only_copies ? tile_ - 1 : tile_;
    return std::ranges::any_of(nest_.loops.subspan(first), [&](const Loop& loop) {
      return loop.kind <= LoopKind::kUnroll && MakesSquares(access, loop);
    });
  }
  bool MakesSquares(const Access& access, const Loop& loop) const {
    return access.Stride(loop.axis) == access.element_bytes && loop.trips >= lanes_ / vectors_;
  }
  double SlotsPerTransposedVector() const {
    return kSlotsPerShuffle * std::log2(lanes_ / vectors_);
  }

  // In elements; 0 if the lanes follow no one stride.
  double LaneStride(const Access& access) const {
    const bool wraps =
        Has(access.wrapped, lane_axis_) &&
        (access.period == 0 || std::fmod(static_cast<double>(access.period), lanes_) != 0);
    return wraps ? 0 : access.Stride(lane_axis_) / access.element_bytes;
  }

  bool HasSlidingLanes(const Access& access) const {
    return std::ranges::any_of(access.dimensions.back().slopes, [&](const Dimension::Slope& x) {
      return x.axis != lane_axis_ && std::abs(x.elements) < lanes_ / vectors_;
    });
  }

  // Whether its vectors stay within lines of the cache, provided that the array starts one.
  bool IsAligned(const Access& access) const {
    const size_t rank = access.dimensions.size();
    return rank == 0 ||
           (access.dimensions.back().spread == 0 && !HasSlidingLanes(access) &&
            (rank == 1 || std::fmod(access.dimensions[rank - 2].pitch, kLineBytes) == 0));
  }

  // The unrolled copies of an access. Those of a stencil read much the same.
  double DistinctCopies(const Access& access) const {
    double copies = CopiesOf(access.axes);
    if (copies == 1 || access.writes) return copies;
    for (const Dimension& dimension : access.dimensions) {
      const Cover cover = CoverOf(dimension, unrolled_);
      copies *= cover.indices / cover.visits;
    }
    return copies;
  }

  void CountPacking(const Access& access, size_t depth) {
    double elements = nest_.Steps(depth);
    const Loop* around_lanes = nullptr;
    for (const Loop& loop : nest_.loops.subspan(depth)) {
      if (!Has(access.axes, loop.axis)) continue;
      elements *= loop.trips;
      if (loop.kind != LoopKind::kVec) around_lanes = &loop;
    }
    double cycles_per_vector = lanes_ / vectors_ * kCyclesPerCopiedElement;
    if (InLanes(access.axes) && LaneStride(access) == 1) {
      cycles_per_vector = kCyclesPerCopiedVector;
    } else if (InLanes(access.axes) && around_lanes != nullptr &&
               MakesSquares(access, *around_lanes)) {
      cycles_per_vector = kCyclesPerCopiedVector + SlotsPerTransposedVector() / kArithmeticPerCycle;
    }
    time_.packing_cycles += elements / lanes_ * vectors_ * cycles_per_vector;
  }

  // Each step of a fold waits for the last, unless the core can see ahead to the next fold.
  double WaitingCycles(double instructions_per_entry) const {
    const bool scans = tile_ > 0 && work_.axes[nest_.loops[tile_ - 1].axis].info.scans;
    const bool recurs = tile_ > 0 && Has(work_.recurrent, nest_.loops[tile_ - 1].axis);
    if ((accumulators_ == 0 && !scans && !recurs) || is_turned_) return 0;
    const double forwarding = scans && lane_axis_ >= 0 && work_.latency > 0 ? kForwardingCycles : 0;
    return steps_[tile_] * (CopiesOf(folds_) * work_.latency + forwarding) *
           std::min(1.0, instructions_per_entry / kInstructionsInFlight);
  }

  const Arrangement& nest_;
  const Work& work_;
  const Machine& machine_;

  size_t tile_ = 0;                        // the position of its first loop
  absl::InlinedVector<double, 16> steps_;  // of the loops above each position, up to that one
  Reach unrolled_ = NoReach();
  int first_unrolled_ = -1;  // of the maps
  AxisSet folds_ = 0;        // that are unrolled
  int lane_axis_ = -1;
  double lanes_ = 1;
  double vectors_ = 1;
  double vector_bytes_ = 0;
  double speedup_ = 1;  // of the innermost loop, if the compiler vectorizes it
  bool is_turned_ = false;

  double slots_ = 0;
  double loads_ = 0;
  double stores_ = 0;
  double division_cycles_ = 0;
  double unhidden_cycles_ = 0;
  double strided_slots_ = 0;
  double most_strided_ = 0;
  double accumulators_ = 0;
  double operands_ = 0;
  double invariants_ = 0;
  double addresses_ = 0;
  CoreTime time_;
};

}  // namespace

CoreTime CoreTimeOf(const Arrangement& nest, const Machine& machine) {
  return InstructionCounter(nest, machine).Time();
}

}  // namespace sketchsat::cost
