#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/search/auto/proposal.h"

// `auto` for a GPU. A band has few sensible shapes there (shapes.h), so each is built and its
// kernels are judged as they are, padding, barriers and all.
namespace sketchsat::autoloops {

// The predicted time of a sketch; nothing if it cannot be built.
using GpuJudge = absl::FunctionRef<std::optional<double>(const WrittenSketch&)>;

// Tries the shapes of one band after another, and keeps each that is faster. It asks the judge at
// most `tries` times, and counts those down. Gives all that could be built.
std::vector<Proposal> ProposeForGpu(const Placement& placement, GpuJudge judge, int64_t& tries);

}  // namespace sketchsat::autoloops
