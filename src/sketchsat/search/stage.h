#pragma once

#include <optional>

#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// Whether the planner works out the stage's moves: its sketch is a loop nest, and it has no
// `using`.
bool IsPlanned(const Stage& stage);

// The stage with these values in place of its params.
Stage StageWithValues(Stage stage, const SizeValues& params);

// The program that the stage ends with. If there is none, the context's obstacle says why.
std::optional<Handover> RunStage(StageContext& context);

}  // namespace sketchsat
