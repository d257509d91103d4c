#pragma once

#include <span>
#include <vector>

#include "sketchsat/search/stage_context.h"

// Brings programs and rules into index form, where they meet however each was spelled.
namespace sketchsat {

// The stage's program with its body in index form, which joins the e-graph. Nothing is fused yet.
Program LoadIndexForm(StageContext& context);

// What the rules say about index form: their index forms, and those that match it as they stand.
std::vector<RuleInstance> IndexRules(std::span<const RuleInstance> written);

// `term` with its lets opened wherever one of the index rules could then match. Null if none can
// match anywhere.
Term OpenForRules(StageContext& context, const Term& term, std::span<const RuleInstance> rules);

// The spelling of the stage's program that the index rules are to see, which joins the e-graph.
// Null if none of them can match.
Term LoadOpened(StageContext& context, std::span<const RuleInstance> rules);

}  // namespace sketchsat
