#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term.h"

// Questions that lowering asks of a term in index form.
namespace sketchsat::ir {

// Whether the result of a term with this op is just its arguments, rearranged.
constexpr bool Rearranges(Op op) {
  return op == Op::kPair || op == Op::kArray || op == Op::kStore || IsResultView(op);
}
// Whether the term is a variable, an input or a selection: data that already lies somewhere.
bool IsRead(const Node& term);

// A name for the buffer of a kStore that has none, from what its innermost loop computes.
std::string NameOfCopy(Term store);

// The lambdas whose variable is evaluated more than once: it occurs twice, or inside a loop.
absl::flat_hash_set<const Node*> RepeatedBinders(const Term& term);

}  // namespace sketchsat::ir
