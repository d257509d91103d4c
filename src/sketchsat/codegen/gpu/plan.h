#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"

// A function as a device runs it: kernels, and the steps by which the host launches them.
namespace sketchsat::ir::gpu {

// Work-items differ along six axes. The first three count work-groups in each dimension, or
// work-items in a kernel without work-group loops: nothing can synchronise along these. The last
// three count the work-items of a group.
constexpr int kDimensions = 3;
constexpr int kAxes = 2 * kDimensions;
using Axes = std::bitset<kAxes>;
constexpr Axes kGroupAxes{0b000111};
constexpr Axes kLocalAxes{0b111000};
constexpr int LocalAxis(int dimension) { return kDimensions + dimension; }

// Whether it is a mapGlobal, mapWorkGroup or mapLocal.
constexpr bool SpreadsOverDevice(LoopKind kind) {
  return kind == LoopKind::kGlobal || kind == LoopKind::kWorkGroup || kind == LoopKind::kLocal;
}

// The axis over which a loop spreads its steps; -1 for any other statement.
int AxisOf(const Stmt& stmt);
// The axes of all the loops in a block.
Axes AxesOf(std::span<const Stmt> block);
// `mapLocal(0)`.
std::string LoopName(const LoopInfo& info);

bool HasBarrier(std::span<const Stmt> block);
bool ReadsData(const Expr& expr);

// Where an array that a kernel declares lives.
struct Storage {
  BufferRef buffer;
  Space space = Space::kPrivate;
  // The work-items along these axes use one copy. Any others have one each.
  Axes shared{};
  // If a private buffer is a work-item's part of an array, the trips of the mapLocal loops that
  // deal the parts out, in each dimension; else 0. A work-item keeps a part for each of its turns.
  std::array<int64_t, kDimensions> parts{};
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
  std::array<int64_t, kDimensions> items{1, 1, 1};
  // How far the loops of each group axis reach.
  std::array<Size, kDimensions> range{1, 1, 1};

  const Storage* StorageOf(const BufferRef& buffer) const;
  // The axes along which work-items see each other's writes to the buffer.
  Axes SharedAxes(const BufferRef& buffer) const;
  // The local axes along which an array has a copy for each work-item.
  Axes CopyAxes(const Storage& array) const { return axes & kLocalAxes & ~array.shared; }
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
