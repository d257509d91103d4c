#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The signed integer type of this many bytes: what a comparison of vectors gives.
constexpr Scalar SignedOfSize(int bytes) {
  if (bytes <= 2) return bytes == 1 ? Scalar::kI8 : Scalar::kI16;
  return bytes == 4 ? Scalar::kI32 : Scalar::kI64;
}

// Whether lanes so far apart are better moved by whole vectors and shuffles than one by one.
inline bool IsShortStride(const Size& stride) {
  const int64_t step = stride.constant().value_or(0);
  return step != 0 && step >= -4 && step <= 4;
}
// The longest side of a square that is transposed in registers.
inline constexpr int kLargestSquare = 32;

// The parts as one value, with the upper half combined into the lower again and again.
Expr CombinedByHalves(Op op, std::vector<Expr> parts);

// Whether it reads from an array.
bool LoadsElement(const Expr& expr);

// How the expressions of a kVec loop of simple statements differ between its lanes.
class Lanes {
 public:
  explicit Lanes(const Stmt& loop);

  // Whether the value may differ between lanes.
  bool Varies(const Expr& expr) const;
  // Whether a buffer that the loop declares does.
  bool Varies(const BufferRef& value) const { return varying_.contains(value.get()); }
  // Whether lanes next to each other access elements next to each other.
  bool IsContiguous(const Buffer& buffer, std::span<const Size> indices) const;
  // How many elements lie from one lane's to the next one's, if that is the same for all lanes.
  std::optional<Size> Stride(const Buffer& buffer, std::span<const Size> indices) const;
  // If the indices would be contiguous but for minima and maxima in the last, that one without
  // them.
  std::optional<Size> Unclamped(std::span<const Size> indices) const;
  // Whether a varying expression has to be computed one lane at a time: a gather, a loop index as a
  // value, an integer division by a variable, or a load that only some lanes may make.
  bool IsByLane(const Expr& expr) const;

  // What the lanes of a kLookup take.
  enum class Looked : uint8_t {
    kAlike,     // the same positions, so that it is as any load
    kRun,       // neighbours in one row, unless those are clamped
    kGathered,  // words from anywhere in one row, at positions that fit an i32
    kOtherwise,
  };
  Looked HowLooked(const ExprNode& lookup) const;

 private:
  VarId var_;
  absl::flat_hash_set<const Buffer*> varying_;
};

// If the loop ends a piece of a scan, and vectors can do that, its step: a primitive of what has
// come before and of the next operand. Else null.
Expr StepOfLaneScan(const Stmt& loop);

// Whether the C for a partial kVec loop computes no value lane by lane.
bool KeepsToVectors(const Stmt& loop);

}  // namespace sketchsat::ir
