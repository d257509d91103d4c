#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/search/strategies/runner.h"

namespace sketchsat::strategies {

struct Retraced {
  std::vector<std::string> steps;
  // How many of the derivation's rewrites those stand for: all, unless no step was found for one.
  size_t rewrites = 0;
};

// Finds steps that take `start` along a derivation. Each is tried before it is kept. `rules` are
// the names of the rules that may have to stand in for one that the derivation reads backwards.
Retraced Retrace(Runner& runner, LoopTable& table, Subject start,
                 std::span<const RewriteStep> derivation, std::span<const std::string> rules);

}  // namespace sketchsat::strategies
