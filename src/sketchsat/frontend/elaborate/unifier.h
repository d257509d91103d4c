#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sketchsat/frontend/typed_rule.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/lang/type.h"

namespace sketchsat::elaborate {

// Something that the sizes must meet, and which the term alone may no longer show: that `size` is
// at least 0, or with a divisor, that it is a multiple of that.
struct Need {
  Size size;
  std::optional<Size> divisor;
  Span place;
  std::string reason{};  // made up from the sizes if it is empty
};

// The unknown types and sizes of inference, and what has been found out about them.
class Unifier {
 public:
  // An equation that could not be solved when it came up: `zero` is to be 0.
  struct Equation {
    Size zero;
    Span place;
  };

  // With no class, it may turn out to be a function.
  Type NewType(std::optional<TypeClass> type_class);
  // It may also turn out to be an f16 or a bf16, unless something computes with it.
  Type NewTypeOfLiteral(TypeClass type_class);
  // A fixed unknown is never solved for.
  Size NewSize(const Span& place, bool is_fixed = false);

  // `type`, unless it is itself an unknown that has been solved.
  Type Outermost(Type type);
  // With every solved unknown replaced. `place` is for the error if it is beyond the limits.
  Type Resolve(const Type& type, const Span& place);
  Size Resolve(const Size& size) const;
  std::optional<TypeClass> ClassOf(const Type& unknown) const {
    return types_[unknown.unknown()].type_class;
  }
  // The type of a literal that its context leaves open.
  Scalar DefaultOf(const Type& unknown) const {
    return ClassOf(unknown) == TypeClass::kFloat ? Scalar::kF32 : Scalar::kI32;
  }
  const Span& PlaceOf(const Atom& unknown) const { return sizes_[unknown.id].place; }

  // Each makes it so and returns true, or returns false if it cannot be.
  bool Unify(const Type& a, const Type& b, const Span& place);
  bool Unify(const Size& a, const Size& b, const Span& place);
  bool Restrict(const Type& type, TypeClass type_class);

  // Solves the waiting equations that can now be solved, and returns the others. With `needs`, it
  // also solves those that take a division, which then has to be exact.
  std::vector<Equation> Settle(std::vector<Need>* needs);

  // For a message: `[m]f32`, `[?]?`, `a float`.
  std::string Describe(const Type& type);

 private:
  struct UnknownType {
    std::optional<TypeClass> type_class;
    std::optional<Type> value{};
    bool only_literals = false;  // whether nothing else asks for a number
  };
  struct UnknownSize {
    Span place;
    bool is_fixed;
    std::optional<Size> value{};
  };

  Type Resolve(const Type& type, const Span& place, int& parts);
  bool MayBeHalf(const Type& type) const;
  bool UnifyParts(const Type& a, const Type& b, const Span& place);
  bool Solve(const Size& zero, const Span& place, std::vector<Need>* needs);
  void Assign(int32_t id, const Size& value);

  std::vector<UnknownType> types_;
  std::vector<UnknownSize> sizes_;
  std::vector<int32_t> open_;  // the solved sizes whose values still hold unknowns
  std::vector<Equation> waiting_;
};

bool HasUnknown(const Size& size);

}  // namespace sketchsat::elaborate
