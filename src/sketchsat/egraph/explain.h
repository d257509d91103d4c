#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sketchsat/egraph/egraph.h"

namespace sketchsat::egraph {

// One rewrite at one place.
struct Step {
  std::string rule;
  bool forward = true;           // or the rule was read from right to left
  std::vector<uint32_t> path{};  // the children to follow from the root to the place
  Expr result{};                 // the whole term afterwards
};

// The rewrites that lead from one term to the other, in a rebuilt e-graph that was made with
// Options::explain. Nothing if it does not show them equal, or needs more than `max_steps` to.
std::optional<std::vector<Step>> Explain(const EGraph& graph, const Expr& from, const Expr& to,
                                         size_t max_steps = 10'000);

}  // namespace sketchsat::egraph
