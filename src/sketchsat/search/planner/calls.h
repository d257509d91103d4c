#pragma once

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/plan.h"

// The externs that a sketch names. What does not fit goes to the stage's obstacle.
namespace sketchsat::planner {

// Whether the extern among the loops of a plan that has been followed, if there is one, fits them.
// Its operands may yet be stored.
bool CallFits(const Draft& draft, const Plan& plan);

// Makes each call of the goal that has loops. That comes last, as no move reaches into a call.
void MakeCalls(Draft& draft);

}  // namespace sketchsat::planner
