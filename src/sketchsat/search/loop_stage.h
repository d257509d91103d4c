#pragma once

#include <optional>

#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/planner/plan.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// What one stage hands to the next.
struct Handover {
  Program program;
  Term unscheduled{};  // its body before any loop sketch shaped it; null if none has
};

// Runs a stage whose sketch is a loop nest and that names no rules. If it is not reached,
// `obstacle` says why.
std::optional<Handover> RunLoopStage(const StageContext& context, const Handover& from,
                                     const Stage& stage, const SizeValues& params,
                                     planner::Obstacle& obstacle);

}  // namespace sketchsat
