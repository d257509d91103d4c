#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat {

// Runs a phase before or after a search, which gets `seconds` of the time limit. It stops the phase
// when it is cancelled (Cancelled) or out of time or memory (DeadlineExceeded, Aborted). `doing` is
// the subject of that error.
absl::Status WithinLimits(const egraph::Limits& limits, double seconds, std::string_view doing,
                          absl::FunctionRef<absl::Status()> phase);

// Likewise for loading a program. That gets the whole time limit, and at least
// enough for ordinary input, so that a tiny limit still gives the report of a search.
absl::Status LoadWithinLimits(const egraph::Limits& limits, absl::FunctionRef<absl::Status()> load);

}  // namespace sketchsat
