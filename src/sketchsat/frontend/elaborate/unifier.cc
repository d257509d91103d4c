#include "sketchsat/frontend/elaborate/unifier.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sketchsat/frontend/parse/read_type.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat {

bool InClass(const Type& type, TypeClass type_class) {
  if (type_class == TypeClass::kData) return IsData(type);
  if (!type.is_scalar()) return false;
  if (IsHalf(type.scalar())) return type_class == TypeClass::kScalar;
  if (type_class == TypeClass::kInteger) return IsInteger(type.scalar());
  if (type_class == TypeClass::kFloat) return IsFloat(type.scalar());
  return type_class == TypeClass::kScalar || type.scalar() != Scalar::kBool;
}

namespace elaborate {
namespace {

bool IsUnknown(const Type& type) { return type.kind() == Type::Kind::kUnknown; }

bool Occurs(const Type& unknown, const Type& type) {
  if (type.is_scalar() || IsUnknown(type)) return type == unknown;
  return Occurs(unknown, type.first()) || Occurs(unknown, type.second());
}

bool Occurs(int32_t id, const Size& size) {
  return AnyAtom(size, [&](const Atom& x) { return x.kind == Atom::Kind::kUnknown && x.id == id; });
}

}  // namespace

bool HasUnknown(const Size& size) { return HasAtom(size, Atom::Kind::kUnknown); }

Type Unifier::NewType(std::optional<TypeClass> type_class) {
  types_.push_back({type_class});
  return Type::Unknown(static_cast<int32_t>(types_.size()) - 1);
}

Type Unifier::NewTypeOfLiteral(TypeClass type_class) {
  Type type = NewType(type_class);
  types_.back().only_literals = true;
  return type;
}

bool Unifier::MayBeHalf(const Type& type) const {
  if (!IsUnknown(type)) return type.is_scalar() && IsHalf(type.scalar());
  return types_[type.unknown()].only_literals || ClassOf(type) < TypeClass::kNumber;
}

Size Unifier::NewSize(const Span& place, bool is_fixed) {
  sizes_.push_back({place, is_fixed});
  return Size::Unknown(static_cast<int32_t>(sizes_.size()) - 1);
}

Type Unifier::Outermost(Type type) {
  while (IsUnknown(type)) {
    std::optional<Type>& value = types_[type.unknown()].value;
    if (!value) break;
    // Halves the path, so that chains of unknowns stay short.
    if (IsUnknown(*value)) value = types_[value->unknown()].value.value_or(*value);
    type = *value;
  }
  return type;
}

Size Unifier::Resolve(const Size& size) const {
  if (sizes_.empty()) return size;
  return size.Substitute([&](const Atom& leaf) {
    return leaf.kind == Atom::Kind::kUnknown ? sizes_[leaf.id].value : std::nullopt;
  });
}

Type Unifier::Resolve(const Type& type, const Span& place) {
  int parts = 0;
  Type resolved = Resolve(type, place, parts);
  if (resolved.rank() > limits::kRank) FailLimit(place, limits::kRank, "dimensions in an array");
  return resolved;
}

Type Unifier::Resolve(const Type& type, const Span& place, int& parts) {
  if (++parts > limits::kTypeParts) FailLimit(place, limits::kTypeParts, "parts in one type");
  Type outer = Outermost(type);
  if (outer.is_scalar() || IsUnknown(outer)) return outer;
  Type first = Resolve(outer.first(), place, parts);
  if (outer.is_array()) {
    Size length = syntax::Bounded(Resolve(outer.length()), place);
    if (length == outer.length() && first == outer.element()) return outer;
    return Type::Array(std::move(length), std::move(first));
  }
  Type second = Resolve(outer.second(), place, parts);
  if (first == outer.first() && second == outer.second()) return outer;
  return outer.is_pair() ? Type::Pair(first, second) : Type::Function(first, second);
}

bool Unifier::Unify(const Type& a, const Type& b, const Span& place) {
  return a == b || UnifyParts(Resolve(a, place), Resolve(b, place), place);
}

bool Unifier::UnifyParts(const Type& a, const Type& b, const Span& place) {
  if (a == b) return true;
  if (IsUnknown(b) && (!IsUnknown(a) || b.unknown() > a.unknown())) return UnifyParts(b, a, place);
  if (IsUnknown(a)) {
    const std::optional<TypeClass> type_class = ClassOf(a);
    const bool may_be_half = MayBeHalf(a) && MayBeHalf(b);
    if (Occurs(a, b) || (type_class && !Restrict(b, *type_class) && !may_be_half)) return false;
    if (IsUnknown(b)) types_[b.unknown()].only_literals = may_be_half;
    types_[a.unknown()].value = b;
    return true;
  }
  if (a.kind() != b.kind() || a.is_scalar()) return false;
  return Unify(a.first(), b.first(), place) &&
         (a.is_array() ? Unify(a.length(), b.length(), place)
                       : Unify(a.second(), b.second(), place));
}

bool Unifier::Restrict(const Type& type, TypeClass type_class) {
  const Type outer = Outermost(type);
  if (IsUnknown(outer)) {
    // Each type class is a subset of those listed before it, except that integers and floats are
    // disjoint.
    std::optional<TypeClass>& known = types_[outer.unknown()].type_class;
    if (type_class >= TypeClass::kNumber) types_[outer.unknown()].only_literals = false;
    if (known >= TypeClass::kInteger && type_class >= TypeClass::kInteger)
      return known == type_class;
    known = std::max(known.value_or(TypeClass::kData), type_class);
    return true;
  }
  if (type_class != TypeClass::kData || outer.is_scalar()) return InClass(outer, type_class);
  return !outer.is_function() && Restrict(outer.first(), type_class) &&
         Restrict(outer.second(), type_class);
}

bool Unifier::Unify(const Size& a, const Size& b, const Span& place) {
  if (a == b) return true;
  const Size zero = Resolve(a) - Resolve(b);
  if (!HasUnknown(zero)) return zero == 0;
  if (!Solve(zero, place, nullptr)) waiting_.push_back({zero, place});
  return true;
}

// Solves for the newest unknown that it can, so that the names of a rule outlive the made-up ones.
bool Unifier::Solve(const Size& zero, const Span& place, std::vector<Need>* needs) {
  std::vector<const Atom*> unknowns;
  zero.ForEachLeaf([&](const Atom& leaf) {
    if (leaf.kind == Atom::Kind::kUnknown && !sizes_[leaf.id].is_fixed) unknowns.push_back(&leaf);
  });
  std::ranges::sort(unknowns, std::greater{}, &Atom::id);
  for (const Atom* unknown : unknowns) {
    const std::optional<Size::Linear> linear = zero.LinearIn(*unknown);
    if (!linear || linear->coefficient == 0 || Occurs(unknown->id, linear->rest)) continue;
    const bool is_negative =
        linear->coefficient.constant().value_or(0) < 0 ||
        (!linear->coefficient.constant() && linear->coefficient.monomials()[0].coefficient < 0);
    const Size divisor = is_negative ? -linear->coefficient : linear->coefficient;
    const Size dividend = is_negative ? linear->rest : -linear->rest;
    if (divisor != 1) {
      if (needs == nullptr || HasUnknown(divisor)) continue;
      needs->push_back({dividend, divisor, place});
    }
    Assign(unknown->id, syntax::Bounded(ExactDiv(dividend, divisor), place));
    return true;
  }
  return false;
}

void Unifier::Assign(int32_t id, const Size& value) {
  sizes_[id].value = value;
  open_.push_back(id);
  std::erase_if(open_, [&](int32_t other) {
    UnknownSize& unknown = sizes_[other];
    const Size resolved = syntax::Bounded(Resolve(unknown.value.value_or(0)), unknown.place);
    unknown.value = resolved;
    return !HasUnknown(resolved);
  });
}

std::vector<Unifier::Equation> Unifier::Settle(std::vector<Need>* needs) {
  const auto settle = [&](Equation& equation) {
    equation.zero = Resolve(equation.zero);
    return equation.zero == 0 || Solve(equation.zero, equation.place, needs);
  };
  for (size_t before = 0; before != waiting_.size();) {
    before = waiting_.size();
    std::vector<Equation> unsolved;
    for (Equation& equation : waiting_) {
      if (!settle(equation)) unsolved.push_back(equation);
    }
    waiting_ = std::move(unsolved);
  }
  return waiting_;
}

std::string Unifier::Describe(const Type& type) {
  const Type resolved = Resolve(type, {});
  if (IsUnknown(resolved)) {
    constexpr std::array kWords = {"data", "a scalar", "a number", "an integer", "a float"};
    return kWords[static_cast<size_t>(ClassOf(resolved).value_or(TypeClass::kData))];
  }
  return resolved
      .MapSizes([](const Size& size) { return HasUnknown(size) ? Size::Name("?") : size; })
      .ToString();
}

}  // namespace elaborate
}  // namespace sketchsat
