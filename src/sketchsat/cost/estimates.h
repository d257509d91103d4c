#pragma once

#include "sketchsat/lang/program.h"

namespace sketchsat {

// A value for each of the program's sizes: the one that is `given`, or else a guess. The guesses
// make its arguments large, but no larger than about a million elements.
SizeValues EstimateSizes(const Program& program, const SizeValues& given);

}  // namespace sketchsat
