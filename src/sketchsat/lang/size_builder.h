#pragma once

#include <vector>

#include "sketchsat/lang/size.h"

namespace sketchsat {

struct Size::Sum {
  std::vector<Monomial> monomials;
  size_t hash = 0;
  VarId last_index = -1;
  bool overflowed = false;
  // Whether a factor is an exact quotient or a remainder, which may cancel against other terms.
  bool may_cancel = false;
};

// Collects the terms of a polynomial and brings them to normal form.
class SizeBuilder {
 public:
  void Add(const Size& size, int64_t times = 1);
  void AddProduct(const Size& a, const Size& b);
  void AddProduct(const Monomial& a, const Size& b);
  void Add(Monomial monomial);
  void Reserve(size_t monomials) { monomials_.reserve(monomials); }
  Size Build() &&;

  // The size that is one atom, taken as it is.
  static Size MakeAtom(Atom atom);
  static Size Overflow();
  // `size` plus a number, which shares its monomials.
  static Size Shifted(Size size, int64_t by);
  // Compares the values of sizes that differ by a constant. Any others are unordered.
  static std::partial_ordering Compare(const Size& a, const Size& b);

 private:
  int64_t Times(int64_t a, int64_t b);
  int64_t Plus(int64_t a, int64_t b);

  int64_t constant_ = 0;
  std::vector<Monomial> monomials_;
  bool overflowed_ = false;
};

std::strong_ordering Order(const Atom& a, const Atom& b);

// `size` with each factor replaced for which `replace` gives a size; nothing if there is none.
std::optional<Size> ReplaceFactors(const Size& size,
                                   absl::FunctionRef<std::optional<Size>(const Atom&)> replace);

// `size` with one product such as b * (a/b), or b * floor(a/b) + a%b, replaced by a.
std::optional<Size> CancelQuotient(const Size& size);

}  // namespace sketchsat
