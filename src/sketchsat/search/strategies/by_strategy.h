#pragma once

#include <optional>

#include "sketchsat/search/stage_context.h"

namespace sketchsat::strategies {

// Runs the stage's strategy, and checks its sketch. If either fails, the obstacle says why.
std::optional<Handover> RunStrategy(StageContext& context);

}  // namespace sketchsat::strategies
