#pragma once

#include <functional>
#include <span>
#include <string>

#include "sketchsat/egraph/egraph.h"

namespace sketchsat::egraph {

// What to call a node, without its children.
using NodeLabel = std::function<std::string(const Node&)>;

// A rebuilt e-graph in the egraph-serialize format, in which each node costs 1.
std::string ToJson(const EGraph& graph, std::span<const ClassId> roots, const NodeLabel& label);

// The same for Graphviz, with a box around each class.
std::string ToDot(const EGraph& graph, std::span<const ClassId> roots, const NodeLabel& label);

}  // namespace sketchsat::egraph
