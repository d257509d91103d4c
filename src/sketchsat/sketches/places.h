#pragma once

#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// `term` with each parallel loop and each store placed where `sketch` asks for it, so that a back
// end that cannot run it can point there. Those of one kind are paired in the order of the text.
Term WithSketchPlaces(const Term& term, const Sketch& sketch);

}  // namespace sketchsat
