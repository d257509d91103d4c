#pragma once

#include <string>

#include "sketchsat/lang/term.h"

namespace sketchsat::nests {

// A loop over indices as a sketch would write it: `mapPar m/32`.
std::string LoopText(const Head& loop);

// The visible loops and the stores of a term in index form.
std::string NestText(const Term& term);

}  // namespace sketchsat::nests
