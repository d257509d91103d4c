#include "sketchsat/search/auto/gpu/shape_writer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "sketchsat/lang/size_ops.h"

namespace sketchsat::autoloops {

std::string ShapeWriter::Whole(int axis) const { return TripsText(*band_.loops[axis]->node); }

std::string ShapeWriter::Tiles(int axis, const absl::AlphaNum& tile) const {
  return absl::StrCat(OperandText(RoundedUp(band_.loops[axis]->node->trips())), "/", tile);
}

std::string ShapeWriter::Param(ParamNames& params, int axis, const char* role,
                               int64_t value) const {
  return params.Add(band_.table->SourceName(IdOf(*band_.loops[axis]->node)), role, value,
                    {std::max<int64_t>(value / 2, 1), value, 2 * value});
}

void ShapeWriter::AddLoop(int axis, std::string text) {
  heads_.push_back({Outline::Kind::kLoop, std::move(text), {}, band_.loops[axis]->node});
}

void ShapeWriter::Keep(int axis) { AddLoop(axis, band_.loops[axis]->text); }

void ShapeWriter::AddMaps(const char* keyword, const std::vector<int>& dimensions,
                          const std::vector<int>& others) {
  const std::vector<Band::Axis>& axes = band_.band.axes;
  std::vector<int> left;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (!axes[axis].is_fold && std::ranges::count(others, axis) == 0) left.push_back(axis);
  }
  std::vector<int> longest(left.rbegin(), left.rend());
  std::ranges::stable_sort(longest, std::greater(), [&](int axis) { return axes[axis].length; });
  for (const int axis : left) {
    const size_t rank = std::ranges::find(longest, axis) - longest.begin();
    if (rank >= dimensions.size()) {
      Keep(axis);
    } else {
      Add(axis, keyword, "(", dimensions[rank], ") ", Whole(axis));
    }
  }
}

void ShapeWriter::AddFolds(int but) {
  for (int axis = 0; axis < std::ssize(band_.band.axes); ++axis) {
    if (band_.band.axes[axis].is_fold && axis != but) Keep(axis);
  }
}

void ShapeWriter::AddTeam(int axis, const std::string& turns, Team team) {
  Add(axis, band_.band.axes[axis].is_fold ? "reduceSeq " : "map ", turns);
  if (!team.has_warps) return Add(axis, "mapLocal(0) ", team.items);
  if (team.items > kLanesOfWarp) Add(axis, "mapWarp ", team.items, "/", kLanesOfWarp);
  Add(axis, "mapLane ", kLanesOfWarp);
}

void ShapeWriter::AddFill(const LocalTile& tile, const std::string& first,
                          const std::string& second, int64_t lanes) {
  ShapeWriter fill(band_);
  for (const int axis : {tile.first, tile.second}) {
    const std::string& side = axis == tile.first ? first : second;
    if ((axis == tile.first) != tile.lies_along_first) {
      fill.Add(axis, "mapLocal(1) ", side);
    } else if (lanes == 1) {
      fill.Add(axis, "mapLocal(0) ", side);
    } else {
      fill.Add(axis, "mapLocal(0) ", side, "/", lanes);
      fill.Add(axis, "mapVec ", lanes);
    }
  }
  Outline producer = std::move(fill).Around({.text = tile.leaf});
  heads_.push_back({Outline::Kind::kStore, "store local", {std::move(producer)}});
}

Outline ShapeWriter::Around(Outline body) && {
  for (size_t i = heads_.size(); i-- > 0;) {
    heads_[i].parts.push_back(std::move(body));
    body = std::move(heads_[i]);
  }
  return body;
}

}  // namespace sketchsat::autoloops
