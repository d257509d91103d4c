#pragma once

#include <utility>

#include "sketchsat/rules/loops/loop_rules.h"

namespace sketchsat::loops {

// A second run of the loop `map`, which is auxiliary unless there is real work in it.
inline Term Mirror(Head map, VarId index, Term body) {
  map.loop.auxiliary = map.loop.auxiliary || !HasVisibleLoop(body);
  return MakeLoop(std::move(map), index, std::move(body));
}

}  // namespace sketchsat::loops
