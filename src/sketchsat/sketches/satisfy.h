#pragma once

#include "sketchsat/egraph/limits.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// Beyond what a user can write, a kLoop with a LoopId matches only loops of that id.

struct SketchOptions {
  bool index_loops_only = false;  // whether loop notation passes over kMap and kReduce
  egraph::Budget* budget = nullptr;
  // The e-nodes that Extract may use; all if it is null.
  std::function<bool(const egraph::IndexedNode&)> allowed{};
};

// Whether the root of a rebuilt graph holds a term of the sketch. False if the budget runs out.
bool Satisfies(const TermGraph& graph, const Sketch& sketch, const SketchOptions& options = {});

// Whether one closed term is of the sketch. A pool that has seen the term makes it quicker.
bool Satisfies(const Term& term, const Sketch& sketch, const SketchOptions& options = {},
               TermPool* pool = nullptr);

// The cheapest such term of the root. Null if there is none, or if the budget runs out.
Term Extract(const TermGraph& graph, const Sketch& sketch, const TermCost& cost,
             const SketchOptions& options = {});

// How near the root comes to a sketch that it does not satisfy.
struct NearMiss {
  Sketch reached;  // the sketch as far as it is satisfied, outside in, with `?` for the rest
  Sketch unmet;    // the first part that could not be added
};
NearMiss FindNearMiss(const TermGraph& graph, const Sketch& sketch,
                      const SketchOptions& options = {});

}  // namespace sketchsat
