#pragma once

#include <vector>

#include "sketchsat/search/planner/planner.h"

// `auto` writes the sketch that the user did not, and the planner follows that like any other. So
// what it chose can be printed, changed and given back.
//
//   placements.h   tries places for the program's arrays, and for each
//   proposal.h     walks the nests that result, and for each band of loops
//   choices.h      scores tiles, orders, lanes, copies and threads by the thousand (band.h);
//   band_text.h    spells the best ones as parts of a sketch.
//   gpu/           takes the place of the last three for a GPU.
//   reshaped.h     adds placements whose loops have other steps, and calls.h sketches with externs.
namespace sketchsat::autoloops {

// Like planner::PlanNests for the stage's sketch, which has `auto` in it. It gives one nest for
// each alternative: the fastest by prediction, which is the sketch's own if no proposal is faster.
std::vector<planner::Planned> ChooseNests(StageContext& context, const Program& program,
                                          const Term& unscheduled);

}  // namespace sketchsat::autoloops
