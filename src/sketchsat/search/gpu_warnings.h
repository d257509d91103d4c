#pragma once

#include <string>
#include <vector>

#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// What in the stage's sketch will make its kernels slow on a GPU: lanes that are far apart in
// global memory, or meet in a bank of local memory. None if the result has no loops for a GPU.
std::vector<std::string> GpuWarningsFor(SearchState& search, const Stage& stage,
                                        const Handover& result);

}  // namespace sketchsat
