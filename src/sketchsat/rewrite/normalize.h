#pragma once

#include "sketchsat/lang/term.h"

namespace sketchsat {

// The beta-normal, eta-long form of a term whose free variables are less than `depth`.
Term Normalize(const Term& term, int32_t depth = 0);

// A class can stand below binders that some of its terms were not made for: with `x * 0 => 0`, the
// class of 0 holds `x * 0` wherever it is used. The value then cannot depend on x. This puts a zero
// for each variable whose binder is missing or has another type, apart from the first `depth`.
Term ZeroStrayVariables(const Term& term, int32_t depth = 0);

}  // namespace sketchsat
