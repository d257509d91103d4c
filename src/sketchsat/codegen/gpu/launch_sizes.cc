#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/passes.h"

namespace sketchsat::ir::gpu {
namespace {

constexpr int64_t kMostItems = 1024;
// The size of a group that no loop decides; and the length of its rows, a whole number of warps or
// wavefronts.
constexpr int64_t kUsualItems = 256;
constexpr int64_t kRowItems = 64;

// Doubles the items, each up to its bound, until the group has `wanted`. Dimension 0 comes first,
// since the work-items of a warp lie along it.
void Grow(Sides& items, const Sides& bounds, int64_t wanted) {
  const auto grow = [&](int d, int64_t bound) {
    while (items[d] < bound && 2 * Volume(items) <= wanted) items[d] *= 2;
  };
  grow(0, std::min(bounds[0], kRowItems));
  for (const int d : {1, 2, 0}) grow(d, bounds[d]);
}

// A smaller group leaves each of its work-items more private memory.
bool AsksForPrivateMemory(const Block& body) {
  return AnyStmt(body, [](const Stmt& x) {
    return x.is(Stmt::Kind::kDeclare) && x.buffer->space == Space::kPrivate;
  });
}

}  // namespace

absl::Status ChooseGroup(Kernel& kernel) {
  kernel.axes = (kernel.axes & kLaneAxes) | (AxesOf(kernel.body) & ~kLaneAxes);
  absl::Status status;
  ForEachStmt(kernel.body, [&](const Stmt& stmt) {
    kernel.has_vectors |= stmt.is_loop(LoopKind::kVec);
    kernel.has_groups |= stmt.is_loop(LoopKind::kWorkGroup);
    if (!stmt.is_loop(LoopKind::kGlobal) || !kernel.axes[LocalAxis(AxisOf(stmt))]) return;
    status.Update(
        ErrorAt(stmt.place,
                absl::StrCat(LoopName(stmt.loop.info), " and a mapLocal both use dimension ",
                             AxisOf(stmt), " of one kernel"),
                "use mapWorkGroup here, or give the mapLocal another dimension"));
  });

  Sides& items = kernel.items;
  if (kernel.has_warps) {
    items = {kWarpLanes, Volume(kernel.warps), 1};
    return status;
  }
  Sides bounds{};
  for (int d = 0; d < kDimensions; ++d) {
    const Stmt* loop = MainLoop(kernel.body, kernel.has_groups ? LocalAxis(d) : d);
    if (loop == nullptr) continue;
    const std::optional<int64_t> trips = loop->loop.trips.constant();
    if (trips && kernel.has_groups) {
      items[d] = std::clamp<int64_t>(*trips, 1, kMostItems);
    } else {
      bounds[d] = trips.value_or(kUsualItems);
    }
  }
  Grow(items, bounds, AsksForPrivateMemory(kernel.body) ? kRowItems : kUsualItems);
  Shrink(items, kMostItems);
  return status;
}

void DeriveRange(Kernel& kernel) {
  Axes met;
  ForEachStmt(kernel.body, [&](const Stmt& stmt) {
    const int axis = AxisOf(stmt);
    if (axis < 0 || !kGroupAxes[axis]) return;
    const Size& reach = stmt.loop.end.last_index() < 0 ? stmt.loop.end : stmt.loop.trips;
    kernel.range[axis] = met[axis] ? Max(kernel.range[axis], reach) : reach;
    met.set(axis);
  });
}

}  // namespace sketchsat::ir::gpu
