#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/rewrite/term_rule.h"
#include "sketchsat/schedule/moves.h"
#include "sketchsat/sketches/sketch.h"

// Moves as rules of an e-graph, for plain saturation.
namespace sketchsat {

// The moves to make at the root of a term.
using Proposal = std::function<std::vector<moves::Move>(const Term& root)>;
// A rule that makes the proposed moves at the nodes with these ops.
TermRule MoveRule(std::string name, std::vector<Op> ops, Proposal propose);

// Whether the loop `inner` is to move outside the loop `outer`.
using SwapTest = std::function<bool(const Head& outer, const Head& inner)>;
// The four interchanges, and the fission that clears their way.
std::vector<TermRule> InterchangeRules(const SwapTest& wanted);

// The loop rule that a stage names after `using`, free to apply anywhere. Its tiles, if none are
// given, and the ways to run a loop are those that the sketch shows. None if there is no such loop
// rule; an error for the wrong sizes. The table must outlive them.
absl::StatusOr<std::vector<TermRule>> NamedLoopRule(const RuleUse& use, const Sketch& sketch,
                                                    LoopTable& table);

}  // namespace sketchsat
