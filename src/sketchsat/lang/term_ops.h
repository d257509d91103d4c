#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"

namespace sketchsat {

// `term` with `change` applied to each argument; the very same term if none changes.
Term MapArgs(const Term& term, absl::FunctionRef<Term(const Term&)> change);

// Visits `term` and its subterms, parents first, descending where `visit` returns true.
void Walk(const Term& term, absl::FunctionRef<bool(const Term&)> visit);
// Whether `term` or a subterm passes `test`.
bool Any(const Term& term, absl::FunctionRef<bool(const Node&)> test);

// A bit for a variable or a loop's origin, in Node::summary.
constexpr uint64_t SummaryBit(int32_t number) {
  return uint64_t{1} << (static_cast<uint32_t>(number) * 0x9E3779B9U >> 26U);
}
// False only if there is no kVar of this variable, or no loop of this origin, in the term.
inline bool MayRead(const Node& term, VarId var) {
  return (term.summary.variables & SummaryBit(var)) != 0;
}
inline bool MayHaveLoop(const Node& term, int32_t origin) {
  return (term.summary.origins & SummaryBit(origin)) != 0;
}

// Whether `var` occurs in `term`, as a value or in a size.
bool Mentions(const Term& term, VarId var);

struct Substitution {
  absl::flat_hash_map<VarId, Term> values{};
  absl::flat_hash_map<VarId, Size> indices{};
};

// A copy of `term` with the substitution applied and every binder numbered afresh, so that the copy
// can stand anywhere.
Term Substitute(const Term& term, Substitution substitution, Fresh& fresh);

// `term` with `change` applied to every size, in types too.
Term MapSizes(const Term& term, absl::FunctionRef<Size(const Size&)> change);

// Some value of a type: zeros, filled in by auxiliary loops.
Term ZeroOf(const Type& type, Fresh& fresh);

// Whether the terms differ at most in the numbers and names of bound variables.
bool AlphaEqual(const Term& a, const Term& b);

}  // namespace sketchsat
