#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sketchsat/frontend/typed_rule.h"

namespace sketchsat {

// Values for the unknown sizes and types of a rule. `depth` is the number of the rule's binders
// around a De Bruijn head; a size's value is kept as it reads outside them all.
class Unknowns {
 public:
  Unknowns(const TypedRule& rule, std::span<const Size> parameters);

  void SetSize(size_t unknown, Size value) { sizes_[unknown] = std::move(value); }
  void SetType(size_t unknown, Type value) { types_[unknown] = std::move(value); }

  // Each is false if no values make the two equal. Sizes are only noted, for Solve.
  bool Match(const Type& pattern, const Type& type);
  bool Match(const Head& pattern, const Head& head, int32_t depth);
  // Whether that has decided every size, in a way that meets all that was noted.
  bool Solve();

  // Nothing if the result makes no sense: a quotient with a remainder, or a negative extent.
  std::optional<Size> Instantiate(const Size& pattern, int32_t depth = 0) const;
  std::optional<Type> Instantiate(const Type& pattern) const;
  std::optional<Head> Instantiate(const Head& pattern, int32_t depth = 0) const;

 private:
  struct Equation {
    Size pattern;
    Size size;
    int32_t depth;
  };
  enum class Progress : uint8_t { kHolds, kFails, kStuck };

  Progress Solve(const Equation& equation);
  Size Substitute(const Size& pattern, int32_t depth) const;
  bool QuotientsAreExact(const Size& pattern, int32_t depth) const;

  const TypedRule& rule_;
  std::vector<std::optional<Size>> sizes_;
  std::vector<std::optional<Type>> types_;
  std::vector<Equation> equations_;
};

}  // namespace sketchsat
