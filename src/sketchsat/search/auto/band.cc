#include "sketchsat/search/auto/band.h"

#include <algorithm>
#include <cmath>

namespace sketchsat::autoloops {
namespace {

using Piece = Layout::Piece;

// A nest has to be predicted this much faster to be worth a loop, a copy, or a thousand
// instructions more.
constexpr double kPriceOfLoop = 0.012;
constexpr double kPriceOfInterchange = 0.004;
constexpr double kPriceOfUnrolledMap = 0.12;  // where it holds no accumulators
constexpr double kPriceOfUnrolledFold = 0.05;
constexpr double kPriceOfCopy = 0.01;
constexpr double kPriceOfCode = 0.1;
// There is no telling whether a C compiler will vectorize a plain loop.
constexpr double kPriceOfNoLanes = 0.12;
// A longer step would take the C compiler seconds.
constexpr double kMostInstructions = 1500;
// The back end has smaller tiles for the ends, but they save only part of what is left empty.
constexpr double kWasteInPartialTile = 0.4;
// What a partial tile takes, in full ones, if it has to mask its accumulators in each step.
constexpr double kMaskedTile = 2.5;
// Threads take a second loop as well if the first leaves more of the cores idle than this.
constexpr double kMostIdle = 0.07;

// Whether each step loads and stores its accumulators, as there is a map inside its folds.
bool UpdatesMemory(const Band& band, const Choice& choice) {
  const auto is_fold = [&](const Choice::Step& step) { return band.axes[step.axis].is_fold; };
  const auto is_loop = [&](const Choice::Step& step) {
    const int tile = choice.register_tile[step.axis];
    return tile == 0 || tile != band.axes[step.axis].constant;
  };
  const auto last = std::find_if(choice.order.rbegin(), choice.order.rend(), is_loop);
  return std::ranges::any_of(choice.order, is_fold) && last != choice.order.rend() &&
         !is_fold(*last);
}

void AddPieces(const Band& band, const Choice& choice, int lanes, Layout& layout) {
  for (const Choice::Step& step : choice.order) {
    const Band::Axis& axis = band.axes[step.axis];
    const auto cache_tile = static_cast<double>(choice.cache_tile[step.axis]);
    const int register_tile = std::max(1, choice.register_tile[step.axis]);
    const double cache_tiles = cache_tile > 0 ? std::ceil(axis.length / cache_tile) : 1;
    if (step.is_over_cache_tiles) {
      layout.pieces.push_back({step.axis, Piece::Over::kCacheTiles, LoopKind::kPlain, cache_tiles});
    } else if (register_tile == 1 || register_tile != axis.constant) {
      const double unit = step.axis == choice.lane_axis ? std::min(lanes, register_tile) : 1;
      const double filled = std::ceil(axis.length / unit) * unit / register_tile;
      double tiles = std::lerp(filled, std::ceil(filled), kWasteInPartialTile);
      if (UpdatesMemory(band, choice) && std::fmod(axis.length, register_tile) != 0) {
        tiles = std::floor(axis.length / register_tile) + kMaskedTile;
      }
      layout.pieces.push_back(
          {step.axis, Piece::Over::kRegisterTiles, LoopKind::kPlain, tiles / cache_tiles});
    }
  }
  const auto add = [&](int axis, LoopKind kind) {
    layout.pieces.push_back(
        {axis, Piece::Over::kElements, kind, static_cast<double>(choice.register_tile[axis])});
  };
  // Unrolled folds come first, so that neighbouring instructions do not wait for each other.
  for (const bool folds : {true, false}) {
    for (int axis = 0; axis < std::ssize(band.axes); ++axis) {
      if (choice.register_tile[axis] > 0 && axis != choice.lane_axis &&
          band.axes[axis].is_fold == folds) {
        add(axis, LoopKind::kUnroll);
      }
    }
  }
  if (choice.lane_axis >= 0) add(choice.lane_axis, LoopKind::kVec);
}

bool IsInLegalOrder(const Band& band, const Layout& layout) {
  // A triangle can be squared off for a map, but not for a fold.
  cost::AxisSet folds = 0;
  cost::AxisSet uneven = 0;
  for (int axis = 0; axis < std::ssize(band.axes); ++axis) {
    if (band.axes[axis].is_fold) folds |= cost::AxisBit(axis);
    if (band.axes[axis].is_uneven) uneven |= cost::AxisBit(axis);
  }
  cost::AxisSet inside = 0;
  int next_fold = kMostBandAxes;
  int next_map = kMostBandAxes;
  for (size_t i = layout.pieces.size(); i-- > 0;) {
    const Piece& piece = layout.pieces[i];
    const Band::Axis& axis = band.axes[piece.axis];
    if ((axis.needs & inside & folds) != 0 || (axis.is_endless && (inside & uneven) != 0))
      return false;
    inside |= cost::AxisBit(piece.axis);
    if (axis.is_fold && piece.kind == LoopKind::kVec) continue;
    const bool is_ordered = axis.is_fold ? !band.folds_commute : band.fills_store;
    if (std::exchange(axis.is_fold ? next_fold : next_map, piece.axis) < piece.axis && is_ordered) {
      return false;
    }
  }
  return true;
}

bool IsWellFormed(const Band& band, const Choice& choice) {
  cost::AxisSet begun = 0;
  for (const Choice::Step& step : choice.order) {
    const int64_t tile = choice.cache_tile[step.axis];
    const int register_tile = std::max(1, choice.register_tile[step.axis]);
    if (step.is_over_cache_tiles && (cost::Has(begun, step.axis) || tile <= register_tile ||
                                     static_cast<double>(tile) >= band.axes[step.axis].length)) {
      return false;
    }
    begun |= cost::AxisBit(step.axis);
    // Rows are unrolled for the sake of accumulators in registers.
    const bool is_unrolled_map = choice.register_tile[step.axis] > 0 &&
                                 step.axis != choice.lane_axis && !band.axes[step.axis].is_fold;
    if (is_unrolled_map && register_tile != band.axes[step.axis].constant &&
        UpdatesMemory(band, choice))
      return false;
  }
  const bool keeps_rows = choice.order[0] == Choice::Step{0, false} &&
                          (choice.register_tile[0] == 0 || band.axes.size() == 1);
  return !band.is_in_pipeline || keeps_rows;
}

// Partial results are worth having only if they last through the innermost loop.
bool KeepsPartialResults(const Band& band, const Choice& choice, const Layout& layout) {
  if (choice.lane_axis < 0 || !band.axes[choice.lane_axis].is_fold) return true;
  const auto tile = std::ranges::find(layout.pieces, Piece::Over::kElements, &Piece::over);
  if (band.axes[choice.lane_axis].constant == choice.register_tile[choice.lane_axis]) return true;
  // A fold that has an accumulator of its own does not carry them.
  const auto* last = std::prev(tile);
  while (!band.folds_commute && last != layout.pieces.begin() && last->axis != choice.lane_axis &&
         band.axes[last->axis].is_fold) {
    --last;
  }
  return band.axes[last->axis].is_fold;
}

bool AddCopies(const Band& band, const Choice& choice, Layout& layout) {
  for (size_t i = 0; i < band.operands.size(); ++i) {
    const Band::Operand& operand = band.operands[i];
    int left = choice.packed[i];
    if (left == 0) continue;
    if (operand.above && --left == 0) layout.copies.push_back({i, std::nullopt});
    // A copy stands just outside a loop, or a run of loops, that reads the same data again.
    bool rereads = operand.above.has_value();
    for (size_t depth = 0; left > 0; ++depth) {
      if (depth == layout.pieces.size() || layout.pieces[depth].over == Piece::Over::kElements) {
        return false;
      }
      const bool outer_rereads =
          std::exchange(rereads, !cost::Has(operand.axes, layout.pieces[depth].axis));
      if (rereads && !outer_rereads && --left == 0) layout.copies.push_back({i, depth});
    }
    const auto inside = std::span(layout.pieces).subspan(layout.copies.back().depth.value_or(0));
    const auto moves = [&](const Piece& piece) { return cost::Has(operand.axes, piece.axis); };
    if (std::ranges::none_of(inside, moves)) return false;
  }
  return true;
}

bool AddThreads(const Band& band, const Choice& choice, const Machine& machine, Layout& layout) {
  if (choice.threads == Choice::Threads::kNone) return true;
  const auto is_map = [&](const Piece& piece) {
    return !band.axes[piece.axis].is_fold && piece.over != Piece::Over::kElements;
  };
  const bool by_shares = choice.threads == Choice::Threads::kShares;
  auto* const first =
      by_shares ? layout.pieces.begin() : std::ranges::find_if(layout.pieces, is_map);
  if (first == layout.pieces.end() || (by_shares && first->over != Piece::Over::kCacheTiles)) {
    return false;
  }
  first->kind = LoopKind::kPar;
  const auto depth = static_cast<size_t>(first - layout.pieces.begin());
  bool has_copy_below = false;
  for (Layout::Copy& copy : layout.copies) {
    copy.has_threads = copy.depth.value_or(0) <= depth;
    has_copy_below |= copy.depth == depth + 1;
  }
  auto* const second = first + 1;
  if (cost::BusyCores(first->trips, machine.cores) < (1 - kMostIdle) * machine.cores &&
      second != layout.pieces.end() && is_map(*second) && second->axis != first->axis &&
      !has_copy_below && !by_shares && !band.is_in_pipeline && band.axes[second->axis].needs == 0) {
    second->kind = LoopKind::kPar;
  }
  return true;
}

double PriceOf(const Band& band, const Layout& layout) {
  double price = kPriceOfCopy * static_cast<double>(layout.copies.size());
  const bool has_folds = std::ranges::any_of(band.axes, &Band::Axis::is_fold);
  int last_map = 0;
  for (const Piece& piece : layout.pieces) {
    const Band::Axis& axis = band.axes[piece.axis];
    if (piece.over == Piece::Over::kCacheTiles) price += kPriceOfLoop;
    if (piece.kind == LoopKind::kUnroll) {
      const bool is_whole = piece.trips == static_cast<double>(axis.constant);
      price += axis.is_fold            ? kPriceOfUnrolledFold
               : has_folds || is_whole ? kPriceOfLoop
                                       : kPriceOfUnrolledMap;
    }
    if (piece.over == Piece::Over::kRegisterTiles && !axis.is_fold &&
        std::exchange(last_map, piece.axis) > piece.axis) {
      price += kPriceOfInterchange;
    }
  }
  return price + (layout.pieces.back().kind == LoopKind::kVec ? 0 : kPriceOfNoLanes);
}

}  // namespace

std::optional<Layout> LayOut(const Band& band, const Choice& choice, const Machine& machine) {
  if (!IsWellFormed(band, choice)) return std::nullopt;
  Layout layout;
  AddPieces(band, choice, band.LanesOn(machine), layout);
  const bool is_legal = IsInLegalOrder(band, layout) && KeepsPartialResults(band, choice, layout) &&
                        AddCopies(band, choice, layout) &&
                        AddThreads(band, choice, machine, layout);
  return is_legal ? std::optional(std::move(layout)) : std::nullopt;
}

double SecondsOf(const Band& band, const Layout& layout, const Machine& machine,
                 cost::Caches caches) {
  double seconds = 0;
  double regions = 0;
  double instructions = 0;
  absl::InlinedVector<cost::Loop, 32> loops;
  absl::InlinedVector<cost::Packing, kMostOperands> packings;
  for (const Band::Member& member : band.members) {
    const std::span<const cost::Loop> written = member.nest->loops;
    loops.clear();
    packings.clear();
    for (const cost::Loop& loop : written.first(member.below)) {
      if (std::ranges::count(member.axes, loop.axis) == 0) loops.push_back(loop);
    }
    const auto pack = [&](std::optional<size_t> depth) {
      for (const Layout::Copy& copy : layout.copies) {
        const Band::Operand& operand = band.operands[copy.operand];
        if (copy.depth != depth || &band.members[operand.member] != &member) continue;
        packings.push_back({operand.access, depth ? loops.size() : operand.above.value_or(0)});
      }
    };
    pack(std::nullopt);
    // The back end moves lanes inside the loops below them.
    std::span<const cost::Loop> below = written.subspan(member.below);
    const auto add_below = [&] {
      for (const cost::Loop& loop : std::exchange(below, {})) loops.push_back(loop);
    };
    for (size_t depth = 0; depth < layout.pieces.size(); ++depth) {
      const Piece& piece = layout.pieces[depth];
      pack(depth);
      if (piece.kind == LoopKind::kVec) add_below();
      const int axis = member.axes[piece.axis];
      if (axis >= 0) loops.push_back({axis, piece.trips, piece.kind});
    }
    add_below();
    const cost::NestTime time = cost::TimeOf({member.nest->work, loops, packings}, machine, caches);
    seconds += time.seconds;
    regions = std::max(regions, time.regions);
    instructions = std::max(instructions, time.core.code_size);
  }
  const auto unrolled = std::ranges::count(layout.pieces, LoopKind::kUnroll, &Piece::kind);
  if (instructions > kMostInstructions && unrolled > 0) return HUGE_VAL;
  // The nests of a pipeline share their threads.
  if (band.may_have_threads && !band.is_in_pipeline) {
    const auto copies = std::ranges::count(layout.copies, true, &Layout::Copy::has_threads);
    seconds += regions * static_cast<double>(1 + copies) * cost::RegionSeconds(machine);
  }
  return seconds * (1 + PriceOf(band, layout) + kPriceOfCode * instructions / 1000);
}

}  // namespace sketchsat::autoloops
