#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::egraph {

// The cost of a node without its children, which may be negative; or infinity to forbid it.
using NodeCost = std::function<double(const IndexedNode&)>;

// A node for each class that some roots need.
struct Selection {
  std::vector<IndexedNode> nodes;  // children before their parents, so there is no cycle
  double tree_cost = 0;            // paying for a node at each use
  double dag_cost = 0;             // paying for it once
};

// Both select from a rebuilt e-graph. They give nothing if a root has no finite term, or if the
// budget runs out before they have any selection: see Budget::exhausted.

// The selection of the least tree cost. If a cycle of negative cost makes terms ever cheaper, it is
// some selection, with a tree_cost of minus infinity.
std::optional<Selection> SelectTree(const EGraph& graph, std::span<const ClassId> roots,
                                    const NodeCost& cost, Budget* budget = nullptr);

// A selection of low DAG cost, never above SelectTree's, in time near-linear in the e-graph. The
// least is NP-hard to find; it is found in e-graphs of up to a few dozen classes.
std::optional<Selection> SelectDag(const EGraph& graph, std::span<const ClassId> roots,
                                   const NodeCost& cost, Budget* budget = nullptr);

}  // namespace sketchsat::egraph
