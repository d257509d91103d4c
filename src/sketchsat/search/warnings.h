#pragma once

#include <string>
#include <vector>

#include "sketchsat/search/prediction.h"

namespace sketchsat {

// What is wrong with a sketch that will run badly, each as `file:line:column: warning: ...` with a
// fix. `result` is what the stage ended with, and `prediction` is of that.
std::vector<std::string> WarningsFor(SearchState& search, const Stage& stage,
                                     const Handover& result, const Prediction& prediction);

}  // namespace sketchsat
