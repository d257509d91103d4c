#pragma once

#include "sketchsat/rewrite/term_rule.h"

// A text rule substitutes its variables wherever they stand, also inside loops, while a program
// names a costly argument of a `def` with a `let` that the user never wrote. These two rules lead
// from each form to the other. No pattern can say them: one looks through any number of binders,
// and the other at a name.
namespace sketchsat {

// `loop(\x -> C[e])` is `let t = e in loop(\x -> C[t])`, where e is a loop that computes
// something, mentions no variable bound in between, and stands in no branch of an `if`.
TermRule ShareInvariantRule();

// `let t = e in C[t]` is `C[e]`, where the `let` has no name and asks for no storage.
TermRule InlineSharedRule();

// Whether a node is such a `let`.
bool IsShared(const Node& node);

}  // namespace sketchsat
