#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace sketchsat {

// Identifies a bound variable within a term.
using VarId = int32_t;

struct Atom;
struct Monomial;

// An integer polynomial over atoms, in a normal form: (n+2)-2 is n. It serves for extents, which
// hold names only, and for array indices and loop limits, which also hold loop indices.
//
// A size is immutable and cheap to copy. Divisors are positive wherever a quotient matters; a zero
// divisor gives 0.
class Size {
 public:
  Size() = default;
  Size(int64_t value) : constant_(value) {}  // NOLINT(google-explicit-constructor)

  // A size of the entry: at least 0.
  static Size Name(std::string_view name);
  // A `param` of a sketch: at least 1.
  static Size Param(std::string_view name);
  // An unknown of type inference, or a variable of a pattern.
  static Size Unknown(int32_t id);
  // The index of a loop: at least 0.
  static Size Index(VarId var);
  // The size that is just this atom, which must come from another size.
  static Size Of(const Atom& atom);

  // The size is constant_part() plus the sum of monomials().
  int64_t constant_part() const { return constant_; }
  std::span<const Monomial> monomials() const;
  std::optional<int64_t> constant() const {
    return sum_ ? std::nullopt : std::optional<int64_t>(constant_);
  }
  // The atom, if the size is nothing more.
  const Atom* atom() const;

  // Whether a coefficient left 64 bits or the polynomial grew past any real use. Such a size means
  // nothing, and taints every size made from it.
  bool overflowed() const;
  // The largest loop index mentioned, or -1.
  VarId last_index() const;
  bool Mentions(VarId var) const;
  // Calls `visit` on each name, param, unknown and index, however deep.
  void ForEachLeaf(absl::FunctionRef<void(const Atom&)> visit) const;

  // Replaces, all at once, each name, param, unknown and index for which `replace` gives a size.
  Size Substitute(absl::FunctionRef<std::optional<Size>(const Atom&)> replace) const;
  Size Substitute(VarId var, const Size& value) const;
  // The value, given that of each leaf; nothing if a leaf has none or the arithmetic overflows.
  std::optional<int64_t> Evaluate(
      absl::FunctionRef<std::optional<int64_t>(const Atom&)> leaf) const;

  // The size as `coefficient * atom + rest`, where neither part has `atom` as a factor; nothing if
  // the atom is squared. Both parts may still hold it inside other atoms.
  struct Linear;
  std::optional<Linear> LinearIn(const Atom& atom) const;
  // Likewise for a loop index, but nothing unless both parts are free of it altogether.
  std::optional<Linear> LinearIn(VarId var) const;

  // In the language's spelling: `h+2`, `n/4`, `ceil(n/32)`, `floor(i/3)`, `mod(i, 3)`, `min(4,
  // n-4*i)`.
  std::string ToString() const;
  // Likewise, with the text of each leaf from `leaf`.
  std::string ToString(absl::FunctionRef<std::string(const Atom&)> leaf) const;

  size_t hash() const;
  template <typename H>
  friend H AbslHashValue(H state, const Size& size) {
    return H::combine(std::move(state), size.hash());
  }
  friend bool operator==(const Size& a, const Size& b);
  // An arbitrary order, the same in every run. It does not compare values.
  friend std::strong_ordering Order(const Size& a, const Size& b);

 private:
  friend class SizeBuilder;
  struct Sum;

  int64_t constant_ = 0;
  std::shared_ptr<const Sum> sum_;
};

struct Size::Linear {
  Size coefficient;
  Size rest;
};

// A factor of a monomial. Every atom is an integer.
struct Atom {
  enum class Kind : uint8_t {
    kName,
    kParam,
    kUnknown,
    kIndex,
    kExact,  // operands[0] / operands[1], known to leave no remainder
    kCeil,
    kFloor,
    kMod,  // the remainder of kFloor: never negative
    kMin,  // of two or more operands
    kMax,
  };

  Kind kind = Kind::kName;
  int32_t id = 0;    // of an unknown or an index
  std::string name;  // of a name or a param
  std::vector<Size> operands;
  size_t hash = 0;
  VarId last_index = -1;

  bool is_leaf() const { return operands.empty(); }
  friend bool operator==(const Atom& a, const Atom& b);
};

struct Monomial {
  int64_t coefficient = 0;
  std::vector<std::shared_ptr<const Atom>> factors;  // sorted; a power repeats its atom

  Size ToSize() const;
};

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator-(const Size& a);
Size operator*(const Size& a, const Size& b);

// a / b, where the caller has made it a condition that b divides a.
Size ExactDiv(const Size& a, const Size& b);
Size CeilDiv(const Size& a, const Size& b);
Size FloorDiv(const Size& a, const Size& b);
Size Mod(const Size& a, const Size& b);
Size Min(const Size& a, const Size& b);
Size Max(const Size& a, const Size& b);
// The atom of this kind over these operands, normalised.
Size Combine(Atom::Kind kind, std::span<const Size> operands);

// `a` as `quotient * b + remainder`, the quotient taking each monomial that is a multiple of b.
struct Division {
  Size quotient;
  Size remainder;
};
Division DivideMonomials(const Size& a, const Size& b);

}  // namespace sketchsat
