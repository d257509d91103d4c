#pragma once

#include <optional>
#include <span>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/plan.h"

// Splits, lowers and orders a chain of loops as a plan says.
namespace sketchsat::planner {

// With one derived guide for each move.
std::optional<Obstacle> ArrangeByGuides(Draft& draft, const Plan& plan);

// In one saturation, beside `more` rules, towards `goal`.
bool ArrangeAtOnce(Draft& draft, const Plan& plan, std::span<const TermRule> more,
                   const Sketch& goal);

// Whether the term has the planned loops already.
bool IsArranged(const Term& term, const Plan& plan);

}  // namespace sketchsat::planner
