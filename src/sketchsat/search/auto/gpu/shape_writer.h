#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/search/auto/band_text.h"

namespace sketchsat::autoloops {

inline constexpr int64_t kLanesOfWarp = 32;

// A band, and what it takes to write it.
struct GpuBand {
  Band band;
  std::vector<const Outline*> loops;
  const LoopTable* table = nullptr;
  Gpu gpu = Gpu::kOpenCl;
};

// How many work-items go through the loops below a band together.
struct Team {
  int64_t items = 1;
  bool has_warps = false;  // if not, they are a mapLocal
};

// An array of which a group can keep a tile, along two of the band's axes.
struct LocalTile {
  std::string leaf;
  int first = 0;
  int second = 0;
  bool lies_along_first = false;
  int element_bytes = 0;
};

// Writes the loops of one shape, from the outermost on.
class ShapeWriter {
 public:
  explicit ShapeWriter(const GpuBand& band) : band_(band) {}

  // Trip counts: of the whole axis, of its tiles, and a new param for a piece of it.
  std::string Whole(int axis) const;
  std::string Tiles(int axis, const absl::AlphaNum& tile) const;
  std::string Param(ParamNames& params, int axis, const char* role, int64_t value) const;

  // A piece of the axis, with this text before its colon.
  template <typename... Parts>
  void Add(int axis, const Parts&... text) {
    AddLoop(axis, absl::StrCat(text...));
  }
  // The axis as it is.
  void Keep(int axis);
  // The maps that are not `others`: the longest over the free dimensions, and the rest as they are.
  void AddMaps(const char* keyword, const std::vector<int>& dimensions,
               const std::vector<int>& others);
  // The folds as they are.
  void AddFolds(int but = -1);
  // The team goes through a piece of the axis in so many turns.
  void AddTeam(int axis, const std::string& turns, Team team);
  // A `store local` of a tile with these sides. Dimension 0 runs along the array's rows, by vectors
  // if they have more than one lane.
  void AddFill(const LocalTile& tile, const std::string& first, const std::string& second,
               int64_t lanes);

  Outline Around(Outline body) &&;

 private:
  void AddLoop(int axis, std::string text);

  const GpuBand& band_;
  std::vector<Outline> heads_;
};

}  // namespace sketchsat::autoloops
