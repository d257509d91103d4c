// The library's errors name no flags. These functions add a note on the flag that would help.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::cli {

// The failure with one more line; an OK status stays as it is.
absl::Status WithNote(const absl::Status& status, std::string_view note);

// For a search that failed after it stopped for this reason.
absl::Status WithAdvice(const absl::Status& status, egraph::StopReason stop);

// For any other failure, going by what it says.
absl::Status WithAdvice(const absl::Status& status);

// Whether a warning says only that the sizes are too small for the sketch.
bool IsAboutSmallSizes(std::string_view warning);

}  // namespace sketchsat::cli
