#pragma once

#include <span>
#include <vector>

#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// The sizes that a sketch cuts loops or arrays by, in the order in which they stand.
std::vector<Size> SplitSizes(const Sketch& sketch);

// The library's rules that bring in the splits, lowered loops and storage that a sketch shows.
std::vector<RuleInstance> RulesCalledFor(const Sketch& sketch, const RuleBook& book);

// A part of the sketch that asks for a primitive which is not in `body`, and which no chain of
// these rules can bring in. Null if there is none.
Sketch UnreachablePart(const Sketch& sketch, const Term& body, std::span<const RuleInstance> rules);

}  // namespace sketchsat
