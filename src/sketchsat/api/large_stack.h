#pragma once

#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sketchsat {

// Runs `work` on a thread whose stack holds the deepest legal term, for hosts that do not choose
// their own stacks. Until it ends, the calling thread calls `waiting`, which must not throw, many
// times a second. An exception in `work` becomes a status.
absl::Status OnLargeStack(absl::FunctionRef<absl::Status()> work,
                          const std::function<void()>& waiting = {});

}  // namespace sketchsat
