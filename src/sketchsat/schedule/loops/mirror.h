#pragma once

#include <utility>

#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {

// A second run of the loop `map`, which is auxiliary unless there is real work in it.
// Then it is a loop of its own, and has no id of its own yet.
inline Term Mirror(Head map, VarId index, Term body) {
  map.loop.auxiliary = map.loop.auxiliary || !HasVisibleLoop(body);
  if (!map.loop.auxiliary) SetId(map.loop, CopyOf(IdOf(map)));
  return MakeLoop(std::move(map), index, std::move(body));
}

}  // namespace sketchsat::loops
