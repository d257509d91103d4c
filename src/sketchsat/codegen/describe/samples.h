#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// A few steps of the loops around a statement, spread evenly over all of them. They tell how long
// a triangular loop runs on average, and how often a test on indices holds.
class StepSamples {
 public:
  explicit StepSamples(const SizeValues& sizes) : sizes_(&sizes) { weights_.fill(1); }

  // Goes inside the loop, and gives its mean trips.
  double Enter(const Loop& loop);
  // The same steps, inside a pick.
  StepSamples InPick(const Loop& range) const;
  // Keeps the steps in which a test on indices has this value, and gives their share. Nothing, and
  // no change, for a test on data.
  std::optional<double> Assume(const Expr& test, bool holds);

  // The value in a typical step.
  double Value(const Size& size) const { return static_cast<double>(At(size, Typical())); }

 private:
  static constexpr size_t kCount = 24;
  template <typename T>
  using Each = std::array<T, kCount>;

  int64_t At(const Size& size, size_t sample) const;
  bool Holds(const ExprNode& test, size_t sample) const;
  size_t Typical() const;

  const SizeValues* sizes_;
  std::vector<std::pair<VarId, Each<int64_t>>> indices_;
  Each<double> weights_{};  // how many steps each stands for
};

}  // namespace sketchsat::ir
