#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sketchsat/egraph/runner.h"

namespace sketchsat {

// The pictures of a report, as SVG. Their colours are left to the page's style sheet.

// An e-graph that egraph::ToJson wrote, with a row of classes for each distance from the root.
std::string DrawEGraph(std::string_view json);

// E-nodes and e-classes after each iteration.
std::string DrawGrowth(std::span<const egraph::IterationReport> iterations);

// Text that stays text in HTML or SVG.
std::string Escape(std::string_view text);

}  // namespace sketchsat
