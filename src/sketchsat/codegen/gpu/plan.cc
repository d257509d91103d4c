#include "sketchsat/codegen/gpu/plan.h"

#include <algorithm>

#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir::gpu {

int AxisOf(const Stmt& stmt) {
  const LoopInfo& info = stmt.loop.info;
  if (!stmt.is(Stmt::Kind::kLoop) || !SpreadsOverDevice(info.kind)) return -1;
  return info.kind == LoopKind::kLocal ? LocalAxis(info.dimension) : info.dimension;
}

Axes AxesOf(std::span<const Stmt> block) {
  Axes axes;
  ForEachStmt(block, [&](const Stmt& stmt) {
    if (const int axis = AxisOf(stmt); axis >= 0) axes.set(axis);
  });
  return axes;
}

std::string LoopName(const LoopInfo& info) { return LoopKeyword(/*is_map=*/true, info); }

bool HasBarrier(std::span<const Stmt> block) {
  return AnyStmt(block, [](const Stmt& stmt) { return stmt.is(Stmt::Kind::kBarrier); });
}

bool ReadsData(const Expr& expr) {
  return AnyNode(expr, [](const ExprNode& node) { return node.buffer != nullptr; });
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
