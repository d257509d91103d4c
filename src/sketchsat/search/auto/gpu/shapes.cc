#include "sketchsat/search/auto/gpu/shapes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sketchsat::autoloops {
namespace {

using Level = GpuRoom::Level;

constexpr int kGpuDimensions = 3;
constexpr int64_t kItemsOfGroup = 256;
constexpr int64_t kWarpsWithRows = 4;  // in a group whose warps each have a row
constexpr int64_t kItemVector = 4;
constexpr int64_t kItemRows = 4;
// So many shares keep a large GPU busy, and are still quick to combine.
constexpr double kGroupShares = 256;
// Lanes further apart than a sector are no worse than those that are just that far.
constexpr double kSectorElements = 8;

// The tile of a group along two maps and a fold, and that of a work-item along the maps.
struct GroupTile {
  int64_t rows, columns, steps;
  int64_t item_rows, item_columns;
};
constexpr GroupTile kGroupTiles[] = {{128, 128, 8, 8, 8}, {64, 64, 16, 4, 4}, {32, 32, 32, 2, 2}};

// The same, with the tile of a warp.
constexpr GroupTile kTensorTiles[] = {{128, 128, 32, 64, 64}, {64, 64, 32, 32, 32}};
constexpr int64_t kHalvesInVector = 8;

// In elements.
double StrideOf(const Band::Member& member, const cost::Access& access, int axis) {
  const int own = member.axes[axis];
  return own < 0 ? 0 : std::abs(access.Stride(own)) / access.element_bytes;
}

// How many sectors a warp along the axis would fetch for each element, over all the band's
// accesses. Lanes beyond the end of a short axis have nothing to do.
double ScatterAlong(const Band& band, int axis) {
  double sectors = 0;
  for (const Band::Member& member : band.members) {
    const cost::Nest& nest = *member.nest;
    const double steps = cost::Arrangement{nest.work, nest.loops}.Steps(nest.loops.size());
    for (const cost::Access& access : nest.work.accesses) {
      sectors += steps * std::min(StrideOf(member, access, axis), kSectorElements);
    }
  }
  return (sectors + 1) * std::max(1.0, kSectorElements / band.axes[axis].length);
}

class ShapeFinder {
 public:
  ShapeFinder(const GpuBand& whole, GpuRoom room) : whole_(whole), band_(whole.band), room_(room) {
    for (int axis = 0; axis < std::ssize(band_.axes); ++axis)
      (band_.axes[axis].is_fold ? folds_ : maps_).push_back(axis);
    for (const int axis : folds_) {
      const bool has_lanes = band_.axes[axis].has_lanes && !whole.loops[axis]->node->loop.scans &&
                             (band_.folds_commute || axis == folds_.back());
      if (has_lanes && (!lane_fold_ || IsCloser(axis, *lane_fold_))) lane_fold_ = axis;
    }
    by_scatter_ = maps_;
    std::reverse(by_scatter_.begin(), by_scatter_.end());
    std::ranges::stable_sort(by_scatter_, [&](int a, int b) { return IsCloser(a, b); });
  }

  std::vector<GpuShape> Shapes() && {
    if (room_.level == Level::kDevice) OfferForDevice();
    if (room_.level == Level::kGroup) OfferForGroup();
    if (room_.level == Level::kWarp) OfferTeam({kLanesOfWarp, true});
    return std::move(shapes_);
  }

  // The axis that a team should share out, if there is one.
  std::optional<int> TeamAxis() const {
    if (maps_.empty()) return lane_fold_;
    return lane_fold_ && IsCloser(*lane_fold_, by_scatter_[0]) ? *lane_fold_ : by_scatter_[0];
  }

 private:
  using Write = std::function<void(ShapeWriter&, ParamNames&)>;

  bool IsCloser(int a, int b) const { return ScatterAlong(band_, a) < ScatterAlong(band_, b); }
  double LengthOf(int axis) const { return band_.axes[axis].length; }

  void Offer(Team team, Write write) {
    shapes_.push_back(
        {team, [&whole = whole_, write = std::move(write)](Outline below, ParamNames& params) {
           ShapeWriter writer(whole);
           write(writer, params);
           return std::move(writer).Around(std::move(below));
         }});
  }

  void OfferForDevice() {
    const bool may_have_groups = room_.taken.none();
    if (maps_.empty()) {
      if (may_have_groups) OfferShares();
      return;
    }
    const bool is_along_rows = band_.has_loops_below || TeamAxis() == lane_fold_;
    if (may_have_groups) OfferProducts();
    if (may_have_groups && is_along_rows) OfferRows();
    OfferItems(by_scatter_[0]);
    if (maps_.size() > 1) OfferItems(by_scatter_[1]);
    if (!may_have_groups) return;
    OfferTransposition();
    if (!is_along_rows && lane_fold_) OfferRows();
    if (lane_fold_) OfferSplitColumns(by_scatter_[0], *lane_fold_);
  }

  void OfferForGroup() {
    OfferProducts();
    if (!maps_.empty()) {
      Offer({}, [x = by_scatter_[0]](ShapeWriter& writer, ParamNames& /*params*/) {
        writer.AddMaps("mapLocal", {1, 2}, {x});
        writer.Add(x, "mapLocal(0) ", writer.Whole(x));
        writer.AddFolds();
      });
    }
    OfferTeam({kItemsOfGroup, true});
    OfferTeam({kItemsOfGroup / 2, false});
  }

  void OfferTeam(Team team) {
    if (!TeamAxis()) return;
    shapes_.push_back({{}, [&whole = whole_, team](Outline below, ParamNames& /*params*/) {
                         return SharedByTeam(whole, team, std::move(below));
                       }});
  }

  // A work-item for each step of the maps, with dimension 0 along `x`; or for a few steps.
  void OfferItems(int x) {
    std::vector<int> free;
    for (int d = 0; d < kGpuDimensions; ++d) {
      if (!room_.taken[d]) free.push_back(d);
    }
    if (free.empty()) return;
    const std::string lanes = absl::StrCat("mapGlobal(", free[0], ") ");
    free.erase(free.begin());
    Offer({}, [=](ShapeWriter& writer, ParamNames& /*params*/) {
      writer.AddMaps("mapGlobal", free, {x});
      writer.Add(x, lanes, writer.Whole(x));
      writer.AddFolds();
    });
    if (band_.has_loops_below || x != by_scatter_[0]) return;
    if (folds_.empty() && LengthOf(x) >= kItemVector * kLanesOfWarp && IsDenseAlong(x)) {
      Offer({}, [=](ShapeWriter& writer, ParamNames& /*params*/) {
        writer.AddMaps("mapGlobal", free, {x});
        writer.Add(x, lanes, writer.Tiles(x, kItemVector));
        writer.Add(x, "mapVec ", kItemVector);
      });
    }
    for (const int y : maps_) {
      if (y == x || folds_.empty() || free.empty() || LengthOf(y) < 2 * kItemRows ||
          !SharesOperand(y))
        continue;
      Offer({}, [=](ShapeWriter& writer, ParamNames& params) {
        const std::string rows = writer.Param(params, y, "unroll", 2 * kItemRows);
        writer.AddMaps("mapGlobal", {free.begin() + 1, free.end()}, {x, y});
        writer.Add(y, "mapGlobal(", free[0], ") ", writer.Tiles(y, rows));
        writer.Add(x, lanes, writer.Whole(x));
        writer.AddFolds();
        writer.Add(y, "mapUnroll ", rows);
      });
    }
  }

  bool AnyAccess(absl::FunctionRef<bool(const Band::Member&, const cost::Access&)> test) const {
    return std::ranges::any_of(band_.members, [&](const Band::Member& member) {
      return std::ranges::any_of(member.nest->work.accesses, [&](const cost::Access& x) {
        return !x.dimensions.empty() && test(member, x);
      });
    });
  }
  bool IsDenseAlong(int axis) const {
    return !AnyAccess([&](const Band::Member& member, const cost::Access& x) {
      return StrideOf(member, x, axis) > 1 || x.is_looked_up || x.wrapped != 0 || x.bordered != 0;
    });
  }
  // Whether the steps of a map all read the same of some array that the last fold moves through.
  bool SharesOperand(int axis) const {
    return AnyAccess([&](const Band::Member& member, const cost::Access& x) {
      return !x.writes && StrideOf(member, x, axis) == 0 &&
             std::ranges::any_of(folds_, [&](int fold) { return StrideOf(member, x, fold) != 0; });
    });
  }

  // A warp, or a group, for each step of the maps. Its lanes share the fold, or the loops below.
  void OfferRows() {
    if (!lane_fold_ && !band_.has_loops_below) return;
    const int fold = lane_fold_.value_or(-1);
    for (const Team team :
         {Team{kLanesOfWarp, true}, Team{kItemsOfGroup, true}, Team{kItemsOfGroup / 2, false}}) {
      Offer(fold < 0 ? team : Team(),
            [=, last = maps_.back()](ShapeWriter& writer, ParamNames& params) {
              writer.AddMaps("mapWorkGroup", {1, 2}, {last});
              if (team.items == kLanesOfWarp) {
                const std::string warps = writer.Param(params, last, "warps", kWarpsWithRows);
                writer.Add(last, "mapWorkGroup(0) ", writer.Tiles(last, warps));
                writer.Add(last, "mapWarp ", warps);
              } else {
                writer.Add(last, "mapWorkGroup(0) ", writer.Whole(last));
              }
              writer.AddFolds(fold);
              if (fold >= 0) writer.AddTeam(fold, writer.Tiles(fold, team.items), team);
            });
    }
  }

  // Where the maps are too short to fill a GPU, the rows of a group hold partial results.
  void OfferSplitColumns(int x, int fold) {
    Offer({}, [=](ShapeWriter& writer, ParamNames& params) {
      const std::string rows = writer.Param(params, fold, "shares", kLanesOfWarp / 2);
      writer.AddMaps("mapWorkGroup", {1, 2}, {x});
      writer.Add(x, "mapWorkGroup(0) ", writer.Tiles(x, kLanesOfWarp));
      writer.AddFolds(fold);
      writer.Add(fold, "reduceSeq ", writer.Tiles(fold, rows));
      writer.Add(fold, "mapLocal(1) ", rows);
      writer.Add(x, "mapLocal(0) ", kLanesOfWarp);
    });
  }

  static int64_t PowerOfTwoFrom(double least) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::clamp(least, 1.0, 1e9))));
  }

  // Shares of a fold with no map around it, whose results a later kernel combines.
  void OfferShares() {
    const int first = folds_[0];
    if (!band_.axes[first].has_shares) return;
    for (const Team team : {Team{kItemsOfGroup, true}, Team{kItemsOfGroup / 2, false}}) {
      if (!lane_fold_ || (*lane_fold_ == first && folds_.size() > 1)) break;
      const int fold = *lane_fold_;
      const int64_t steps = std::max(PowerOfTwoFrom(LengthOf(first) / kGroupShares),
                                     fold == first ? 2 * team.items : 2);
      Offer({}, [=, folds = folds_](ShapeWriter& writer, ParamNames& params) {
        const std::string share = writer.Param(params, first, "tile", steps);
        writer.Add(first, "mapWorkGroup(0) ", writer.Tiles(first, share));
        for (const int axis : folds) {
          if (axis == fold) continue;
          axis == first ? writer.Add(axis, "reduceSeq ", share) : writer.Keep(axis);
        }
        writer.AddTeam(
            fold,
            fold == first ? absl::StrCat(share, "/", team.items) : writer.Tiles(fold, team.items),
            team);
      });
    }
    const bool scans = whole_.loops[first]->node->loop.scans;
    Offer({}, [=, steps = PowerOfTwoFrom(std::sqrt(LengthOf(first)))](ShapeWriter& writer,
                                                                      ParamNames& params) {
      const std::string share = writer.Param(params, first, "tile", std::max<int64_t>(steps, 2));
      writer.Add(first, "mapGlobal(0) ", writer.Tiles(first, share));
      writer.Add(first, scans ? "scanSeq " : "reduceSeq ", share);
      writer.AddFolds(first);
    });
  }

  // The operands that move along both these axes, and not along the third.
  std::vector<LocalTile> TilesAlong(int first, int second, int third = -1) const {
    std::vector<LocalTile> tiles;
    for (const Band::Operand& operand : band_.operands) {
      if (!cost::Has(operand.axes, first) || !cost::Has(operand.axes, second) ||
          (third >= 0 && cost::Has(operand.axes, third)))
        continue;
      const Band::Member& member = band_.members[operand.member];
      const cost::Access& access = member.nest->work.accesses[operand.access];
      tiles.push_back({operand.leaf, first, second,
                       StrideOf(member, access, first) < StrideOf(member, access, second),
                       access.element_bytes});
    }
    return tiles;
  }

  // Two maps around a fold, each of which reads again what the other moves through.
  void OfferProducts() {
    if (folds_.empty() || band_.has_loops_below) return;
    const int fold = band_.folds_commute
                         ? std::ranges::max(folds_, {}, [&](int x) { return LengthOf(x); })
                         : folds_.back();
    // The lanes run along the rows of the result.
    for (size_t i = maps_.size(); i-- > 1;) {
      for (size_t j = i; j-- > 0;) {
        if (!SharesOperand(maps_[i]) || !SharesOperand(maps_[j])) continue;
        for (const GroupTile& tile : kTensorTiles)
          OfferTensorProduct(maps_[j], maps_[i], fold, tile);
        for (const GroupTile& tile : kGroupTiles) OfferProduct(maps_[j], maps_[i], fold, tile);
        return;
      }
    }
  }

  void OfferProduct(int y, int x, int fold, GroupTile tile) {
    std::vector<LocalTile> operands = TilesAlong(fold, y, x);
    std::ranges::copy(TilesAlong(fold, x, y), std::back_inserter(operands));
    const bool in_group = room_.level == Level::kGroup;
    if (in_group)
      std::tie(tile.rows, tile.columns) = std::pair(band_.axes[y].constant, band_.axes[x].constant);
    if (operands.empty() || tile.rows < 2 * tile.item_rows || tile.columns < 2 * tile.item_columns)
      return;
    Offer({}, [=](ShapeWriter& writer, ParamNames& params) {
      const std::string rows =
          in_group ? absl::StrCat(tile.rows) : writer.Param(params, y, "tile", tile.rows);
      const std::string columns =
          in_group ? absl::StrCat(tile.columns) : writer.Param(params, x, "tile", tile.columns);
      const std::string steps = writer.Param(params, fold, "tile", tile.steps);
      writer.AddMaps("mapWorkGroup", in_group ? std::vector<int>() : std::vector{2}, {x, y});
      if (!in_group) {
        writer.Add(y, "mapWorkGroup(1) ", writer.Tiles(y, rows));
        writer.Add(x, "mapWorkGroup(0) ", writer.Tiles(x, columns));
      }
      writer.AddFolds(fold);
      writer.Add(fold, "reduceSeq ", writer.Tiles(fold, steps));
      for (const LocalTile& operand : operands) {
        writer.AddFill(operand, steps, operand.second == y ? rows : columns, kItemVector);
      }
      writer.Add(y, "mapLocal(1) ", rows, "/", tile.item_rows);
      writer.Add(x, "mapLocal(0) ", columns, "/", tile.item_columns);
      writer.Add(fold, "reduceSeqUnroll ", steps);
      writer.Add(y, "mapUnroll ", tile.item_rows);
      if (tile.item_columns > kItemVector)
        writer.Add(x, "mapUnroll ", tile.item_columns, "/", kItemVector);
      writer.Add(x, "mapVec ", std::min(tile.item_columns, kItemVector));
    });
  }

  // The GPU planner refuses it unless the body is a product that tensor cores have.
  void OfferTensorProduct(int y, int x, int fold, GroupTile tile) {
    const std::vector<LocalTile> left = TilesAlong(fold, y, x);
    const std::vector<LocalTile> right = TilesAlong(fold, x, y);
    if (whole_.gpu != Gpu::kCuda || room_.level != Level::kDevice || left.size() != 1 ||
        right.size() != 1 || left[0].element_bytes != 2 || right[0].element_bytes != 2)
      return;
    Offer({}, [=](ShapeWriter& writer, ParamNames& params) {
      const std::string rows = writer.Param(params, y, "tile", tile.rows);
      const std::string columns = writer.Param(params, x, "tile", tile.columns);
      const std::string steps = writer.Param(params, fold, "tile", tile.steps);
      writer.AddMaps("mapWorkGroup", {2}, {x, y});
      writer.Add(y, "mapWorkGroup(1) ", writer.Tiles(y, rows));
      writer.Add(x, "mapWorkGroup(0) ", writer.Tiles(x, columns));
      writer.AddFolds(fold);
      writer.Add(fold, "reduceSeq ", writer.Tiles(fold, steps));
      // Fragments can be loaded either way round, so a tile lies as its array does.
      for (const LocalTile& operand : {left[0], right[0]}) {
        const std::string& side = operand.second == y ? rows : columns;
        if (operand.lies_along_first) {
          writer.AddFill({operand.leaf, operand.second, fold}, side, steps, kHalvesInVector);
        } else {
          writer.AddFill(operand, steps, side, kHalvesInVector);
        }
      }
      writer.Add(y, "mapWarp ", rows, "/", tile.item_rows);
      writer.Add(x, "mapWarp ", columns, "/", tile.item_columns);
      writer.Add(fold, "reduceSeq ", steps, "/16");
      writer.Add(y, "mapUnroll ", tile.item_rows, "/16");
      writer.Add(x, "mapUnroll ", tile.item_columns, "/16");
      writer.Add(y, "mapFragment 16");
      writer.Add(x, "mapFragment 16");
      writer.Add(fold, "reduceSeq 16");
    });
  }

  // What lies across the rows of the result turns in a local tile.
  void OfferTransposition() {
    if (!folds_.empty() || band_.has_loops_below) return;
    const int x = maps_.back();
    for (const int y : maps_) {
      std::vector<LocalTile> operands = y == x ? std::vector<LocalTile>() : TilesAlong(x, y);
      std::erase_if(operands, [](const LocalTile& tile) { return tile.lies_along_first; });
      if (operands.empty()) continue;
      Offer({}, [=](ShapeWriter& writer, ParamNames& /*params*/) {
        const std::string side = absl::StrCat(kLanesOfWarp);
        writer.AddMaps("mapWorkGroup", {2}, {x, y});
        writer.Add(y, "mapWorkGroup(1) ", writer.Tiles(y, side));
        writer.Add(x, "mapWorkGroup(0) ", writer.Tiles(x, side));
        for (const LocalTile& operand : operands) writer.AddFill(operand, side, side, 1);
        writer.Add(y, "mapLocal(1) ", side, "/", kItemRows);
        writer.Add(x, "mapLocal(0) ", side);
        writer.Add(y, "mapUnroll ", kItemRows);
      });
    }
  }

  const GpuBand& whole_;
  const Band& band_;
  GpuRoom room_;
  std::vector<int> maps_;
  std::vector<int> folds_;
  std::vector<int> by_scatter_;   // the maps, the closest first
  std::optional<int> lane_fold_;  // the closest of those that may have partial results in lanes
  std::vector<GpuShape> shapes_;
};

}  // namespace

std::vector<GpuShape> GpuShapesOf(const GpuBand& band, GpuRoom room) {
  return ShapeFinder(band, room).Shapes();
}

Outline SharedByTeam(const GpuBand& band, Team team, Outline below) {
  const std::optional<int> shared = ShapeFinder(band, {}).TeamAxis();
  ShapeWriter writer(band);
  for (int axis = 0; axis < std::ssize(band.loops); ++axis) {
    axis == shared ? writer.AddTeam(axis, writer.Tiles(axis, team.items), team) : writer.Keep(axis);
  }
  return std::move(writer).Around(std::move(below));
}

}  // namespace sketchsat::autoloops
