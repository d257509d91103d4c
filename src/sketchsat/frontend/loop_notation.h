#pragma once

#include <string>

#include "sketchsat/lang/term.h"

namespace sketchsat {

// A loop over indices as a sketch would write it: `mapPar m/32`.
std::string LoopText(const Head& loop);

// The loops and stores of a term in index form, as a sketch that the term satisfies. Auxiliary
// loops are left out.
std::string LoopNotation(const Term& term);
// The same on one line, with `?` for what the loops compute.
std::string NestText(const Term& term);

}  // namespace sketchsat
