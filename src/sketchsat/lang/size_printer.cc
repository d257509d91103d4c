#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/lang/size.h"

namespace sketchsat {
namespace {

using Kind = Atom::Kind;
using LeafText = absl::FunctionRef<std::string(const Atom&)>;

bool IsInfix(const Atom& atom) { return atom.kind == Kind::kExact; }

std::string Operand(const Size& size, LeafText leaf) {
  const bool bare = size.constant() >= 0 || (size.atom() != nullptr && !IsInfix(*size.atom()));
  return bare ? size.ToString(leaf) : absl::StrCat("(", size.ToString(leaf), ")");
}

std::string AtomText(const Atom& atom, LeafText leaf) {
  if (atom.is_leaf()) return leaf(atom);
  if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
    std::string text = atom.operands[0].ToString(leaf);
    for (size_t i = 1; i < atom.operands.size(); ++i) {
      text = absl::StrCat(atom.kind == Kind::kMin ? "min(" : "max(", text, ", ",
                          atom.operands[i].ToString(leaf), ")");
    }
    return text;
  }
  const Size& a = atom.operands[0];
  const Size& b = atom.operands[1];
  if (atom.kind == Kind::kMod) {
    return absl::StrCat("mod(", a.ToString(leaf), ", ", b.ToString(leaf), ")");
  }
  std::string text = absl::StrCat(Operand(a, leaf), "/", Operand(b, leaf));
  if (IsInfix(atom)) return text;
  return absl::StrCat(atom.kind == Kind::kCeil ? "ceil(" : "floor(", text, ")");
}

std::string Magnitude(const Monomial& monomial, bool after_unary_minus, LeafText leaf) {
  std::vector<std::string> parts;
  const int64_t magnitude = std::abs(monomial.coefficient);
  if (magnitude != 1 || monomial.factors.empty()) parts.push_back(absl::StrCat(magnitude));
  const bool alone = parts.size() + monomial.factors.size() == 1 && !after_unary_minus;
  for (const auto& factor : monomial.factors) {
    std::string text = AtomText(*factor, leaf);
    parts.push_back(IsInfix(*factor) && !alone ? absl::StrCat("(", text, ")") : std::move(text));
  }
  return absl::StrJoin(parts, "*");
}

}  // namespace

std::string Size::ToString(LeafText leaf) const {
  if (overflowed()) return "(too large)";
  if (constant()) return absl::StrCat(constant_);
  std::vector<Monomial> terms(monomials().begin(), monomials().end());
  if (constant_ != 0) terms.push_back({constant_, {}});
  std::stable_partition(terms.begin(), terms.end(),
                        [](const Monomial& term) { return term.coefficient > 0; });
  std::string text;
  for (const Monomial& term : terms) {
    const bool negative = term.coefficient < 0;
    const char* plus = text.empty() ? "" : "+";
    absl::StrAppend(&text, negative ? "-" : plus, Magnitude(term, negative && text.empty(), leaf));
  }
  return text;
}

std::string Size::ToString() const {
  return ToString([](const Atom& leaf) {
    if (!leaf.name.empty()) return leaf.name;
    return absl::StrCat(leaf.kind == Kind::kIndex ? "i" : "?", leaf.id);
  });
}

}  // namespace sketchsat
