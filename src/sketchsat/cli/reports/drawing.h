#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sketchsat/egraph/runner.h"

namespace sketchsat::cli {

// The pictures of a report, as SVG. Their colours are left to the page's style sheet.

struct DrawnNode {
  std::string label;
  std::vector<int> children;  // classes, by their place
};
using DrawnClass = std::vector<DrawnNode>;

// The classes of an e-graph that egraph::ToJson wrote, the root first.
std::vector<DrawnClass> ReadClasses(const std::string& egraph_json);

// A row of classes for each distance from the root.
std::string DrawEGraph(const std::vector<DrawnClass>& classes);

// E-nodes and e-classes after each iteration.
std::string DrawGrowth(std::span<const egraph::IterationReport> iterations);

// Text that stays text in HTML or SVG.
std::string Escape(std::string_view text);

}  // namespace sketchsat::cli
