#pragma once

#include <vector>

#include "sketchsat/codegen/ir/lanes.h"

// Accesses of a kVec loop that are not contiguous, but are made of whole vectors and shuffles:
//
//   vec j < 8: ... xs[j][0] ... xs[j][1] ... xs[j][2]       interleaved, as the stride is short
//   vec j < 4: ... a[j][0] ... a[j][1] ... a[j][2] ... a[j][3]            a square, to transpose
namespace sketchsat::ir {

// Loads, or stores, that in each lane go to elements next to each other.
struct AccessGroup {
  BufferRef buffer;
  std::vector<Size> indices;  // of the lowest
  int64_t width = 1;          // from the lowest to the highest
  Size stride;                // between lanes
  bool is_square = false;
  std::vector<const Stmt*> stores{};  // lowest first, which is also their order

  // How far an access lies past the lowest, if it is within the group.
  std::optional<int64_t> PositionOf(const ExprNode& load) const;
};

// The groups of the loads that each step makes for sure. A square has `side` of them; there are
// none if that is 0. Nothing in the loop writes what a square holds.
std::vector<AccessGroup> FindLoadGroups(const Stmt& loop, const Lanes& lanes, int64_t side);
// The groups of stores that leave no gaps, and that may all be made in the place of the last.
std::vector<AccessGroup> FindStoreGroups(const Stmt& loop, const Lanes& lanes, int64_t side);

}  // namespace sketchsat::ir
