#pragma once

#include "sketchsat/extract/sketch.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// The sketch in the engine's terms, for a rebuilt graph as it is now. It cannot say what a term
// must not hold, so `inline` is left to the cost.
egraph::Sketch CompileSketch(const Sketch& sketch, const TermGraph& graph, bool index_loops_only);

}  // namespace sketchsat
