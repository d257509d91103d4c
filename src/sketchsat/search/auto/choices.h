#pragma once

#include <vector>

#include "sketchsat/search/auto/band.h"

namespace sketchsat::autoloops {

struct Scored {
  Choice choice;
  double seconds = 0;
};

// A few good ways to run the band that differ from each other, the fastest first. There is at least
// one. It tries every register tile as if all data were in the first cache, and improves the most
// promising ones step by step: by their order, cache tiles, copies and threads.
std::vector<Scored> BestChoices(const Band& band, const Machine& machine);

}  // namespace sketchsat::autoloops
