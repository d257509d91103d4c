// The normal forms of quotients, remainders, minima and maxima.

#include <algorithm>
#include <numeric>

#include "sketchsat/lang/size.h"
#include "sketchsat/lang/size_builder.h"

namespace sketchsat {
namespace {

using Kind = Atom::Kind;

Size MakeAtom(Kind kind, std::vector<Size> operands) {
  Atom atom;
  atom.kind = kind;
  atom.operands = std::move(operands);
  return SizeBuilder::MakeAtom(std::move(atom));
}

// For a positive b.
int64_t FloorOf(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
int64_t ModOf(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

int64_t DivideConstants(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::kMod) return ModOf(a, b);
  return FloorOf(a, b) + (kind == Kind::kCeil && a % b != 0 ? 1 : 0);
}

Monomial Leading(const Size& size) {
  return size.constant() ? Monomial{size.constant_part(), {}} : size.monomials()[0];
}

// The factors of `a` without those of `b`, if it has them all. The coefficient is a's.
std::optional<Monomial> WithoutFactors(Monomial a, const Monomial& b) {
  for (const auto& factor : b.factors) {
    const auto found = std::ranges::find_if(a.factors, [&](auto& x) { return *x == *factor; });
    if (found == a.factors.end()) return std::nullopt;
    a.factors.erase(found);
  }
  return a;
}

// If `size` is a minimum or maximum (as `kind` says) plus something, its operands plus that.
std::vector<Size> Branches(Kind kind, const Size& size) {
  for (const Monomial& monomial : size.monomials()) {
    if (monomial.coefficient != 1 || monomial.factors.size() != 1) continue;
    if (monomial.factors[0]->kind != kind) continue;
    if (size.atom() != nullptr) return size.atom()->operands;
    const Size rest = size - monomial.ToSize();
    std::vector<Size> branches;
    for (const Size& operand : monomial.factors[0]->operands) branches.push_back(operand + rest);
    return branches;
  }
  return {size};
}

Size Extremum(Kind kind, std::span<const Size> operands) {
  const auto better =
      kind == Kind::kMin ? std::partial_ordering::less : std::partial_ordering::greater;
  if (operands.size() == 2 && operands[0].constant() && operands[1].constant()) {
    return operands[SizeBuilder::Compare(operands[0], operands[1]) == better ? 0 : 1];
  }
  std::vector<Size> kept;
  for (const Size& operand : operands) {
    for (Size& branch : Branches(kind, operand)) {
      std::partial_ordering order = std::partial_ordering::unordered;
      const auto twin = std::ranges::find_if(kept, [&](const Size& other) {
        order = SizeBuilder::Compare(branch, other);
        return order != std::partial_ordering::unordered;
      });
      if (twin == kept.end()) {
        kept.push_back(std::move(branch));
      } else if (order == better) {
        *twin = std::move(branch);
      }
    }
  }
  if (kept.size() == 1) return kept[0];
  std::ranges::sort(kept, [](const Size& a, const Size& b) { return std::is_lt(Order(a, b)); });
  return MakeAtom(kind, std::move(kept));
}

Size Divide(Kind kind, const Size& a, const Size& b);

// Divides an `a` in which no monomial is a multiple of `b`.
Size DivideRemainder(Kind kind, const Size& a, const Size& b) {
  if (a.constant() == 0) return 0;
  if (const std::optional<int64_t> divisor = b.constant()) {
    if (a.constant()) return DivideConstants(kind, a.constant_part(), *divisor);
    int64_t common = kind == Kind::kExact ? std::gcd(*divisor, a.constant_part()) : *divisor;
    for (const Monomial& monomial : a.monomials()) common = std::gcd(common, monomial.coefficient);
    if (common > 1) {
      const auto [reduced, rest] = DivideMonomials(a, common);
      const Size carry = kind == Kind::kCeil && rest.constant() != 0 ? 1 : 0;
      const Size result = Divide(kind, reduced + carry, *divisor / common);
      return kind == Kind::kMod ? result * common + rest : result;
    }
  }
  const Atom* inner = a.atom();
  if (inner != nullptr && kind != Kind::kMod &&
      (inner->kind == kind || inner->kind == Kind::kExact)) {
    return Divide(kind, inner->operands[0], inner->operands[1] * b);
  }
  return MakeAtom(kind, {a, b});
}

Size Divide(Kind kind, const Size& a, const Size& b) {
  if (a.overflowed() || b.overflowed()) return SizeBuilder::Overflow();
  if (const std::optional<int64_t> divisor = b.constant()) {
    if (*divisor == 0) return 0;
    if (*divisor == 1) return kind == Kind::kMod ? 0 : a;
    if (*divisor < 0) return Divide(kind, kind == Kind::kMod ? a : -a, -b);
    if (a.constant()) return DivideConstants(kind, a.constant_part(), *divisor);
  }
  if (kind == Kind::kCeil) {
    // The trip count of a limited loop stays a minimum, whose parts can be decided one by one.
    std::vector<Size> branches = Branches(Kind::kMin, a);
    if (branches.size() > 1) {
      for (Size& branch : branches) branch = Divide(kind, branch, b);
      return Extremum(Kind::kMin, branches);
    }
  }
  const auto [quotient, remainder] = DivideMonomials(a, b);
  const Size rest = DivideRemainder(kind, remainder, b);
  return kind == Kind::kMod ? rest : quotient + rest;
}

bool HasMonomials(const Size& size, const Size& part) {
  return std::ranges::all_of(part.monomials(), [&](const Monomial& wanted) {
    return std::ranges::any_of(size.monomials(), [&](const Monomial& monomial) {
      return monomial.coefficient == wanted.coefficient &&
             monomial.factors.size() == wanted.factors.size() && WithoutFactors(monomial, wanted);
    });
  });
}

// `size` with its multiple of b * (a/b) cancelled, for a b of several terms.
std::optional<Size> CancelSum(const Size& size, const Atom& quotient) {
  const std::optional<Size::Linear> linear = size.LinearIn(quotient);
  if (!linear) return std::nullopt;
  const auto [times, left] = DivideMonomials(linear->coefficient, quotient.operands[1]);
  if (left != 0) return std::nullopt;
  return linear->rest + times * quotient.operands[0];
}

// The monomial `scale * atom` of `size` cancelled, if it can be.
std::optional<Size> Cancel(const Size& size, const Monomial& monomial, Monomial scale,
                           const Atom& atom) {
  const Size& a = atom.operands[0];
  const Size& b = atom.operands[1];
  SizeBuilder sum;
  if (atom.kind == Kind::kMod) {
    if (size.monomials().size() < 2) return std::nullopt;
    const Size whole = scale.ToSize() * b * FloorDiv(a, b);
    if (whole.constant() || !HasMonomials(size, whole)) return std::nullopt;
    sum.Add(whole, -1);
    sum.Add({-monomial.coefficient, monomial.factors});
  } else {
    const Monomial divisor = Leading(b);
    if (divisor.ToSize() != b) return CancelSum(size, atom);
    std::optional<Monomial> times = WithoutFactors(scale, divisor);
    if (!times || times->coefficient / divisor.coefficient == 0) return std::nullopt;
    scale = *std::move(times);
    scale.coefficient /= divisor.coefficient;
    sum.Add({-scale.coefficient * divisor.coefficient, monomial.factors});
  }
  sum.Add(size);
  sum.AddProduct(scale.ToSize(), a);
  return std::move(sum).Build();
}

}  // namespace

std::optional<Size> CancelQuotient(const Size& size) {
  for (const Monomial& monomial : size.monomials()) {
    for (size_t i = 0; i < monomial.factors.size(); ++i) {
      const Atom& atom = *monomial.factors[i];
      if (atom.kind != Kind::kExact && atom.kind != Kind::kMod) continue;
      Monomial scale = monomial;
      scale.factors.erase(scale.factors.begin() + static_cast<ptrdiff_t>(i));
      if (auto cancelled = Cancel(size, monomial, std::move(scale), atom)) return cancelled;
    }
  }
  return std::nullopt;
}

Division DivideMonomials(const Size& a, const Size& b) {
  if (a == b && b.constant() != 0) return {1, 0};
  if (b.constant() == 1) return {a, 0};
  if (b.constant() == 0 || b.overflowed()) return {0, a};
  const Monomial leading = Leading(b);
  SizeBuilder multiples;
  for (const Monomial& monomial : a.monomials()) {
    if (monomial.coefficient % leading.coefficient != 0) continue;
    if (std::optional<Monomial> times = WithoutFactors(monomial, leading)) {
      times->coefficient /= leading.coefficient;
      multiples.Add(*std::move(times));
    }
  }
  if (b.constant() > 0) multiples.Add(FloorOf(a.constant_part(), b.constant_part()));
  Size quotient = std::move(multiples).Build();
  Size remainder = a - quotient * b;
  return {std::move(quotient), std::move(remainder)};
}

Size ExactDiv(const Size& a, const Size& b) { return Divide(Kind::kExact, a, b); }
Size CeilDiv(const Size& a, const Size& b) { return Divide(Kind::kCeil, a, b); }
Size FloorDiv(const Size& a, const Size& b) { return Divide(Kind::kFloor, a, b); }
Size Mod(const Size& a, const Size& b) { return Divide(Kind::kMod, a, b); }

Size Min(const Size& a, const Size& b) {
  const Size operands[] = {a, b};
  return Extremum(Kind::kMin, operands);
}

Size Max(const Size& a, const Size& b) {
  const Size operands[] = {a, b};
  return Extremum(Kind::kMax, operands);
}

Size Combine(Kind kind, std::span<const Size> operands) {
  if (kind == Kind::kMin || kind == Kind::kMax) return Extremum(kind, operands);
  return Divide(kind, operands[0], operands[1]);
}

}  // namespace sketchsat
