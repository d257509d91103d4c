#include "sketchsat/search/auto/choices.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_map.h"

namespace sketchsat::autoloops {
namespace {

using Step = Choice::Step;
using Threads = Choice::Threads;

constexpr int kVectorsInTile[] = {1, 2, 3, 4, 8};
constexpr int kRowsInTile[] = {2, 3, 4, 5, 6, 7, 8, 10, 12};
// With no accumulators to hold, more rows only make more streams for the prefetcher to follow.
constexpr int kMostRowsOfMaps = 4;
constexpr int kMostStepsOfFold = 8;
constexpr int64_t kSmallestCacheTile = 16;
constexpr int64_t kLargestCacheTile = 4096;
// Of the register tiles, so many are improved, and each by at most so many steps.
constexpr size_t kStarts = 6;
constexpr int kMostImprovements = 8;
// Threads share out a fold only where the maps have fewer elements than this for each core.
constexpr double kFewElements = 64;

class ChoiceFinder {
 public:
  ChoiceFinder(const Band& band, const Machine& machine)
      : band_(band), machine_(machine), axes_(static_cast<int>(band.axes.size())) {}

  std::vector<Scored> Find() {
    Choice plain;
    for (int axis = 0; axis < axes_; ++axis) plain.order.push_back({axis});
    if (band_.may_have_threads && band_.is_in_pipeline) plain.threads = Threads::kFirstMap;
    std::vector<Scored> found = {{plain, Seconds(plain)}};
    for (const Scored& start : Starts(plain)) {
      // The caches can only add time.
      if (start.seconds >= found[0].seconds * kWorthKeeping) break;
      const Scored best = Improved(start.choice);
      if (std::ranges::count(found, best.choice, &Scored::choice) > 0) continue;
      found.insert(std::ranges::upper_bound(found, best.seconds, {}, &Scored::seconds), best);
    }
    return found;
  }

 private:
  // A choice this much slower than the best is not worth timing.
  static constexpr double kWorthKeeping = 1.1;

  double Seconds(const Choice& choice, cost::Caches caches) const {
    const std::optional<Layout> layout = LayOut(band_, choice, machine_);
    return layout ? SecondsOf(band_, *layout, machine_, caches) : HUGE_VAL;
  }
  double Seconds(const Choice& choice) {
    const auto [known, is_new] = known_.try_emplace(choice);
    if (is_new) known->second = Seconds(choice, cost::Caches::kCounted);
    return known->second;
  }

  // The sizes that the axis may have in a register tile, as lanes or else unrolled.
  std::vector<int> TileSizes(int axis, bool as_lanes) const {
    const Band::Axis& along = band_.axes[axis];
    const int lanes = band_.LanesOn(machine_);
    std::vector<int> sizes;
    const auto add = [&](int size) {
      if (along.constant > 0) size = static_cast<int>(std::min<int64_t>(size, along.constant));
      if (size > 1 && (sizes.empty() || (size > sizes.back() && sizes.back() < along.length))) {
        sizes.push_back(size);
      }
    };
    if (as_lanes && along.has_lanes) {
      if (along.length <= lanes / 2.0) add(lanes / 2);
      // More vectors than one are for having more accumulators.
      for (const int vectors : kVectorsInTile) {
        if (vectors == 1 || has_folds_ || band_.has_loops_below) add(vectors * lanes);
      }
    } else if (!as_lanes && !band_.has_loops_below && along.is_worth_unrolling) {
      for (const int rows : kRowsInTile) {
        if (rows <= (along.is_fold ? kMostStepsOfFold : has_folds_ ? rows : kMostRowsOfMaps))
          add(rows);
      }
    }
    return sizes;
  }

  // With the maps first, or else with the folds; the axis of the lanes is the last of its kind.
  Choice InOrder(Choice choice, bool folds_inside) const {
    std::ranges::stable_sort(choice.order, {}, [&](const Step& step) {
      const bool is_fold = band_.axes[step.axis].is_fold;
      const bool stays = step.axis == 0 && band_.is_in_pipeline;
      return std::tuple(!stays, step.axis == choice.lane_axis && !folds_inside,
                        is_fold == folds_inside, step.axis == choice.lane_axis);
    });
    return choice;
  }

  // Each operand that is read in lanes and again by another loop is packed, a panel at a time.
  std::optional<Choice> WithPanels(Choice choice) const {
    bool any = false;
    for (size_t i = 0; i < band_.operands.size(); ++i) {
      const cost::AxisSet axes = band_.operands[i].axes;
      const bool is_reread = band_.operands[i].above || axes != cost::AxisBit(axes_) - 1;
      if (choice.lane_axis < 0 || !cost::Has(axes, choice.lane_axis) || !is_reread) continue;
      choice.packed[i] = 1;
      if (std::exchange(any, true) || band_.fills_store) continue;
      std::ranges::stable_sort(choice.order, {}, [&](const Step& step) {
        return band_.axes[step.axis].is_fold || !cost::Has(axes, step.axis);
      });
    }
    return any ? std::optional(choice) : std::nullopt;
  }

  // The best register tile for each axis of lanes, basic order and way to pack.
  std::vector<Scored> Starts(const Choice& plain) {
    std::map<std::tuple<int, int>, Scored> best;
    const auto offer = [&](int family, const Choice& choice) {
      const double seconds = Seconds(choice, cost::Caches::kIgnored);
      const auto [known, is_new] =
          best.try_emplace({choice.lane_axis, family}, Scored{choice, seconds});
      if (seconds < known->second.seconds) known->second = {choice, seconds};
    };
    const auto offer_orders = [&](const Choice& tile) {
      offer(0, tile);
      const Choice inside = InOrder(tile, true);
      if (inside != tile) offer(0, inside);
      if (const std::optional<Choice> packed = WithPanels(inside)) offer(1, *packed);
      if (has_folds_) offer(2, InOrder(tile, false));
    };
    const auto offer_rows = [&](const Choice& lanes) {
      offer_orders(lanes);
      for (int axis = 0; axis < axes_; ++axis) {
        Choice tile = lanes;
        for (const int rows :
             axis == lanes.lane_axis ? std::vector<int>() : TileSizes(axis, false)) {
          // The other sizes are an improvement away.
          if (rows % 2 != 0 && rows != band_.axes[axis].constant) continue;
          tile.register_tile[axis] = rows;
          offer_orders(tile);
        }
      }
    };
    offer_orders(plain);
    for (int axis = 0; axis < axes_; ++axis) {
      for (const int width : TileSizes(axis, true)) {
        Choice lanes = plain;
        lanes.lane_axis = axis;
        lanes.register_tile[axis] = width;
        offer_rows(lanes);
      }
    }

    std::vector<Scored> starts;
    for (auto& [family, start] : best) {
      if (band_.may_have_threads && !band_.is_in_pipeline) start.seconds /= machine_.cores;
      starts.push_back(std::move(start));
    }
    std::ranges::stable_sort(starts, {}, &Scored::seconds);
    starts.resize(std::min(starts.size(), kStarts));
    return starts;
  }

  Scored Improved(const Choice& start) {
    Scored best = {start, Seconds(start)};
    const auto offer = [&](const Choice& other) {
      if (const double seconds = Seconds(other); seconds < best.seconds) best = {other, seconds};
    };
    OfferThreads(start, offer);
    for (int step = 0; step < kMostImprovements; ++step) {
      const Choice now = best.choice;
      OfferThreads(now, offer);
      OfferOrders(now, offer);
      OfferCopies(now, offer);
      OfferRegisterTiles(now, offer);
      if (now.threads != Threads::kShares) OfferCacheTiles(now, offer);
      if (best.choice == now) break;
    }
    return best;
  }

  using Offer = absl::FunctionRef<void(const Choice&)>;

  void OfferThreads(Choice choice, Offer offer) const {
    if (!band_.may_have_threads || band_.is_in_pipeline || choice.threads == Threads::kShares)
      return;
    choice.threads = choice.threads == Threads::kNone ? Threads::kFirstMap : Threads::kNone;
    offer(choice);
    // The first map may be too short for the cores, and another not.
    for (size_t i = 1; i < choice.order.size() && choice.threads == Threads::kFirstMap; ++i) {
      Choice other = choice;
      std::rotate(other.order.begin(), other.order.begin() + i, other.order.begin() + i + 1);
      offer(other);
    }
    double elements = 1;
    for (const Band::Axis& axis : band_.axes) elements *= axis.is_fold ? 1 : axis.length;
    const auto fold = std::ranges::find_if(band_.axes, &Band::Axis::is_fold);
    if (fold == band_.axes.end() || !fold->has_shares || fold->needs != 0 ||
        elements >= kFewElements * machine_.cores || band_.fills_store) {
      return;
    }
    const auto axis = static_cast<int>(fold - band_.axes.begin());
    if (choice.cache_tile[axis] != 0) return;
    choice.threads = Threads::kShares;
    choice.cache_tile[axis] = static_cast<int64_t>(std::ceil(fold->length / machine_.cores));
    choice.order.insert(choice.order.begin(), {axis, true});
    offer(choice);
  }

  static void OfferOrders(const Choice& choice, Offer offer) {
    const auto count = std::ssize(choice.order);
    const ptrdiff_t first = choice.threads == Threads::kShares ? 1 : 0;
    for (ptrdiff_t from = first; from < count; ++from) {
      for (ptrdiff_t to = first; to < count; ++to) {
        if (to == from || to == from - 1) continue;
        Choice other = choice;
        other.order.erase(other.order.begin() + from);
        other.order.insert(other.order.begin() + to, choice.order[from]);
        offer(other);
      }
    }
  }

  void OfferCopies(const Choice& choice, Offer offer) const {
    for (size_t i = 0; i < band_.operands.size(); ++i) {
      Choice other = choice;
      for (other.packed[i] = 0; other.packed[i] <= 2; ++other.packed[i]) offer(other);
    }
  }

  // A cache tile of at most about `most` elements, that cuts the axis evenly into register tiles.
  int64_t EvenTile(const Choice& choice, int axis, int64_t most) const {
    const double unit = std::max(1, choice.register_tile[axis]);
    const double length = band_.axes[axis].length;
    const double tiles = std::ceil(length / static_cast<double>(most));
    return static_cast<int64_t>(std::ceil(length / tiles / unit) * unit);
  }

  void OfferRegisterTiles(const Choice& choice, Offer offer) const {
    // A C compiler vectorizes a plain loop best as it is.
    if (choice.lane_axis < 0 && !has_folds_) return;
    for (int axis = 0; axis < axes_; ++axis) {
      std::vector<int> sizes = TileSizes(axis, axis == choice.lane_axis);
      if (axis != choice.lane_axis) sizes.insert(sizes.begin(), 0);
      const auto now = std::ranges::lower_bound(sizes, choice.register_tile[axis]) - sizes.begin();
      for (ptrdiff_t i = std::max<ptrdiff_t>(now - 2, 0); i < std::min(now + 4, std::ssize(sizes));
           ++i) {
        const Choice other = WithTile(choice, axis, sizes[i]);
        offer(other);
        if (axis == choice.lane_axis) OfferSameArea(choice, other, offer);
      }
    }
  }

  // The lanes have changed, and the rows change the other way.
  void OfferSameArea(const Choice& before, const Choice& after, Offer offer) const {
    for (int axis = 0; axis < axes_; ++axis) {
      if (axis == after.lane_axis || after.register_tile[axis] == 0) continue;
      const int rows = after.register_tile[axis] * before.register_tile[before.lane_axis] /
                       after.register_tile[after.lane_axis];
      if (std::ranges::count(TileSizes(axis, false), rows) > 0) offer(WithTile(after, axis, rows));
    }
  }

  Choice WithTile(Choice choice, int axis, int size) const {
    choice.register_tile[axis] = size;
    int64_t& tile = choice.cache_tile[axis];
    if (tile > 0 && choice.threads != Threads::kShares) tile = EvenTile(choice, axis, tile);
    return choice;
  }

  void OfferCacheTiles(const Choice& choice, Offer offer) const {
    for (int axis = 0; axis < axes_; ++axis) {
      if (band_.axes[axis].is_endless) continue;
      Choice whole = choice;
      const int64_t now = std::exchange(whole.cache_tile[axis], 0);
      const auto* const old = std::ranges::find(whole.order, Step{axis, true});
      const ptrdiff_t place = old - whole.order.begin();
      if (now > 0) {
        whole.order.erase(old);
        offer(whole);
      }
      const auto* const inner = std::ranges::find(whole.order, Step{axis, false});
      const double length = band_.axes[axis].length;
      for (int64_t most = kSmallestCacheTile;
           most <= kLargestCacheTile && static_cast<double>(most) < length; most *= 2) {
        for (ptrdiff_t at = 0; at < inner - whole.order.begin(); ++at) {
          // A new tile loop goes among the first; from there it can move on.
          if (now > 0 ? at != place : at > 1) continue;
          Choice other = whole;
          other.cache_tile[axis] = EvenTile(choice, axis, most);
          other.order.insert(other.order.begin() + at, {axis, true});
          offer(other);
        }
        // The loop that stands outside stays there, and the tile goes further in.
        if (now > 0 || inner + 1 == whole.order.end()) continue;
        Choice other = whole;
        other.cache_tile[axis] = EvenTile(choice, axis, most);
        const ptrdiff_t at = inner - whole.order.begin();
        other.order[at].is_over_cache_tiles = true;
        other.order.insert(other.order.begin() + at + 2, {axis, false});
        offer(other);
      }
    }
  }

  const Band& band_;
  const Machine& machine_;
  int axes_;
  bool has_folds_ = std::ranges::any_of(band_.axes, &Band::Axis::is_fold);
  absl::flat_hash_map<Choice, double> known_;
};

}  // namespace

std::vector<Scored> BestChoices(const Band& band, const Machine& machine) {
  return ChoiceFinder(band, machine).Find();
}

}  // namespace sketchsat::autoloops
