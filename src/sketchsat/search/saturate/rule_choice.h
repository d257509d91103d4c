#pragma once

#include <span>
#include <vector>

#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/search/stage_context.h"

// Which rules a stage runs, with which sizes and within which bounds.
namespace sketchsat {

// The sizes that a sketch cuts loops or arrays by, in the order in which they stand.
std::vector<Size> SplitSizes(const Sketch& sketch);

// The rules, with each that lacks its sizes once for every choice of them in the stage's sketch.
std::vector<RuleInstance> WithSketchSizes(StageContext& context,
                                          std::span<const RuleInstance> rules);
// Likewise all the user's rules.
std::vector<RuleInstance> UserRulesFor(StageContext& context);
// The error for a rule that is left without sizes.
absl::Status NoSizeFor(const RuleUse& use);

// Those of `within`. Without `using` there are always bounds, which grow with the program.
Bounds BoundsFor(const Stage& stage, const TermGraph& graph);

// Whether `body` has all the arithmetic that the rule's left side has.
bool MayMatch(const RuleInstance& rule, const Term& body);
// Whether one of the rules has added something in a run, in any of its forms.
bool HasApplied(std::span<const RuleInstance> rules, const egraph::RunReport& run);

bool HasNamedLet(const Term& body);
// Whether it has a lowered loop, or storage.
bool HasLowering(const Term& body);

// The library's rules that bring in the splits, lowered loops and storage that a sketch shows.
std::vector<RuleInstance> RulesCalledFor(const Sketch& sketch, const RuleBook& book);

// A part of the sketch that asks for a primitive which is not in `body`, and which no chain of
// these rules can bring in. Null if there is none.
Sketch UnreachablePart(const Sketch& sketch, const Term& body, std::span<const RuleInstance> rules);

}  // namespace sketchsat
