#include "sketchsat/codegen/gpu/owners.h"

#include <algorithm>
#include <cstdlib>

namespace sketchsat::ir::gpu {
namespace {

// What an index holds beside `stride * step`: `fine`, which is to be less than the stride, and the
// sum of each period times its count.
struct Digits {
  Size fine;
  std::vector<Size> periods{};  // ascending
  std::vector<Size> counts{};
};

// By how much a term moves with its loop indices.
Monomial PeriodOf(Monomial term) {
  term.coefficient = std::abs(term.coefficient);
  std::erase_if(term.factors, [](const auto& factor) { return factor->last_index >= 0; });
  return term;
}

Digits SplitAt(const Size& rest, int64_t stride) {
  Digits digits{.fine = Mod(rest.constant_part(), stride)};
  std::vector<Monomial> terms(rest.monomials().begin(), rest.monomials().end());
  const int64_t offset = rest.constant_part() - digits.fine.constant_part();
  if (offset != 0) terms.push_back({offset, {}});
  std::ranges::stable_sort(terms, {}, [](const Monomial& term) {
    return std::pair(PeriodOf(term).factors.size(), std::abs(term.coefficient));
  });
  for (const Monomial& term : terms) {
    const Size period = PeriodOf(term).ToSize();
    if (term.coefficient > 0 && period.constant().value_or(stride) < stride) {
      digits.fine = digits.fine + term.ToSize();
      continue;
    }
    if (digits.periods.empty() || DivideMonomials(period, digits.periods.back()).remainder != 0) {
      digits.periods.push_back(period);
      digits.counts.emplace_back();
    }
    digits.counts.back() =
        digits.counts.back() + DivideMonomials(term.ToSize(), digits.periods.back()).quotient;
  }
  return digits;
}

// Whether no digit carries into the next, so that the step can be read off the index.
bool KeepApart(const Digits& digits, int64_t stride, VarId step, const Facts& facts) {
  if (!InRange(digits.fine, stride, facts)) return false;
  Size below = digits.fine + stride * Size::Index(step);
  for (size_t i = 0; i < digits.periods.size(); ++i) {
    if (!InRange(below, digits.periods[i], facts)) return false;
    below = below + digits.periods[i] * digits.counts[i];
  }
  return true;
}

}  // namespace

Size IndexInPart(const Owner& owner, const Size& index, VarId step) {
  const auto [fine, periods, counts] = SplitAt(index.Substitute(step, 0), owner.stride);
  Size result = fine;
  Size scale = owner.stride;
  for (size_t i = 0; i < periods.size(); ++i) {
    result = result + scale * counts[i];
    if (i + 1 < periods.size()) scale = scale * CeilDiv(periods[i + 1], periods[i]);
  }
  return result;
}

Size ExtentOfPart(const Owner& owner, const Size& extent) {
  const std::vector<Size>& periods = owner.periods;
  Size result = owner.stride;
  for (size_t i = 0; i < periods.size(); ++i) {
    result = result * CeilDiv(i + 1 < periods.size() ? periods[i + 1] : extent, periods[i]);
  }
  return result;
}

void Position::Inside(const Stmt& stmt, absl::FunctionRef<void()> visit) {
  const Facts::Scope scope(facts_);
  if (stmt.binds_index()) Enter(facts_, stmt.loop);
  if (stmt.is(Stmt::Kind::kIf)) Assume(facts_, stmt.value);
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
    Digits digits = SplitAt(linear->rest, stride);
    if (KeepApart(digits, stride, loop.var, facts_)) {
      return {Owner::Kind::kByIndex, dimension, stride, std::move(digits.periods)};
    }
  }
  return {loop.trips.constant() == 1 ? Owner::Kind::kFirst : Owner::Kind::kUnknown};
}

}  // namespace sketchsat::ir::gpu
