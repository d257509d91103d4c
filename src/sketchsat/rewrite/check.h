#pragma once

#include <cstdint>
#include <string>

#include "sketchsat/rewrite/rule_book.h"

namespace sketchsat {

struct RuleCheck {
  int instances = 0;           // that met the rule's conditions, and were run
  std::string counterexample;  // indented lines; empty if there was none
};

// Runs both sides of a rule on random well-typed instances, the smallest first.
RuleCheck CheckRule(const TextRule& rule, int instances = 400, uint64_t seed = 1);

}  // namespace sketchsat
