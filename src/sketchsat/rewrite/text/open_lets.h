#pragma once

#include <span>

#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

struct Opened {
  Term term;               // the very term given, if nothing had to be opened
  bool may_match = false;  // whether the operations of some left side stand anywhere in it
  bool is_whole = true;    // false if it grew too large for all places to be opened
};

// In an e-graph a variable is not equal to its definition, so no pattern sees through a let. This
// replaces reads by the elements that they read, in a closed term in index form, just where that
// lines its operations up with the left side of a rule. The lets stay, read or not, and buffers are
// never opened.
Opened OpenLets(const Term& term, std::span<const RuleInstance> rules);

}  // namespace sketchsat
