#include "sketchsat/rewrite/text/unknowns.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sketchsat/lang/size_ops.h"

namespace sketchsat {
namespace {

// Nothing if an index would fall below 0.
std::optional<Size> ShiftIndices(const Size& size, int32_t by) {
  if (by == 0 || size.last_index() < 0) return size;
  bool escapes = false;
  Size shifted = size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
    if (leaf.kind != Atom::Kind::kIndex) return std::nullopt;
    escapes = escapes || leaf.id + by < 0;
    return Size::Index(std::max(leaf.id + by, 0));
  });
  return escapes ? std::nullopt : std::optional(std::move(shifted));
}

std::optional<int32_t> FirstUnknown(const Size& size) {
  std::optional<int32_t> found;
  size.ForEachLeaf([&](const Atom& leaf) {
    if (leaf.kind == Atom::Kind::kUnknown && !found) found = leaf.id;
  });
  return found;
}

// The literal of a pattern, as one of this type.
Head LiteralAs(const Head& pattern, Scalar type) {
  if (pattern.type.is_scalar()) return pattern;
  return IsFloat(type) ? *MakeLiteral(type, pattern.real) : *MakeInteger(type, pattern.integer);
}

}  // namespace

Unknowns::Unknowns(const TypedRule& rule, std::span<const Size> parameters)
    : rule_(rule), sizes_(rule.size_names.size()), types_(rule.type_names.size()) {
  std::ranges::copy(parameters, sizes_.begin());
  for (const Size& zero : rule.equations) equations_.push_back({zero, 0, 0});
}

bool Unknowns::Match(const Type& pattern, const Type& type) {
  if (pattern.kind() == Type::Kind::kUnknown) {
    std::optional<Type>& value = types_[pattern.unknown()];
    if (value) return *value == type;
    value = type;
    return InClass(type, rule_.type_classes[pattern.unknown()]);
  }
  if (pattern.kind() != type.kind()) return false;
  if (type.is_scalar()) return pattern.scalar() == type.scalar();
  if (!type.is_array()) {
    return Match(pattern.first(), type.first()) && Match(pattern.second(), type.second());
  }
  equations_.push_back({pattern.length(), type.length(), 0});
  return Match(pattern.element(), type.element());
}

bool Unknowns::Match(const Head& pattern, const Head& head, int32_t depth) {
  if (pattern.sizes.size() != head.sizes.size() || !Match(pattern.type, head.type)) return false;
  for (size_t i = 0; i < head.sizes.size(); ++i) {
    Size wanted = pattern.sizes[i];
    // `upTo(?l)` stands for min(span, ?l), and a loop's limit is never above its span.
    if (IsIndexLoop(head.op) && &pattern.sizes[i] == &pattern.limit()) {
      wanted = WithoutOperand(Atom::Kind::kMin, wanted, pattern.span());
    }
    equations_.push_back({std::move(wanted), head.sizes[i], depth});
  }
  if (head.op != Op::kLiteral) return true;
  const Head literal = LiteralAs(pattern, head.type.scalar());
  return IsFloat(head.type.scalar())
             ? std::bit_cast<int64_t>(literal.real) == std::bit_cast<int64_t>(head.real)
             : literal.integer == head.integer;
}

Unknowns::Progress Unknowns::Solve(const Equation& equation) {
  const Size pattern = Substitute(equation.pattern, equation.depth);
  const std::optional<int32_t> unknown = FirstUnknown(pattern);
  if (!unknown) return pattern == equation.size ? Progress::kHolds : Progress::kFails;
  const std::optional<Size::Linear> linear = pattern.LinearIn(*Size::Unknown(*unknown).atom());
  if (!linear || FirstUnknown(linear->coefficient) || FirstUnknown(linear->rest)) {
    return Progress::kStuck;
  }
  const bool negated = linear->coefficient.constant() == -1;
  const Size difference = equation.size - linear->rest;
  const Division value =
      negated ? Division{-difference, 0} : DivideMonomials(difference, linear->coefficient);
  if (value.remainder != 0) return Progress::kFails;
  sizes_[*unknown] = ShiftIndices(value.quotient, -equation.depth);
  return sizes_[*unknown] ? Progress::kHolds : Progress::kFails;
}

bool Unknowns::Solve() {
  while (!equations_.empty()) {
    std::vector<Equation> stuck;
    for (Equation& equation : equations_) {
      const Progress progress = Solve(equation);
      if (progress == Progress::kFails) return false;
      if (progress == Progress::kStuck) stuck.push_back(std::move(equation));
    }
    if (stuck.size() == equations_.size()) return false;
    equations_ = std::move(stuck);
  }
  return true;
}

Size Unknowns::Substitute(const Size& pattern, int32_t depth) const {
  const auto value = [&](const Atom& leaf) -> std::optional<Size> {
    if (leaf.kind != Atom::Kind::kUnknown || !sizes_[leaf.id]) return std::nullopt;
    return ShiftIndices(*sizes_[leaf.id], depth);
  };
  if (const Atom* atom = pattern.atom(); atom != nullptr && atom->is_leaf()) {
    return value(*atom).value_or(pattern);
  }
  return pattern.Substitute(value);
}

bool Unknowns::QuotientsAreExact(const Size& pattern, int32_t depth) const {
  const auto exact = [&](const auto& atom) {
    for (const Size& operand : atom->operands) {
      if (!QuotientsAreExact(operand, depth)) return false;
    }
    if (atom->kind != Atom::Kind::kExact) return true;
    const Size divisor = Substitute(atom->operands[1], depth);
    return divisor.constant().value_or(1) > 0 &&
           Mod(Substitute(atom->operands[0], depth), divisor).constant().value_or(0) == 0;
  };
  return std::ranges::all_of(pattern.monomials(), [&](const Monomial& monomial) {
    return std::ranges::all_of(monomial.factors, exact);
  });
}

std::optional<Size> Unknowns::Instantiate(const Size& pattern, int32_t depth) const {
  Size size = Substitute(pattern, depth);
  if (size.overflowed() || FirstUnknown(size) || !QuotientsAreExact(pattern, depth)) return {};
  return size;
}

std::optional<Type> Unknowns::Instantiate(const Type& pattern) const {
  if (pattern.kind() == Type::Kind::kUnknown) return types_[pattern.unknown()];
  if (pattern.is_scalar()) return pattern;
  std::optional<Type> first = Instantiate(pattern.first());
  if (!first) return std::nullopt;
  if (pattern.is_array()) {
    std::optional<Size> length = Instantiate(pattern.length());
    if (!length || length->constant().value_or(0) < 0 || length->last_index() >= 0) return {};
    return Type::Array(*std::move(length), *std::move(first));
  }
  std::optional<Type> second = Instantiate(pattern.second());
  if (!second) return std::nullopt;
  return pattern.is_pair() ? Type::Pair(*std::move(first), *std::move(second))
                           : Type::Function(*std::move(first), *std::move(second));
}

std::optional<Head> Unknowns::Instantiate(const Head& pattern, int32_t depth) const {
  std::optional<Type> type = Instantiate(pattern.type);
  if (!type) return std::nullopt;
  if (pattern.op == Op::kLiteral) return LiteralAs(pattern, type->scalar());
  Head head = pattern;
  head.type = *std::move(type);
  for (Size& size : head.sizes) {
    std::optional<Size> value = Instantiate(size, depth);
    if (!value || (head.op != Op::kSize && value->constant().value_or(0) < 0)) return {};
    size = *std::move(value);
  }
  return head;
}

}  // namespace sketchsat
