#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/search/auto/proposal.h"

namespace sketchsat::autoloops {

// The predicted time of what a sketch leads to; nothing if it leads nowhere.
using SketchTimer = absl::FunctionRef<std::optional<double>(const WrittenSketch&)>;

// Sketches with externs, the fastest first: one with the calls that are predicted to pay, and one
// with all that were found. Nest by nest, it times each way to call each extern that fits.
std::vector<Proposal> ProposeCalls(const Placement& placement, SketchTimer time);

}  // namespace sketchsat::autoloops
