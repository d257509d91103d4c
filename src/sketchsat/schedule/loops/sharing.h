#pragma once

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/term.h"

// The inverses of inlining, on a closed term in index form. Rules match and rewrite elements with
// their producers inlined, so what they make has to be given its arrays back.
namespace sketchsat::loops {

// let t = map(i. e) in C[e[j]] = let t = map(i. e) in C[t[j]], where j is proved to be in bounds.
// Lets that are then still unread go.
Term ReadComputedArrays(const Term& term);

// `term` without the lets that nothing reads.
Term DropUnreadLets(const Term& term);

// loop(i. loop(j. C[e[j]]))       = let t = map(j. e[j]) in loop(i. loop(j. C[t[j]]))
// loop(i. loop(j. C[e[s*i + j]])) = let t = map(u. e[u]) in loop(i. loop(j. C[t[s*i + j]]))
// For an e that has a loop or a slow operation, stands in no branch, and would be computed more
// than once. One that passes `wanted` gets its array even if it would not. The array is computed
// even where the loops do not run, so the caller must check what the result needs of the sizes.
Term ShareArrays(const Term& term, absl::FunctionRef<bool(const Node&)> wanted);

}  // namespace sketchsat::loops
