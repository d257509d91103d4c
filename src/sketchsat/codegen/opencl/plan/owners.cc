#include "sketchsat/codegen/opencl/plan/owners.h"

#include <algorithm>
#include <numeric>

namespace sketchsat::ir::opencl {
namespace {

// What an index holds beside `stride * step`: the terms finer than the stride, and the others, all
// of which are multiples of `period`.
struct Digits {
  Size fine;
  Size coarse;
  int64_t period = 0;
};

Digits SplitAt(const Size& rest, int64_t stride) {
  Digits digits{.fine = Mod(rest.constant_part(), stride), .coarse = {}};
  for (const Monomial& term : rest.monomials()) {
    if (term.coefficient > 0 && term.coefficient < stride)
      digits.fine = digits.fine + term.ToSize();
  }
  digits.coarse = rest - digits.fine;
  digits.period = std::abs(digits.coarse.constant_part());
  for (const Monomial& term : digits.coarse.monomials()) {
    digits.period = std::gcd(digits.period, term.coefficient);
  }
  return digits;
}

}  // namespace

Size IndexInPart(const Owner& owner, const Size& index, VarId step) {
  const Digits digits = SplitAt(index.Substitute(step, 0), owner.stride);
  if (owner.period == 0) return digits.fine;
  return FloorDiv(digits.coarse, owner.period) * owner.stride + digits.fine;
}

Size ExtentOfPart(const Owner& owner, const Size& extent) {
  return owner.period == 0 ? owner.stride : CeilDiv(extent, owner.period) * owner.stride;
}

void Position::Inside(const Stmt& stmt, absl::FunctionRef<void()> visit) {
  const Facts::Scope scope(facts_);
  if (stmt.is(Stmt::Kind::kLoop)) Enter(facts_, stmt.loop);
  if (const auto sizes = stmt.is(Stmt::Kind::kIf) ? AsNonNegative(stmt.value) : std::nullopt) {
    for (const Size& size : *sizes) facts_.Assume(size);
  }
  const auto outer = loops_;
  if (const int axis = AxisOf(stmt); axis >= 0) loops_[axis] = &stmt;
  visit();
  loops_ = outer;
}

void Position::ForEachAccess(std::span<const Stmt> block,
                             absl::FunctionRef<void(const Access&)> visit) {
  for (const Stmt& stmt : block) {
    ForEachOwnAccess(stmt, visit);
    if (!stmt.body.empty()) Inside(stmt, [&] { ForEachAccess(stmt.body, visit); });
    ForEachAccess(stmt.otherwise, visit);
  }
}

Axes Position::bound() const {
  Axes axes;
  for (int axis = 0; axis < kAxes; ++axis) axes[axis] = loops_[axis] != nullptr;
  return axes;
}

bool Position::InWorkGroup() const {
  return std::ranges::any_of(loops_, [](const Stmt* loop) {
    return loop != nullptr && loop->is_loop(LoopKind::kWorkGroup);
  });
}

Owner Position::OwnerOf(std::span<const Size> indices, int axis) const {
  if (loops_[axis] == nullptr) return {};
  const Loop& loop = loops_[axis]->loop;
  for (size_t dimension = 0; dimension < indices.size(); ++dimension) {
    const std::optional<Size::Linear> linear = indices[dimension].LinearIn(loop.var);
    const int64_t stride = linear ? linear->coefficient.constant().value_or(0) : 0;
    if (!linear || stride <= 0) continue;
    const auto [fine, coarse, period] = SplitAt(linear->rest, stride);
    if (facts_.ProvesNonNegative(fine) && facts_.ProvesLess(fine, stride) &&
        (period == 0 || facts_.ProvesLess(indices[dimension] - coarse, period))) {
      return {Owner::Kind::kByIndex, dimension, stride, period};
    }
  }
  return {loop.trips.constant() == 1 ? Owner::Kind::kFirst : Owner::Kind::kUnknown};
}

void ForEachOwnAccess(const Stmt& stmt, absl::FunctionRef<void(const Access&)> visit) {
  if (stmt.value) {
    ForEachNode(stmt.value, [&](const ExprNode& node) {
      if (node.op == Op::kAt) visit({node.buffer, node.indices, false});
    });
  }
  if (stmt.is(Stmt::Kind::kStore)) visit({stmt.buffer, stmt.indices, true});
}

}  // namespace sketchsat::ir::opencl
