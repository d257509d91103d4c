#pragma once

#include <string>

#include "sketchsat/lang/program.h"
#include "tests/random/choices.h"

namespace sketchsat {

// The text of a well-typed program, drawn from every primitive that C can run. On small whole
// numbers its floats stay whole, so that fusing or regrouping its arithmetic changes no result.
std::string RandomProgram(Choices& choices);

// The text of a loop sketch made by splitting, shuffling and lowering one nest of `program`, with
// stores. It need not be a legal one.
std::string RandomSketch(const Program& program, Choices& choices);

}  // namespace sketchsat
