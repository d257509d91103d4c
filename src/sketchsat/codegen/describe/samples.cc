#include "sketchsat/codegen/describe/samples.h"

#include <algorithm>
#include <numeric>

#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// Far beyond any size that can be run, and safe to multiply by a few more.
constexpr int64_t kHugeSize = int64_t{1} << 40;

bool TestsIndices(const ExprNode& test) {
  const auto is_index = [](const Expr& x) {
    return x->type == Scalar::kI64 && (x->op == Op::kSize || x->op == Op::kLiteral);
  };
  if (IsComparison(test.op)) return std::ranges::all_of(test.args, is_index);
  return IsLogical(test.op) &&
         std::ranges::all_of(test.args, [](const Expr& x) { return TestsIndices(*x); });
}

}  // namespace

int64_t StepSamples::At(const Size& size, size_t sample) const {
  const auto leaf = [&](const Atom& atom) -> std::optional<int64_t> {
    if (atom.kind != Atom::Kind::kIndex) {
      const auto value = sizes_->find(atom.name);
      return value == sizes_->end() ? 1 : value->second;
    }
    const auto index = std::ranges::find(indices_, atom.id, [](auto& x) { return x.first; });
    return index == indices_.end() ? 0 : index->second[sample];
  };
  return std::clamp(size.Evaluate(leaf).value_or(kHugeSize), -kHugeSize, kHugeSize);
}

size_t StepSamples::Typical() const {
  for (size_t i = 0; i < kCount; ++i) {
    if (weights_[(kCount / 2 + i) % kCount] > 0) return (kCount / 2 + i) % kCount;
  }
  return 0;
}

double StepSamples::Enter(const Loop& loop) {
  // Each loop goes through its range in an order of its own, so that no two indices rise together.
  constexpr size_t kStrides[] = {1, 7, 17, 5, 13, 19, 11};
  const size_t stride = kStrides[indices_.size() % std::size(kStrides)];
  const bool is_fixed = loop.begin.last_index() < 0 && loop.end.last_index() < 0;
  const double before = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  Each<int64_t> index{};
  int64_t begin = 0;
  int64_t trips = 0;
  for (size_t i = 0; i < kCount; ++i) {
    if (i == 0 || !is_fixed) {
      begin = At(loop.begin, i);
      trips = std::max<int64_t>(At(loop.end, i) - begin, 0);
    }
    const auto turn = static_cast<int64_t>((i * stride + indices_.size() * 5) % kCount);
    index[i] = begin + trips * (2 * turn + 1) / static_cast<int64_t>(2 * kCount);
    weights_[i] *= static_cast<double>(trips);
  }
  indices_.emplace_back(loop.var, index);
  const double after = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  if (after == 0) return 0;
  for (double& weight : weights_) weight /= after;
  return after / before;
}

StepSamples StepSamples::InPick(const Loop& range) const {
  StepSamples inside = *this;
  Each<int64_t> index{};
  index.fill(IsEndless(range.end) ? UsualTrips(range.end).constant_part() : At(range.end, 0) / 2);
  inside.indices_.emplace_back(range.var, index);
  return inside;
}

bool StepSamples::Holds(const ExprNode& test, size_t sample) const {
  const auto operand = [&](const Expr& x) {
    if (IsLogical(test.op)) return Number{0, Holds(*x, sample) ? 1 : 0};
    return Number{0, x->op == Op::kSize ? At(x->indices[0], sample) : x->integer};
  };
  const Number a = operand(test.args[0]);
  if (test.op == Op::kNot) return a.integer == 0;
  return Compute(test.op, test.args[0]->type, a, operand(test.args[1])).integer != 0;
}

std::optional<double> StepSamples::Assume(const Expr& test, bool holds) {
  if (!TestsIndices(*test)) return std::nullopt;
  double all = 0;
  double kept = 0;
  for (size_t i = 0; i < kCount; ++i) {
    all += weights_[i];
    if (Holds(*test, i) != holds) weights_[i] = 0;
    kept += weights_[i];
  }
  return all == 0 ? 0 : kept / all;
}

}  // namespace sketchsat::ir
