#pragma once

#include <optional>

#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// Runs a stage that has `using`, or whose sketch is no loop nest: saturates until the sketch holds,
// and extracts. Without `using`, the rules are the library's algebra, those that the sketch calls
// for, and the user's. An unknown rule is a Failure.
std::optional<Handover> SaturateUntilReached(StageContext& context);

}  // namespace sketchsat
