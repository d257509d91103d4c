#include "sketchsat/search/warnings.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

// A fault deserves a warning if its nest takes this share of the program's time.
constexpr double kWeightyShare = 0.3;
// Work that is done this many times over is more than an overlap of tiles would explain.
constexpr double kManyTimes = 4;

// The `store` whose producer has this loop outside any further store, or null.
const SketchNode* StoreOf(const SketchNode& sketch, const SketchNode& loop,
                          const SketchNode* around = nullptr) {
  if (&sketch == &loop) return around;
  for (const Sketch& part : sketch.parts) {
    const bool produces = sketch.kind == SketchNode::Kind::kStore && part == sketch.parts[0];
    if (const SketchNode* found = StoreOf(*part, loop, produces ? &sketch : around)) return found;
  }
  return nullptr;
}

double Operations(const Prediction& prediction) {
  double operations = 0;
  for (const cost::Nest& nest : prediction.nests) {
    const double steps = cost::Arrangement{nest.work, nest.loops}.Steps(nest.loops.size());
    for (const cost::Arithmetic& arithmetic : nest.work.arithmetic) {
      operations += steps * nest.work.share * arithmetic.scalar_slots;
    }
  }
  return operations;
}

std::string Called(const cost::Access& access) {
  if (access.name.empty()) return access.writes ? "the result" : "an array";
  return absl::StrCat("`", access.name, "`");
}

class Critic {
 public:
  Critic(SearchState& search, const Stage& stage, const Handover& result,
         const Prediction& prediction)
      : search_(search), stage_(stage), result_(result), prediction_(prediction) {}

  std::vector<std::string> Warnings() && {
    for (size_t i = 0; i < prediction_.nests.size(); ++i) {
      const cost::Nest& nest = prediction_.nests[i];
      const cost::NestTime& time = prediction_.times[i];
      if (time.seconds < kWeightyShare * prediction_.seconds) continue;
      if (WarnOfRepeatedStore(nest)) continue;
      if (time.core.bound == cost::Bound::kStridedLanes) WarnOfStride(nest, time);
      if (time.core.bound == cost::Bound::kSpills) WarnOfSpills(nest, time);
      if (time.parallel_loop >= 0) WarnOfThreads(nest, time);
    }
    WarnOfInlining();
    return std::move(warnings_);
  }

 private:
  const SketchNode* PartFor(const cost::Axis& axis) const {
    return result_.UsersPart(IdOf(axis.info), stage_);
  }

  // The sketch's outermost loop of this kind among those that the nest stands in.
  const SketchNode* PartOfKind(const cost::Nest& nest, LoopKind kind) const {
    const auto loop = std::ranges::find(nest.loops, kind, &cost::Loop::kind);
    const SketchNode* part =
        loop == nest.loops.end() ? nullptr : PartFor(nest.work.axes[loop->axis]);
    // The loops that stand in for an extern run in ways that the sketch has not asked for.
    return part != nullptr && part->loop.kind == LoopKind::kPlain ? nullptr : part;
  }

  void Warn(const SketchNode* part, const std::string& cause, const std::string& fix) {
    if (part != nullptr && warned_.insert(part).second) {
      warnings_.push_back(Warning(part->place, cause, fix));
    }
  }

  void WarnOfStride(const cost::Nest& nest, const cost::NestTime& time) {
    const SketchNode* lanes = PartOfKind(nest, LoopKind::kVec);
    // A copy that transposes has to gather, and spares its readers that.
    const bool copies = nest.work.arithmetic.empty();
    if (lanes == nullptr || (copies && StoreOf(*stage_.sketch, *lanes) != nullptr)) return;
    const cost::Access& access = nest.work.accesses[time.core.strided_access];
    // Another loop is the cure if nothing is strided along it.
    std::string better;
    for (int axis = 0; axis < std::ssize(nest.work.axes); ++axis) {
      const auto is_dense = [&](const cost::Access& x) {
        return x.is_accumulator || std::abs(x.Stride(axis)) <= x.element_bytes;
      };
      const auto moves = [&](const cost::Access& x) {
        return !x.is_accumulator && x.Stride(axis) != 0;
      };
      if (std::ranges::any_of(nest.work.accesses, moves) &&
          std::ranges::all_of(nest.work.accesses, is_dense)) {
        better = search_.loops.SourceName(IdOf(nest.work.axes[axis].info));
      }
    }
    if (better.empty() && (copies || !access.is_input)) return;
    Warn(lanes,
         absl::StrCat("these lanes ", access.writes ? "write " : "read ", Called(access),
                      " one element at a time, since theirs do not lie side by side"),
         better.empty()
             ? absl::StrCat("pack ", Called(access), " with a `store` whose last loop is this one")
             : absl::StrCat("make them a piece of `@", better, "`, along which all is contiguous"));
  }

  void WarnOfSpills(const cost::Nest& nest, const cost::NestTime& time) {
    const SketchNode* tile = PartOfKind(nest, LoopKind::kUnroll);
    Warn(tile != nullptr ? tile : PartOfKind(nest, LoopKind::kVec),
         absl::StrFormat("this tile spills: it needs %.0f vector registers of %d bytes, and the "
                         "machine has %d",
                         time.core.registers, search_.machine.vector_bytes,
                         search_.machine.vector_registers),
         "unroll fewer rows, or take fewer lanes");
  }

  void WarnOfThreads(const cost::Nest& nest, const cost::NestTime& time) {
    const int serial = nest.work.axes[time.parallel_loop].serial;
    double seconds = 0;
    for (size_t i = 0; i < prediction_.nests.size(); ++i) {
      const int other = prediction_.times[i].parallel_loop;
      if (other >= 0 && prediction_.nests[i].work.axes[other].serial == serial) {
        seconds += prediction_.times[i].seconds;
      }
    }
    const double work =
        (seconds / time.regions - cost::RegionSeconds(search_.machine)) * time.busy_cores;
    if (work > cost::RegionSeconds(search_.machine) || search_.machine.cores == 1) return;
    const bool is_repeated = time.regions > 1;
    Warn(PartOfKind(nest, LoopKind::kPar),
         absl::StrFormat(
             "these threads have too little to do: about %.2g us of work%s, which is "
             "less than it takes to start them",
             std::max(work, 1e-9) * 1e6,
             is_repeated ? absl::StrFormat(", %.0f times", time.regions) : " at these sizes"),
         is_repeated ? "put `mapPar` on a loop further out, or write `map`" : "write `map`");
  }

  // Whether it fills a buffer anew in each step of a loop that nothing in it depends on.
  bool WarnOfRepeatedStore(const cost::Nest& nest) {
    const SketchNode* innermost = nest.work.axes.empty() ? nullptr : PartFor(nest.work.axes.back());
    const SketchNode* store = innermost == nullptr ? nullptr : StoreOf(*stage_.sketch, *innermost);
    if (store == nullptr) return false;
    cost::AxisSet read = 0;
    for (const cost::Access& access : nest.work.accesses) {
      for (const cost::Dimension& dimension : access.dimensions) {
        for (const cost::Dimension::Slope& slope : dimension.slopes)
          read |= cost::AxisBit(slope.axis);
      }
    }
    double times = 1;
    const SketchNode* idle = nullptr;
    for (const cost::Loop& loop : nest.loops) {
      const SketchNode* part = PartFor(nest.work.axes[loop.axis]);
      if (part != nullptr && StoreOf(*store, *part) != nullptr) break;
      if (cost::Has(read, loop.axis) || ChangesWith(nest, loop.axis)) continue;
      times *= loop.trips;
      if (idle == nullptr) idle = part;
    }
    if (times < kManyTimes) return false;
    Warn(
        store,
        absl::StrFormat("this buffer is filled %.0f times over with the same elements, which takes "
                        "much of the time",
                        times),
        "move the `store` outside the loops that it does not depend on, or those loops inside it");
    return true;
  }

  // Whether the nest reads a buffer that another nest writes in each step of this loop.
  bool ChangesWith(const cost::Nest& nest, int axis) const {
    const int serial = nest.work.axes[axis].serial;
    return std::ranges::any_of(nest.work.accesses, [&](const cost::Access& read) {
      const auto updates = [&](const cost::Access& x) { return x.writes && x.array == read.array; };
      if (read.writes || std::ranges::any_of(nest.work.accesses, updates)) return false;
      return std::ranges::any_of(prediction_.nests, [&](const cost::Nest& other) {
        return std::ranges::count(other.work.axes, serial, &cost::Axis::serial) > 0 &&
               std::ranges::any_of(other.work.accesses, updates);
      });
    });
  }

  void WarnOfInlining() {
    const SketchNode* first = nullptr;
    ForEachPart(*stage_.sketch, [&](const SketchNode& part) {
      if (first == nullptr && part.kind == SketchNode::Kind::kInline) first = &part;
    });
    if (first == nullptr) return;
    const std::optional<Prediction> source =
        Predict(search_, search_.source, ToIndexForm(search_.source.body));
    const double times = source ? Operations(prediction_) / std::max(Operations(*source), 1.0) : 0;
    if (times < 2 * kManyTimes) return;
    Warn(first,
         absl::StrFormat("`%s` is computed many times over: the program now does %.0f times the "
                         "arithmetic",
                         first->name, times),
         "leave out `inline`, or `store` the array by tiles");
  }

  SearchState& search_;
  const Stage& stage_;
  const Handover& result_;
  const Prediction& prediction_;
  std::set<const SketchNode*> warned_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> WarningsFor(SearchState& search, const Stage& stage,
                                     const Handover& result, const Prediction& prediction) {
  return Critic(search, stage, result, prediction).Warnings();
}

}  // namespace sketchsat
