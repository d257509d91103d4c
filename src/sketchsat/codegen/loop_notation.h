#pragma once

#include <string>

#include "sketchsat/lang/term.h"

namespace sketchsat {

// The loops and stores of a term in index form, as a sketch that the term satisfies. Auxiliary
// loops are left out. A short sketch takes one line.
std::string LoopNotation(const Term& term);

}  // namespace sketchsat
