#pragma once

#include "sketchsat/lang/term.h"

// The form in which an extern's body and a program's loops are compared.
namespace sketchsat::calls {

// `term` with each associative fold of scalars started from its neutral element.
Term WithNeutralStarts(const Term& term, Fresh& fresh);

// That, with every let written out and every binder numbered afresh. Null if it grows too large,
// or if a let is a store.
Term Plain(const Term& term, Fresh& fresh);

}  // namespace sketchsat::calls
