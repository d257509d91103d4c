#include "sketchsat/lang/size_ops.h"

#include <algorithm>

namespace sketchsat {
namespace {

std::optional<int64_t> Lookup(const Atom& leaf, const SizeValues& values) {
  const auto found = values.find(leaf.name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

// `size` with each operand in turn in the place of a term that is a positive multiple of an atom of
// the kind `added`, or a negative one of the kind `subtracted`.
std::vector<Size> Distributed(const Size& size, Atom::Kind added, Atom::Kind subtracted) {
  std::vector<Size> parts;
  for (const Monomial& monomial : size.monomials()) {
    const Atom& atom = *monomial.factors[0];
    if (monomial.factors.size() > 1 ||
        atom.kind != (monomial.coefficient > 0 ? added : subtracted)) {
      continue;
    }
    const Size rest = size - monomial.ToSize();
    for (const Size& operand : atom.operands)
      parts.push_back(rest + monomial.coefficient * operand);
    break;
  }
  return parts;
}

}  // namespace

bool AnyAtom(const Size& size, absl::FunctionRef<bool(const Atom&)> test) {
  for (const Monomial& monomial : size.monomials()) {
    for (const auto& atom : monomial.factors) {
      const auto within = [&](const Size& operand) { return AnyAtom(operand, test); };
      if (test(*atom) || std::ranges::any_of(atom->operands, within)) return true;
    }
  }
  return false;
}

bool HasAtom(const Size& size, Atom::Kind kind) {
  return AnyAtom(size, [&](const Atom& atom) { return atom.kind == kind; });
}

bool IsEndless(const Size& size) {
  static constexpr int64_t kFewestTiles = int64_t{1} << 32;
  return size.constant() >= kFewestTiles || AnyAtom(size, [](const Atom& atom) {
           return atom.kind == Atom::Kind::kCeil && atom.operands[0].constant() >= kFewestTiles;
         });
}

Size UsualTrips(const Size& trips) {
  constexpr int64_t kUsualSteps = 32;
  return IsEndless(trips) ? CeilDiv(trips.constant().value_or(1), kEndless / kUsualSteps) : trips;
}

bool IsTileSize(const Size& size) {
  const auto varies = [](const Atom& x) { return x.is_leaf() && x.kind != Atom::Kind::kParam; };
  return size.constant().value_or(1) > 0 && !AnyAtom(size, varies);
}

std::vector<Size> OperandsOf(Atom::Kind kind, const Size& size) {
  const Atom* atom = size.atom();
  return atom != nullptr && atom->kind == kind ? atom->operands : std::vector{size};
}

Size WithoutOperand(Atom::Kind kind, const Size& size, const Size& operand) {
  std::vector<Size> operands = OperandsOf(kind, size);
  return operands.size() > 1 && std::erase(operands, operand) > 0 ? Combine(kind, operands) : size;
}

std::vector<Size> Conjuncts(const Size& claim) {
  return Distributed(claim, Atom::Kind::kMin, Atom::Kind::kMax);
}

std::vector<Size> Disjuncts(const Size& claim) {
  return Distributed(claim, Atom::Kind::kMax, Atom::Kind::kMin);
}

Size RoundedUp(const Size& size) {
  if (!HasAtom(size, Atom::Kind::kExact)) return size;
  Size sum = size.constant_part();
  for (const Monomial& monomial : size.monomials()) {
    Size product = monomial.coefficient;
    for (const auto& atom : monomial.factors) {
      std::vector<Size> operands(atom->operands.size());
      std::ranges::transform(atom->operands, operands.begin(), RoundedUp);
      const Atom::Kind kind = atom->kind == Atom::Kind::kExact ? Atom::Kind::kCeil : atom->kind;
      product = product * (atom->is_leaf() ? Size::Of(*atom) : Combine(kind, operands));
    }
    sum = sum + product;
  }
  return sum;
}

Size WithValues(const Size& size, const SizeValues& values) {
  return size.Substitute(
      [&](const Atom& leaf) -> std::optional<Size> { return Lookup(leaf, values); });
}

std::optional<int64_t> ValueOf(const Size& size, const SizeValues& values) {
  return size.Evaluate([&](const Atom& leaf) { return Lookup(leaf, values); });
}

Size Margin(Op op, const Size& a, const Size& b) {
  return (op == Op::kGt || op == Op::kGe ? a - b : b - a) -
         (op == Op::kLt || op == Op::kGt ? 1 : 0);
}

}  // namespace sketchsat
