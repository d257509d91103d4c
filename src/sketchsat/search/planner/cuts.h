#pragma once

#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/wanted.h"

namespace sketchsat::planner {

// The program with its loops cut where tests on their indices turn, in each way that could give the
// nests of a sequence, those with the fewest cuts first. If the trip counts have been the obstacle,
// its advice comes to say which cuts there are.
std::vector<Draft> CutForms(const Draft& draft, const WantedNest& wanted);

}  // namespace sketchsat::planner
