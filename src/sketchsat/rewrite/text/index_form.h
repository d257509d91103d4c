#pragma once

#include <optional>

#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

// The rule as it reads on programs in index form, so that it matches however a program is spelled.
// Nothing if it cannot be put so, says nothing there, or reads just as it was written.
//
// Four steps lead there, each to a rule that follows from the one before:
//  1. Both sides go to index form, with their arrays inlined.
//  2. Maps that both sides have outermost are dropped, which leaves a rule about one element.
//  3. The elements that are read of an array variable become a function of the loop indices, so
//     they match a view of an array, or a computation, as well as the array itself.
//  4. Each loop may end early, as in a partial tile.
//
// So this rule
//
//   map(\row -> reduce(add, 0.0, map(mul(?c), row)), ?xs)
//     => map(\row -> ?c * reduce(add, 0.0, row), ?xs)
//
// becomes
//
//   fold(?n |> upTo(?l), 0.0, \p a -> a + ?c * ?x(p))
//     => ?c * fold(?n |> upTo(?l), 0.0, \p a -> a + ?x(p))
std::optional<RuleInstance> InIndexForm(const RuleInstance& rule);

// Whether neither side has a loop or a view: such a rule cannot change a program's loops.
bool IsScalarRule(const TypedRule& rule);
// Whether the left side can match a term in index form: it has no `map`, `reduce` or view.
bool MatchesIndexForm(const TypedRule& rule);

}  // namespace sketchsat
