#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sketchsat/rewrite/term_rule.h"
#include "sketchsat/search/planner/plan.h"

// The loop rules, each held to the places where a plan calls for it. The plan must outlive them.
namespace sketchsat::planner {

using OriginTest = std::function<bool(Origin)>;
// Whether the loop `inner` is to move outside the loop `outer`.
using SwapTest = std::function<bool(const Head& outer, const Head& inner)>;

// Splits the pieces of the source loops that pass `which`.
TermRule SplitRule(const Plan& plan, OriginTest which);
TermRule LowerRule(const Plan& plan);
TermRule MergeRule(const Plan& plan);
TermRule PartialRule(std::function<bool(const Term& fold)> ready);
// The four interchanges, and the fission that clears their way.
std::vector<TermRule> SwapRules(const SwapTest& wanted);
TermRule DistributeRule(SwapTest wanted);
TermRule HoistRule(Origin loop, std::string array);
TermRule InlineRule(std::string array);
// Makes the plain maps of an array that nobody stored mapSeq, so that the back end keeps them.
TermRule PinRule();

// The size of a term, and much more for each loop that is yet to be split or lowered.
TermCost Unfinished(const Plan& plan);
// That, and more for loops out of order and inputs that are not yet read through a buffer. With no
// guides, it is what lets rules see the furthest term of each class.
TermCost Unsettled(const Plan& plan);

}  // namespace sketchsat::planner
