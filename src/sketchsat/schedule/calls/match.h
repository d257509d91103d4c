#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sketchsat/lang/extern.h"
#include "sketchsat/schedule/calls.h"

namespace sketchsat::calls {

// Why a match failed. Of several, the one that came furthest is told.
struct Miss {
  int progress = -1;
  std::string why{};
};

// The arguments of a kCall after its loops.
struct Match {
  std::vector<Term> arguments;
  int copies = 0;  // 1 for each accumulator or literal to be laid out, 2 for each other copy
};

// Matches the extern's pattern against all of `plain`, which is in the form of plain.h. Unless it
// `is_reached`, the program reads the elements under a test that is not part of it.
std::optional<Match> MatchPattern(const Extern& callee, const Term& plain, bool is_reached,
                                  Pending pending, Fresh& fresh, Miss& miss);

}  // namespace sketchsat::calls
