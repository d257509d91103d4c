#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/search/strategies/runner.h"

namespace sketchsat::strategies {

struct Retraced {
  std::vector<std::string> steps;
  Subject result;
};

// Finds steps that take `start` along a derivation. Each is tried before it is kept. `rules` are
// the names of the rules that may have to stand in for one that the derivation reads backwards.
std::optional<Retraced> Retrace(Runner& runner, LoopTable& table, Subject start,
                                std::span<const RewriteStep> derivation,
                                std::span<const std::string> rules);

}  // namespace sketchsat::strategies
