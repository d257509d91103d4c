#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// What the next step of a strategy can name.
struct StepNames {
  std::vector<std::string> loops{};
  std::vector<std::string> arrays{};
  std::vector<std::string> inputs{};
};

// For the text of a stage with a strategy that succeeds.
StepNames NamesAfter(const Program& program, const std::string& stage);

// The text of a step, which need not be a legal one. There must be a loop. `below` draws a number
// below the one that it is given.
std::string RandomStep(const StepNames& names, absl::FunctionRef<size_t(size_t)> below);

}  // namespace sketchsat
