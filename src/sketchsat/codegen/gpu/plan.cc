#include "sketchsat/codegen/gpu/plan.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir::gpu {
namespace {

// How deep the loops nest in a block.
int Depth(const Block& block) {
  int depth = 0;
  for (const Stmt& stmt : block) {
    const bool counts = stmt.is(Stmt::Kind::kLoop) && !stmt.loop.info.auxiliary;
    depth = std::max({depth, Depth(stmt.body) + (counts ? 1 : 0), Depth(stmt.otherwise)});
  }
  return depth;
}

}  // namespace

void Shrink(Sides& sides, int64_t most) {
  while (Volume(sides) > most) {
    int64_t& longest = *std::ranges::max_element(sides);
    longest = (longest + 1) / 2;
  }
}

int AxisOf(const Stmt& stmt) {
  const LoopInfo& info = stmt.loop.info;
  if (!stmt.is(Stmt::Kind::kLoop) || !SpreadsOverDevice(info.kind) || IsByWholeWarp(stmt))
    return -1;
  if (info.kind == LoopKind::kLane) return LaneAxis(info.dimension);
  if (info.kind == LoopKind::kWarp) return WarpAxis(info.dimension);
  return info.kind == LoopKind::kLocal ? LocalAxis(info.dimension) : info.dimension;
}

Axes AxesOf(std::span<const Stmt> block) {
  Axes axes;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (const int axis = AxisOf(stmt); axis >= 0) axes.set(axis);
    if (IsByWholeWarp(stmt)) axes |= kLaneAxes;
  });
  return axes;
}

const Stmt* MainLoop(const Block& body, int axis) {
  const auto rank = [](const Stmt& loop) {
    return std::pair(!loop.loop.info.auxiliary, Depth(loop.body));
  };
  const Stmt* main = nullptr;
  ForEachStmt(body, [&](const Stmt& stmt) {
    if (AxisOf(stmt) == axis && (main == nullptr || rank(stmt) >= rank(*main))) main = &stmt;
  });
  return main;
}

std::string LoopName(const LoopInfo& info) { return LoopKeyword(/*is_map=*/true, info); }

bool IsShuffle(const Stmt& stmt) {
  return stmt.is_loop(LoopKind::kLane) && stmt.loop.info.associative;
}

bool HasBarrier(std::span<const Stmt> block) {
  return AnyStmt(block, [](const Stmt& x) { return x.is(Stmt::Kind::kBarrier) && !x.in_warp; });
}

bool LanesMeet(std::span<const Stmt> block) {
  return AnyStmt(block,
                 [](const Stmt& x) { return x.is(Stmt::Kind::kBarrier) || IsByWholeWarp(x); });
}

bool StepsMeet(const Stmt& loop) {
  return loop.is_loop(LoopKind::kLane) ? LanesMeet(loop.body) : HasBarrier(loop.body);
}

bool ReadsData(const Expr& expr) {
  return AnyNode(expr, [](const ExprNode& node) { return node.buffer != nullptr; });
}

bool LooksUp(std::span<const Stmt> block, const BufferRef& array) {
  const auto looks_up = [&](const ExprNode& x) { return x.op == Op::kLookup && x.buffer == array; };
  return AnyStmt(block, [&](const Stmt& x) { return x.value && AnyNode(x.value, looks_up); });
}

absl::flat_hash_set<BufferRef> DeclaredIn(std::span<const Stmt> block) {
  absl::flat_hash_set<BufferRef> declared;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (stmt.is(Stmt::Kind::kDeclare)) declared.insert(stmt.buffer);
  });
  return declared;
}

absl::flat_hash_set<BufferRef> ChangedIn(std::span<const Stmt> block) {
  absl::flat_hash_set<BufferRef> changed;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (stmt.buffer) changed.insert(stmt.buffer);
  });
  return changed;
}

int64_t Kernel::ItemsAlong(int axis) const {
  return (kWarpAxes[axis] ? warps : kLaneAxes[axis] ? lanes : items)[axis % kDimensions];
}

int64_t Kernel::StrideAlong(int axis) const {
  int64_t stride = 1;
  for (int d = 0; d < DimensionOf(axis); ++d) stride *= items[d];
  if (axis < LaneAxis(0)) return stride;
  for (int inner = axis + 1; inner % kDimensions != 0; ++inner) stride *= ItemsAlong(inner);
  return stride;
}

const Storage* Kernel::StorageOf(const BufferRef& buffer) const {
  const auto found = std::ranges::find(arrays, buffer, &Storage::buffer);
  return found == arrays.end() ? nullptr : &*found;
}

Axes Kernel::SharedAxes(const BufferRef& buffer) const {
  if (buffer->read_only()) return {};
  if (const Storage* array = StorageOf(buffer)) return array->shared;
  return std::ranges::count(buffers, buffer) != 0 ? axes : Axes();
}

int64_t Kernel::CopiesInGroup(const Storage& array) const {
  const Axes copied = CopyAxes(array);
  int64_t count = 1;
  for (int axis = kDimensions; axis < kAxes; ++axis) count *= copied[axis] ? ItemsAlong(axis) : 1;
  return count;
}

bool Kernel::IsWorkspace(const Storage& array) const {
  if (array.space != Space::kLocal) return array.space == Space::kMemory;
  return !array.buffer->bytes() || CopyAxes(array).any();
}

int64_t LocalBytes(const Kernel& kernel) {
  constexpr int64_t kBeyondAnyDevice = int64_t{1} << 48;
  int64_t bytes = kernel.pool_bytes;
  for (const Storage& array : kernel.arrays) {
    if (array.space != Space::kLocal || kernel.IsWorkspace(array) || array.offset) continue;
    bytes += std::min(array.buffer->bytes().value_or(0), kBeyondAnyDevice);
  }
  return bytes;
}

}  // namespace sketchsat::ir::gpu
