#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::gpu {

// Which step of a loop an access to an element comes from. If two accesses have the same known
// owner along an axis, then wherever they meet, they come from the same work-item along it.
struct Owner {
  enum class Kind : uint8_t { kUnknown, kFirst, kByIndex };

  Kind kind = Kind::kUnknown;
  // For kByIndex the step follows from the element's index in this dimension: it is taken modulo
  // each of the periods, the last first, and divided by the stride.
  size_t dimension = 0;
  int64_t stride = 0;
  std::vector<Size> periods{};

  friend bool operator==(const Owner&, const Owner&) = default;
};

// An index of an access with this kByIndex owner, and an extent, counting only the elements that
// one step owns. `step` is the loop's index.
Size IndexInPart(const Owner& owner, const Size& index, VarId step);
Size ExtentOfPart(const Owner& owner, const Size& extent);

// A place in a function, as a pass walks it: what is known there, and the GPU loops around it.
class Position {
 public:
  explicit Position(Facts facts) : facts_(std::move(facts)) {}

  // Calls `visit` from within the statement's body.
  void Inside(const Stmt& stmt, absl::FunctionRef<void()> visit);
  // Calls `visit` from the place of each access in the block.
  void ForEachAccess(std::span<const Stmt> block, absl::FunctionRef<void(const Access&)> visit);

  const Facts& facts() const { return facts_; }
  // The loop of this axis around the place, or null; and the axes that have one.
  const Stmt* loop(int axis) const { return loops_[axis]; }
  Axes bound() const;
  bool InWorkGroup() const;
  Owner OwnerOf(std::span<const Size> indices, int axis) const;

 private:
  Facts facts_;
  std::array<const Stmt*, kAxes> loops_{};
};

}  // namespace sketchsat::ir::gpu
