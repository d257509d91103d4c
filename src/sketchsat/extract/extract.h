#pragma once

#include <functional>
#include <optional>
#include <span>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/extract/sketch.h"

namespace sketchsat::egraph {

// The cost of a term, from its root and the costs of its children; infinity forbids the node. The
// cheapest term is found if the cost never falls as a child's rises, and is at least each child's.
// With any other function, extraction still ends with a term of the sketch.
using CostFunction = std::function<double(const IndexedNode&, std::span<const double> children)>;

// The number of nodes of the term, as a tree.
double TermSize(const IndexedNode& node, std::span<const double> children);

struct Extraction {
  Expr term;
  double cost = 0;
};

// The cheapest term of a class of a rebuilt e-graph that satisfies the sketch. Nothing if there is
// none, or if the budget runs out: see Budget::exhausted. Ties go the same way each time, and at
// one class to the older node or the earlier alternative.
std::optional<Extraction> Extract(const EGraph& graph, ClassId root,
                                  const CostFunction& cost = TermSize, const Sketch& sketch = {},
                                  Budget* budget = nullptr);

}  // namespace sketchsat::egraph
