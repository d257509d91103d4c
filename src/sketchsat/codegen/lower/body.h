#pragma once

#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::ir {

// Gives `function`, which has its arguments, the body that writes `term` to its results. The term
// is in index form.
void LowerBody(const Term& term, Function& function);

}  // namespace sketchsat::ir
