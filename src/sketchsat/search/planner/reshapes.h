#pragma once

#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/wanted.h"

// The plans for sketches whose loops are not just pieces of the program's. Each changes the steps
// of some loops, and leaves the rest to Realize, before or after. None is found if the sketch does
// not look like it; if a dependence is in the way, the stage's obstacle names it.
namespace sketchsat::planner {

// `reduceSeq t/4: map n/32: reduceSeq 4: …`, where a step reads the neighbours in the last one.
std::vector<Draft> TileInTime(const Draft& draft, const WantedNest& wanted);

// `mapPar m*n: …`
std::vector<Draft> CollapseLoops(const Draft& draft, const WantedNest& wanted);

// `{ map 1: …; map n-1: … }`, where no test turns.
std::vector<Draft> PeelLoops(const Draft& draft, const WantedNest& wanted);

// One nest of the sketch for several of the program's that have the same loops.
std::vector<Draft> FuseSurplusNests(const Draft& draft, const WantedNest& wanted);

// `reduceSeq m: { …; … }`, for nests that have such loops of their own, be they maps or folds.
std::vector<Draft> FuseLoops(const Draft& draft, const WantedNest& wanted);

// `reduceSeq ?: mapPar n: …`, or tiles, for folds of updates.
std::vector<Draft> SkewLoops(const Draft& draft, const WantedNest& wanted);

// For those, and for `auto`.

// Whether it is a fold whose steps are maps that read more than their own element of the last.
bool IsFoldInTime(const Term& loop);

// Fuses loops of one range and kind until only so many nests are left. Outermost loops must pass
// the test. Says whether it fused any.
using LoopPairTest = absl::FunctionRef<bool(const Term&, const Term&)>;
bool FuseAlike(Draft& draft, size_t nests, LoopPairTest is_wanted);

// Realize, for a guess whose obstacles the user need not hear of.
std::vector<Draft> RealizeQuietly(const Draft& draft, const WantedNest& wanted);

// The loop that was made for this part of the sketch, or kNone.
LoopId LoopMadeFor(const Draft& draft, const Sketch& part);
// A plain map or fold with the trip count of `loop` or, unless `keeps_count`, with any.
Sketch PlainLoop(const Sketch& loop, bool is_map, bool keeps_count = true);
// Makes the refusal of a move the stage's obstacle, unless a whole nest has been built.
void Blame(const Draft& draft, const Sketch& part, const std::string& cause, std::string fix = {});

}  // namespace sketchsat::planner
