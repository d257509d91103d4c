#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sketchsat/egraph/runner.h"

namespace sketchsat::paper {

enum class Substitution : uint8_t {
  kRepresentative,  // at once, on the smallest term of a class
  kExplicit,        // by rules that push a substitution or a shift down a node at a time
};

// Searches from the start of the goal called "reduction", "fission" or "binomial" until the e-graph
// holds its end, in the untyped, curried calculus of the paper's prototype.
std::optional<egraph::RunReport> ReachGoal(std::string_view name, Substitution substitution,
                                           egraph::Budget& budget);

}  // namespace sketchsat::paper
