#include "sketchsat/lang/facts.h"

#include <algorithm>
#include <tuple>

#include "sketchsat/lang/size_builder.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {
namespace {

using Kind = Atom::Kind;

// A proof that takes more steps than this is given up.
constexpr int kProofSteps = 300;
constexpr size_t kMaxBounds = 12;

bool PlainlyNonNegative(const Size& size);

bool PlainlyNonNegative(const Atom& atom) {
  const auto plain = [](const Size& size) { return PlainlyNonNegative(size); };
  if (atom.is_leaf() || atom.kind == Kind::kMod) return true;
  if (atom.kind == Kind::kMax) return std::ranges::any_of(atom.operands, plain);
  if (atom.kind == Kind::kMin) return std::ranges::all_of(atom.operands, plain);
  return plain(atom.operands[0]);
}

bool PlainlyNonNegative(const Size& size) {
  return !size.overflowed() && size.constant_part() >= 0 &&
         std::ranges::all_of(size.monomials(), [](const Monomial& monomial) {
           return monomial.coefficient > 0 &&
                  std::ranges::all_of(monomial.factors,
                                      [](const auto& x) { return PlainlyNonNegative(*x); });
         });
}

void AddOnce(std::vector<Size>& sizes, const Size& size) {
  if (std::ranges::find(sizes, size) == sizes.end()) sizes.push_back(size);
}

// `scale * atom` is at most, or at least, `value`. The scale is positive.
struct Bound {
  Size scale;
  Size value;
};

}  // namespace

// Eliminates atoms one at a time, innermost loop first, by putting their bounds in their place.
class Prover {
 public:
  explicit Prover(const Facts& facts) : facts_(facts) {}

  // The factor of `size` to eliminate first. Its bounds mention only atoms that come later.
  const Atom* First(const Size& size, std::span<const VarId> mentioning = {}) const {
    const Atom* first = nullptr;
    std::pair<int, int> first_rank;
    for (const Monomial& monomial : size.monomials()) {
      for (const auto& factor : monomial.factors) {
        if (!mentioning.empty() && !MentionsAny(*factor, mentioning)) continue;
        const std::pair<int, int> rank = Rank(*factor);
        if (first == nullptr || rank > first_rank ||
            (rank == first_rank && std::is_lt(Order(*factor, *first)))) {
          first = factor.get();
          first_rank = rank;
        }
      }
    }
    return first;
  }

  bool NonNegative(const Size& size) {
    if (size.constant()) return size.constant_part() >= 0;
    if (PlainlyNonNegative(size)) return true;
    if (size.overflowed() || steps_ <= 0) return false;
    if ((SamplesOf(size, facts_.loops_).Negative() & facts_.points()) != 0) return false;
    --steps_;
    const Atom& atom = *First(size);
    if (HoldsWithout(atom, size)) return true;
    // Each side of a clamp may need another bound of the index, as in j + max(0, i - 2).
    const std::vector<Size> parts =
        atom.kind == Kind::kIndex ? Conjuncts(size) : std::vector<Size>();
    return !parts.empty() &&
           std::ranges::all_of(parts, [&](const Size& part) { return NonNegative(part); });
  }

  std::vector<Size> UpperBounds(const Size& size, std::span<const VarId> vars) {
    const Atom* atom = vars.empty() ? nullptr : First(size, vars);
    if (atom == nullptr) return {size};
    const std::optional<Size::Linear> linear = size.LinearIn(*atom);
    if (!linear || --steps_ < 0) return {};
    const bool rising = facts_.ProvesNonNegative(linear->coefficient);
    if (!rising && !facts_.ProvesNonNegative(-linear->coefficient)) return {};
    std::vector<Size> bounds;
    for (const Size& value : Extremes(*atom, *linear, rising, vars)) {
      for (const Size& bound : UpperBounds(value, vars)) {
        if (bounds.size() < kMaxBounds) AddOnce(bounds, bound);
      }
    }
    return bounds;
  }

 private:
  static bool MentionsAny(const Atom& atom, std::span<const VarId> vars) {
    return std::ranges::any_of(vars, [&](VarId var) {
      return atom.last_index == var ||
             std::ranges::any_of(atom.operands, [&](const Size& x) { return x.Mentions(var); });
    });
  }

  // Whether `size` is at least 0 with the worst bound of the atom in its place.
  bool HoldsWithout(const Atom& atom, const Size& size) {
    const std::optional<Size::Linear> linear = size.LinearIn(atom);
    if (!linear) return false;
    if (NonNegative(linear->coefficient)) return HoldsAtEnd(atom, *linear, false);
    if (NonNegative(-linear->coefficient)) return HoldsAtEnd(atom, *linear, true);
    return atom.kind == Kind::kIndex && NonNegative(linear->rest) &&
           HoldsAtEnd(atom, *linear, true);
  }

  // The depth of its innermost loop, then its height as a tree.
  std::pair<int, int> Rank(const Atom& atom) const {
    std::pair<int, int> rank = {0, 0};
    if (atom.kind == Kind::kIndex) {
      const auto loop = std::ranges::find(facts_.loops_, atom.id, &SampledIndex::var);
      rank.first =
          loop == facts_.loops_.end() ? 1 : 2 + static_cast<int>(loop - facts_.loops_.begin());
    }
    for (const Size& operand : atom.operands) {
      for (const Monomial& monomial : operand.monomials()) {
        for (const auto& factor : monomial.factors) {
          const auto [depth, height] = Rank(*factor);
          rank = {std::max(rank.first, depth), std::max(rank.second, height + 1)};
        }
      }
    }
    return rank;
  }

  // The upper or the lower bounds of an atom. Each holds without the others.
  std::vector<Bound> BoundsOf(const Atom& atom, bool upper) {
    std::vector<Bound> bounds;
    const std::span<const Facts::Constraint> constraints = facts_.Constraints();
    for (size_t i = constraints.size(); i-- > 0;) {
      if (!(*constraints[i].atom == atom)) continue;
      const auto& [coefficient, rest] = constraints[i].linear;
      Size scale = upper ? -coefficient : coefficient;
      if (scale.monomials().size() > 1 || !PlainlyNonNegative(scale)) continue;
      if (scale.constant() || NonNegative(scale - 1)) {
        bounds.push_back({std::move(scale), upper ? rest : -rest});
      }
    }
    if (atom.is_leaf()) {
      if (!upper) bounds.push_back({1, atom.kind == Kind::kParam ? 1 : 0});
      return bounds;
    }
    const Size& a = atom.operands[0];
    const Size& b = atom.operands[1];
    if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
      if (upper == (atom.kind == Kind::kMin)) {
        for (const Size& operand : atom.operands) bounds.push_back({1, operand});
      }
    } else if (atom.kind == Kind::kMod) {
      bounds.push_back({1, upper ? b - 1 : 0});
      if (upper && PlainlyNonNegative(a)) bounds.push_back({1, a});
    } else {
      const bool rounds = atom.kind == (upper ? Kind::kCeil : Kind::kFloor);
      const Size slack = rounds ? b - 1 : 0;
      bounds.push_back({b, upper ? a + slack : a - slack});
      if (!upper && PlainlyNonNegative(a)) bounds.push_back({1, 0});
    }
    return bounds;
  }

  // Whether the atom is at this end just when one of its operands is, so that each must be tried.
  static bool NeedsEveryOperand(const Atom& atom, bool upper) {
    return atom.kind == (upper ? Kind::kMax : Kind::kMin);
  }

  // The upper bound of a quotient of one index in a short loop. Unlike a fraction, it is tight in a
  // sum of such quotients: i/3 + j/3 is at most 4 if both are below 9.
  std::optional<Size> RoundedBound(const Atom& atom, bool upper) {
    const Atom* index = atom.kind == Kind::kFloor ? atom.operands[0].atom() : nullptr;
    if (!upper || index == nullptr || index->kind != Kind::kIndex) return std::nullopt;
    for (const auto& [scale, value] : BoundsOf(*index, true)) {
      if (scale == 1 && value.constant() && atom.operands[1].constant())
        return FloorDiv(value, atom.operands[1]);
    }
    return std::nullopt;
  }

  // Whether `linear` is at least 0 with the atom at its upper or lower end.
  bool HoldsAtEnd(const Atom& atom, const Size::Linear& linear, bool upper) {
    if (const std::optional<Size> end = RoundedBound(atom, upper)) {
      if (NonNegative(linear.rest + linear.coefficient * *end)) return true;
    }
    for (const auto& [scale, value] : BoundsOf(atom, upper)) {
      const auto [times, left] = DivideMonomials(linear.coefficient, scale);
      // An integer is at least 0 once it is above -1.
      const Size worst = left.constant() == 0
                             ? linear.rest + times * value
                             : scale * (linear.rest + 1) + linear.coefficient * value - 1;
      if (NonNegative(worst)) return true;
    }
    return NeedsEveryOperand(atom, upper) &&
           std::ranges::all_of(atom.operands, [&](const Size& operand) {
             return NonNegative(linear.rest + linear.coefficient * operand);
           });
  }

  // Sizes that are each at least `linear`, with the atom taken to its upper or lower end.
  std::vector<Size> Extremes(const Atom& atom, const Size::Linear& linear, bool upper,
                             std::span<const VarId> vars) {
    std::vector<Size> extremes;
    const auto add = [&](const Size& end) {
      extremes.push_back(linear.rest + linear.coefficient * end);
    };
    for (const auto& [scale, value] : BoundsOf(atom, upper)) {
      const auto [times, left] = DivideMonomials(linear.coefficient, scale);
      if (left.constant() == 0) {
        extremes.push_back(linear.rest + times * value);
      } else if (atom.is_leaf()) {
        add(upper ? FloorDiv(value, scale) : CeilDiv(value, scale));
      }
    }
    if (atom.is_leaf() || atom.kind == Kind::kMod) return extremes;
    // The other atoms rise with their operands, a divisor apart.
    const bool quotient = atom.kind != Kind::kMin && atom.kind != Kind::kMax;
    std::vector<Size> operands = atom.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::vector<Size> ends = UpperBounds(upper ? operands[i] : -operands[i], vars);
      if (ends.empty()) return extremes;
      // A clamp is only as tight as the best bound of each of its operands.
      const Size best = quotient ? ends.back() : facts_.Simplify(Combine(Kind::kMin, ends));
      const Size end = upper ? best : -best;
      if (quotient && i == 1 && end != operands[i]) return extremes;
      operands[i] = end;
    }
    add(Combine(atom.kind == Kind::kExact ? Kind::kFloor : atom.kind, operands));
    return extremes;
  }

  const Facts& facts_;
  int steps_ = kProofSteps;
};

void Facts::EnterLoop(VarId var, const Size& count) {
  Assume(count - 1);
  loops_.push_back({var, IndexSamples(SamplesOf(count, loops_))});
  Assume(count - 1 - Size::Index(var));
}

void Facts::Assume(const Size& size) {
  if (size.constant() || size.overflowed() || PlainlyNonNegative(size)) return;
  simplified_.clear();
  const Samples samples = SamplesOf(size, loops_);
  assumed_.push_back({size, points() & samples.valid & ~samples.Negative()});
}

void Facts::Forget(size_t loops, size_t assumed) {
  if (assumed < assumed_.size()) simplified_.clear();
  loops_.resize(loops);
  assumed_.resize(assumed);
  constrained_ = std::min(constrained_, assumed);
  while (!constraints_.empty() && constraints_.back().assumption >= assumed) {
    constraints_.pop_back();
  }
}

std::span<const Facts::Constraint> Facts::Constraints() const {
  for (; constrained_ < assumed_.size(); ++constrained_)
    AddConstraints(assumed_[constrained_].size);
  return constraints_;
}

void Facts::AddConstraints(const Size& size) const {
  if (size.constant() || size.overflowed() || PlainlyNonNegative(size)) return;
  if (const std::vector<Size> parts = Conjuncts(size); !parts.empty()) {
    for (const Size& part : parts) AddConstraints(part);
    return;
  }
  if (std::ranges::find(constraints_, size, &Constraint::fact) != constraints_.end()) return;
  const Atom* first = Prover(*this).First(size);
  if (std::optional<Size::Linear> linear = size.LinearIn(*first)) {
    constraints_.push_back({size, first, *std::move(linear), constrained_});
  }
  // The same without the quotient: i < ceil(n/s) is s*i < n.
  for (const Monomial& monomial : size.monomials()) {
    const Atom& atom = *monomial.factors[0];
    const int64_t sign = monomial.coefficient;
    if ((sign != 1 && sign != -1) || monomial.factors.size() != 1) continue;
    if (atom.kind != Kind::kCeil && atom.kind != Kind::kFloor && atom.kind != Kind::kExact)
      continue;
    const Size& divisor = atom.operands[1];
    if (sign < 0 && atom.last_index < size.last_index()) continue;
    const Size slack = atom.kind == (sign > 0 ? Kind::kCeil : Kind::kFloor) ? divisor - 1 : 0;
    AddConstraints((size - monomial.ToSize()) * divisor + sign * atom.operands[0] + slack);
    return;
  }
}

bool Facts::ProvesNonNegative(const Size& size) const { return Prover(*this).NonNegative(size); }

bool Facts::ProvesDefined(const Size& size) const {
  // Neither factor of h*w is 0, if the product is not.
  const auto is_in_positive_product = [&](const Size& divisor) {
    const auto shows_it = [&](const Size& fact) {
      return fact.constant_part() < 0 &&
             DivideMonomials(fact - fact.constant_part(), divisor).remainder == 0;
    };
    return PlainlyNonNegative(divisor) &&
           (std::ranges::any_of(Constraints(), shows_it, &Constraint::fact) ||
            std::ranges::any_of(assumed_, shows_it, &Assumption::size));
  };
  return !AnyAtom(size, [&](const Atom& atom) {
    return atom.kind >= Kind::kExact && atom.kind <= Kind::kMod &&
           !ProvesLess(0, atom.operands[1]) && !is_in_positive_product(atom.operands[1]);
  });
}

Size Facts::Simplify(const Size& size) const {
  if (!AnyAtom(size, [](const Atom& atom) { return !atom.is_leaf(); })) return size;
  if (const auto known = simplified_.find(size); known != simplified_.end()) return known->second;
  Size simple =
      ReplaceFactors(size, [&](const Atom& atom) { return Simplified(atom); }).value_or(size);
  simplified_.emplace(size, simple);
  return simple;
}

std::optional<Size> Facts::Simplified(const Atom& atom) const {
  if (atom.is_leaf()) return std::nullopt;
  std::vector<Size> operands;
  operands.reserve(atom.operands.size());
  for (const Size& operand : atom.operands) operands.push_back(Simplify(operand));
  if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
    DropBeatenOperands(atom.kind, operands);
  } else if (atom.kind == Kind::kFloor || atom.kind == Kind::kMod) {
    const auto [quotient, remainder] = DivideMonomials(operands[0], operands[1]);
    // Normal form moves whole multiples out of the constant, which may have put it one too high.
    for (const int64_t carry : {0, 1}) {
      const Size rest = remainder - carry * operands[1];
      if (ProvesNonNegative(rest) && ProvesLess(rest, operands[1])) {
        return atom.kind == Kind::kMod ? rest : quotient + carry;
      }
    }
  }
  if (operands == atom.operands) return std::nullopt;
  return Combine(atom.kind, operands);
}

// Takes from a minimum each operand that is never below another; likewise for a maximum.
void Facts::DropBeatenOperands(Kind kind, std::vector<Size>& operands) const {
  std::vector<Samples> samples;
  samples.reserve(operands.size());
  for (const Size& operand : operands) samples.push_back(SamplesOf(operand, loops_));
  const auto at_least = [&](size_t a, size_t b) {
    return (samples[a].Below(samples[b]) & points()) == 0 &&
           ProvesLessEqual(operands[b], operands[a]);
  };
  for (size_t i = operands.size(); i-- > 0;) {
    for (size_t other = 0; other < operands.size(); ++other) {
      if (other == i || !(kind == Kind::kMin ? at_least(i, other) : at_least(other, i))) continue;
      operands.erase(operands.begin() + static_cast<ptrdiff_t>(i));
      samples.erase(samples.begin() + static_cast<ptrdiff_t>(i));
      break;
    }
  }
}

std::vector<Size> Facts::UpperBounds(const Size& size, std::span<const VarId> vars) const {
  return Prover(*this).UpperBounds(size, vars);
}

std::vector<Size> Facts::LowerBounds(const Size& size, std::span<const VarId> vars) const {
  std::vector<Size> bounds = UpperBounds(-size, vars);
  for (Size& bound : bounds) bound = -bound;
  return bounds;
}

}  // namespace sketchsat
