#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/search/search.h"

namespace sketchsat::strategies {

// Searches, and gives a `.sketch` file whose strategy leads to the same result. The file has been
// run to make sure of that. Where no steps are found for what rules did in a stage, the stages up
// to that one stay searches.
absl::StatusOr<std::string> Freeze(const Program& program, Schedule schedule,
                                   SearchOptions options);

}  // namespace sketchsat::strategies
