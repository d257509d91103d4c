#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/lang/primitives.h"

// A function as a device runs it: kernels, and the steps by which the host launches them.
namespace sketchsat::ir::gpu {

// Work-items differ along twelve axes. The first three count work-groups in each dimension, or
// work-items in a kernel without work-group loops: nothing can synchronise along these. The rest
// are local: they count the work-items of a group. A kernel does that either by three dimensions,
// or by lanes and warps, each with up to three levels for loops within each other, outermost first.
constexpr int kDimensions = 3;
constexpr int kAxes = 4 * kDimensions;
using Axes = std::bitset<kAxes>;
constexpr Axes kGroupAxes{0b000'000'000'111};
constexpr Axes kLocalAxes{0b111'111'111'000};
constexpr Axes kLaneAxes{0b000'111'000'000};
constexpr Axes kWarpAxes{0b111'000'000'000};
constexpr int LocalAxis(int dimension) { return kDimensions + dimension; }
constexpr int LaneAxis(int level) { return 2 * kDimensions + level; }
constexpr int WarpAxis(int level) { return 3 * kDimensions + level; }
// The dimension of a group in which a local axis lies. Lanes lie in 0 and warps in 1.
constexpr int DimensionOf(int axis) {
  return axis >= WarpAxis(0) ? 1 : axis >= LaneAxis(0) ? 0 : axis % kDimensions;
}

// How many work-items there are in each dimension, or how many lanes or warps at each level.
using Sides = std::array<int64_t, kDimensions>;
constexpr int64_t Volume(const Sides& sides) { return sides[0] * sides[1] * sides[2]; }
// Halves the longest side until the volume is at most `most`.
void Shrink(Sides& sides, int64_t most);

constexpr int64_t kWarpLanes = 32;
constexpr int64_t kTileSide = 16;  // for tensor cores

// The axis over which a loop spreads its steps; -1 for any other statement.
int AxisOf(const Stmt& stmt);
// The axes of all the loops in a block. What a warp does together takes all those of its lanes.
Axes AxesOf(std::span<const Stmt> block);
// The loop of an axis that does the most work: the last of those with the deepest nest. Loops that
// only fill a tile adapt to it.
const Stmt* MainLoop(const Block& body, int axis);
// `mapLocal(0)`.
std::string LoopName(const LoopInfo& info);

// Two kinds of loop stand for what the lanes of a warp do together. Only CUDA's plans keep them.
//
// A shuffle works on scalars, within each run of `trips` lanes:
//   lanes begin <= l < end: { other = x; x = x + other }   all get the sum of those lanes' x
//   lanes l = begin: x = y                                 all get that lane's y
bool IsShuffle(const Stmt& stmt);
// Two kFragment loops around a store load, fill, copy, multiply or store a tile (see Buffer::Tile).
inline bool IsByWholeWarp(const Stmt& stmt) {
  return IsShuffle(stmt) || stmt.is_loop(LoopKind::kFragment);
}

// That store. Values that it names may stand before it.
inline const Stmt& StoreOfTile(const Stmt& nest) { return nest.body[0].body.back(); }
// Whether it has a barrier of the whole group.
bool HasBarrier(std::span<const Stmt> block);
// Whether it has that, or anything else that all the lanes of a warp must reach.
bool LanesMeet(std::span<const Stmt> block);
// Whether the work-items along a loop's axis meet in it, so that all must go through all its turns.
bool StepsMeet(const Stmt& loop);
bool ReadsData(const Expr& expr);
// Whether the block reads the array at indices that are data.
bool LooksUp(std::span<const Stmt> block, const BufferRef& array);
absl::flat_hash_set<BufferRef> DeclaredIn(std::span<const Stmt> block);
// The buffers that a block declares or writes.
absl::flat_hash_set<BufferRef> ChangedIn(std::span<const Stmt> block);

// Where an array that a kernel declares lives.
struct Storage {
  BufferRef buffer;
  Space space = Space::kPrivate;
  // The work-items along these axes use one copy. Any others have one each.
  Axes shared{};
  // If a private buffer is a work-item's part of an array, the trips of the loops that deal the
  // parts out, along each axis; else 0. A work-item keeps a part for each of its turns.
  std::array<int64_t, kAxes> parts{};
  // If it is in local memory that other arrays use at other times, its first byte in the pool.
  std::optional<int64_t> offset{};
};

struct Kernel {
  std::string name;
  Block body;
  Facts facts{};
  std::vector<Loop> host_loops{};  // those around its launch
  // The arguments of the function and the buffers of the plan that it accesses.
  std::vector<BufferRef> buffers{};
  std::vector<Storage> arrays{};

  int64_t pool_bytes = 0;

  Axes axes{};
  bool has_groups = false;
  bool has_vectors = false;
  bool fences_global = false;  // whether its barriers order global memory as well as local
  // The work-items that a group should have. A device that allows fewer gives each more turns.
  Sides items{1, 1, 1};
  // If it has mapWarp or mapLane loops, how items[0] and items[1] are shared among their levels.
  bool has_warps = false;
  Sides lanes{1, 1, 1};
  Sides warps{1, 1, 1};
  // How far the loops of each group axis reach.
  std::array<Size, kDimensions> range{1, 1, 1};

  // How many work-items a group has along a local axis.
  int64_t ItemsAlong(int axis) const;
  // How far apart neighbours along a local axis are, when a group's work-items are counted through.
  int64_t StrideAlong(int axis) const;

  const Storage* StorageOf(const BufferRef& buffer) const;
  // The axes along which work-items see each other's writes to the buffer.
  Axes SharedAxes(const BufferRef& buffer) const;
  // The local axes along which an array has a copy for each work-item.
  Axes CopyAxes(const Storage& array) const { return axes & kLocalAxes & ~array.shared; }
  int64_t CopiesInGroup(const Storage& array) const;
  // Whether the host has to provide the array, since the kernel's text cannot say how large it is.
  bool IsWorkspace(const Storage& array) const;
};

// The local memory that a kernel declares, which leaves out its workspaces.
int64_t LocalBytes(const Kernel& kernel);

// A launch, or else a loop or an `if` on sizes around further steps.
struct Step {
  std::optional<size_t> kernel{};
  Stmt head{};  // without its blocks
  std::vector<Step> body{};
  std::vector<Step> otherwise{};
};

struct Plan {
  Function function;
  std::vector<BufferRef> buffers{};  // in global memory, to carry values between kernels
  std::vector<Kernel> kernels{};     // at least one
  std::vector<Step> steps{};
};

}  // namespace sketchsat::ir::gpu
