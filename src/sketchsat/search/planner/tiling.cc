#include "sketchsat/search/planner/tiling.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::planner {
namespace {

constexpr size_t kMaxTilings = 24;
constexpr int kMaxSteps = 50'000;
constexpr int kMaxUnlikely = 4;

// The number of elements that a wanted loop covers: the `a` of `a / b`.
std::optional<Size> Extent(const SketchNode& loop) {
  if (!loop.sizes[0]) return std::nullopt;
  const Size& trips = *loop.sizes[0];
  const Atom* quotient = trips.atom();
  if (quotient != nullptr && quotient->kind == Atom::Kind::kCeil) return quotient->operands[0];
  return loop.dividend.value_or(trips);
}

bool RunsInParallel(const SketchNode& loop) { return loop.loop.kind >= LoopKind::kPar; }

// One way to read a wanted loop as the next piece of an axis.
struct Reading {
  std::optional<Size> skipped{};  // the step of a coarser piece that the sketch leaves out
  std::optional<Size> step{};     // nothing if it is the last piece
  int unlikely = 0;               // 0 for the obvious reading
};

class Tiler {
 public:
  Tiler(std::span<const Axis> axes, std::span<const Sketch> wanted)
      : axes_(axes), wanted_(wanted), order_(axes.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](size_t axis) { return axes[axis].source_order; });
    // A sketch cannot say that a quotient is exact.
    for (const Axis& axis : axes) remaining_.emplace_back(RoundedUp(axis.trips));
    for (const Sketch& loop : wanted) extents_.push_back(Extent(*loop));
  }

  Tilings Run() {
    Assign(0, 0, 0);
    return std::move(result_);
  }

 private:
  void Assign(size_t next, int skipped, int unlikely) {
    int unfinished = 0;
    for (size_t axis = 0; axis < axes_.size(); ++axis) unfinished += NeedsLoop(axis) ? 1 : 0;
    const int left_out =
        skipped + std::max(0, unfinished - static_cast<int>(wanted_.size() - next));
    if (!MayBeKept(left_out, unlikely)) return;
    if (--steps_ < 0) {
      result_.is_cut = true;
      return;
    }
    if (next == wanted_.size()) return Keep({pieces_, left_out, unlikely});
    if (result_.remaining.empty() || next > result_.stuck_at) NoteProgress(next);

    const SketchNode& loop = *wanted_[next];
    for (const bool obvious : {true, false}) {
      for (const size_t axis : order_) {
        const bool regroups = axes_[axis].is_fold && loop.op == Op::kMap;
        if (!remaining_[axis] || (regroups && !axes_[axis].regroupable) ||
            (!axes_[axis].is_fold && loop.op != Op::kMap) || !axes_[axis].AnswersTo(loop) ||
            (loop.loop.scans && !axes_[axis].is_scan)) {
          continue;
        }
        const Size before = remaining_[axis].value_or(0);
        for (const Reading& reading : Readings(before, next)) {
          const int penalty = reading.unlikely + (regroups || axes_[axis].optional ? 1 : 0);
          if ((penalty == 0) != obvious) continue;
          if (!axes_[axis].splittable && (reading.skipped || reading.step)) continue;
          const size_t count = pieces_.size();
          if (reading.skipped) pieces_.push_back({axis, *reading.skipped, nullptr});
          pieces_.push_back({axis, reading.step.value_or(1), wanted_[next]});
          remaining_[axis] = reading.step;
          Assign(next + 1, skipped + (reading.skipped ? 1 : 0), unlikely + penalty);
          remaining_[axis] = before;
          pieces_.resize(count);
        }
      }
    }
  }

  bool NeedsLoop(size_t axis) const {
    return remaining_[axis] && !(axes_[axis].optional && remaining_[axis] == axes_[axis].trips);
  }

  static std::pair<int, int> Rank(const Tiling& tiling) {
    return {tiling.left_out, tiling.unlikely_readings};
  }

  bool MayBeKept(int left_out, int unlikely) const {
    if (unlikely > kMaxUnlikely + axis_count_) return false;
    const std::vector<Tiling>& best = result_.best;
    if (best.empty()) return true;
    if (left_out > (best[0].left_out == 0 ? 0 : best[0].left_out + 1)) return false;
    return best.size() < kMaxTilings || std::pair(left_out, unlikely) < Rank(best.back());
  }

  void Keep(Tiling tiling) {
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (NeedsLoop(axis)) tiling.pieces.push_back({axis, 1, nullptr});
    }
    std::vector<Tiling>& best = result_.best;
    const auto place = std::ranges::upper_bound(best, Rank(tiling), {}, Rank);
    best.insert(place, std::move(tiling));
    result_.is_cut |= best.size() == kMaxTilings;
    if (best.size() > kMaxTilings) best.pop_back();
  }

  void NoteProgress(size_t next) {
    result_.stuck_at = next;
    result_.remaining.clear();
    for (const std::optional<Size>& trips : remaining_)
      result_.remaining.push_back(trips.value_or(0));
  }

  const std::vector<Reading>& Readings(const Size& trips, size_t index) {
    const std::vector<Reading>*& known = known_[{trips, index}];
    if (known != nullptr) return *known;
    std::vector<Reading>& readings = readings_.emplace_back(DirectReadings(trips, index));
    known = &readings;
    const std::optional<Size>& extent = extents_[index];
    if (extent && MayBeTileOf(*extent, trips)) {
      for (Reading reading : DirectReadings(*extent, index)) {
        if (reading.unlikely > 0) continue;
        reading.skipped = extent;
        reading.unlikely = 1;
        readings.push_back(std::move(reading));
      }
    }
    return readings;
  }

  // A tile of a tile must divide it, or the sketch's pieces do not multiply to the loop's size.
  bool MayBeTileOf(const Size& tile, const Size& trips) const {
    if (!IsTileSize(tile) || tile == trips) return false;
    if (!IsTileSize(trips)) return true;
    const bool whole = std::ranges::any_of(axes_, [&](const Axis& x) { return x.trips == trips; });
    if (whole) return (trips - tile).constant().value_or(1) > 0;
    return DivideMonomials(trips, tile).remainder == 0;
  }

  std::vector<Reading> DirectReadings(const Size& total, size_t index) const {
    const SketchNode& loop = *wanted_[index];
    std::vector<Reading> readings;
    const auto add = [&](const Size& step, int unlikely) {
      const auto same = [&](const Reading& other) { return other.step == step; };
      if (std::ranges::none_of(readings, same)) readings.push_back({{}, step, unlikely});
    };
    std::vector<Size> later;
    for (size_t i = index + 1; i < wanted_.size(); ++i) {
      if (extents_[i]) later.push_back(extents_[i].value_or(0));
    }
    if (!loop.sizes[0]) {
      readings.push_back({});
      for (const Size& tile : later) {
        if (MayBeTileOf(tile, total)) add(tile, 0);
      }
      return readings;
    }
    const Size& trips = *loop.sizes[0];
    if (trips == total) readings.push_back({.unlikely = loop.divisor.value_or(1) != 1 ? 1 : 0});
    if (loop.divisor && CeilDiv(total, *loop.divisor) == trips) {
      add(*loop.divisor, extents_[index] == total ? 0 : 1);
    }
    // A sketch that was written as a quotient has said what its tile is.
    const int penalty = loop.divisor ? 1 : 0;
    for (const Size& tile : later) {
      if (IsTileSize(tile) && CeilDiv(total, tile) == trips) add(tile, tile == 1 ? 1 : penalty);
    }
    const Atom* quotient = trips.atom();
    if (quotient != nullptr && quotient->kind == Atom::Kind::kCeil &&
        CeilDiv(total, quotient->operands[1]) == trips) {
      add(quotient->operands[1], penalty);
    }
    if (trips == total || trips.constant() == 0) return readings;
    const Size share = CeilDiv(total, trips);
    if (share * trips == total || (share.constant() && CeilDiv(total, share) == trips)) {
      add(share, penalty);
    } else if (!share.constant() && IsTileSize(trips) && !IsTileSize(total) && !loop.divisor &&
               (RunsInParallel(loop) || std::ranges::count(later, total) > 0)) {
      add(share, 1);
    }
    return readings;
  }

  std::span<const Axis> axes_;
  std::span<const Sketch> wanted_;
  std::vector<size_t> order_;
  std::vector<std::optional<Size>> extents_;
  const int axis_count_ = static_cast<int>(axes_.size());
  absl::flat_hash_map<std::pair<Size, size_t>, const std::vector<Reading>*> known_;
  std::deque<std::vector<Reading>> readings_;

  std::vector<std::optional<Size>> remaining_;
  std::vector<Piece> pieces_;
  int steps_ = kMaxSteps;
  Tilings result_;
};

// The position after the first `count` wanted pieces.
size_t After(std::span<const Piece> pieces, size_t count) {
  size_t position = 0;
  for (; count > 0 && position < pieces.size(); ++position)
    count -= pieces[position].wanted ? 1 : 0;
  return position;
}

// Of the positions from `first` to `last`, the one that keeps the most of the source's order.
size_t NearestToSource(std::span<const Piece> placed, size_t axis, size_t first, size_t last,
                       bool prefer_late) {
  size_t best = first;
  int least = 0;
  int crossings = 0;
  for (size_t position = first; position < last; ++position) {
    crossings += placed[position].axis > axis ? 1 : placed[position].axis < axis ? -1 : 0;
    if (crossings < least + (prefer_late ? 1 : 0)) {
      least = crossings;
      best = position + 1;
    }
  }
  return best;
}

// Gives the pieces that the sketch leaves out their places among the others.
void PlaceLeftOut(Tiling& tiling, size_t enclosing) {
  const std::vector<Piece> all = std::move(tiling.pieces);
  std::vector<Piece>& placed = tiling.pieces;
  placed.clear();
  std::ranges::copy_if(all, std::back_inserter(placed),
                       [](const Piece& x) { return x.wanted != nullptr; });
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].wanted) continue;
    const size_t axis = all[i].axis;
    const auto of_axis = [&](const Piece& piece) { return piece.axis == axis; };
    auto coarser = std::count_if(all.begin(), all.begin() + static_cast<ptrdiff_t>(i), of_axis);
    size_t first = 0;
    for (; coarser > 0; ++first) coarser -= of_axis(placed[first]) ? 1 : 0;
    size_t last = first;
    while (last < placed.size() && !of_axis(placed[last])) ++last;
    const bool is_rest = first > 0 && last == placed.size();
    if (is_rest) {
      // Tile loops that the sketch puts side by side stay so.
      while (first < last && placed[first].wanted && placed[first].step != 1) ++first;
      first = std::max(first, After(placed, enclosing));
    }
    // Nothing stands among the loops of an extern.
    const auto starts_call = [](const Piece& x) { return x.wanted && x.wanted->callee; };
    const auto call =
        static_cast<size_t>(std::ranges::find_if(placed, starts_call) - placed.begin());
    const bool prefer_late = last == placed.size();
    last = std::max(first, std::min(last, call));
    const size_t position = NearestToSource(placed, axis, first, last, prefer_late);
    placed.insert(placed.begin() + static_cast<ptrdiff_t>(position), all[i]);
  }
}

}  // namespace

Tilings Tile(std::span<const Axis> axes, std::span<const Sketch> wanted, size_t enclosing) {
  Tilings tilings = Tiler(axes, wanted).Run();
  for (Tiling& tiling : tilings.best) PlaceLeftOut(tiling, enclosing);
  return tilings;
}

Tiling WithAllEnclosed(Tiling tiling, size_t enclosing) {
  std::vector<Piece>& pieces = tiling.pieces;
  const auto end = pieces.begin() + static_cast<ptrdiff_t>(After(pieces, enclosing));
  std::stable_partition(pieces.begin(), end,
                        [](const Piece& piece) { return piece.wanted || piece.step != 1; });
  return tiling;
}

}  // namespace sketchsat::planner
