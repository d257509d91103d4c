#pragma once

#include <string>

#include "sketchsat/search/planner/plan.h"

namespace sketchsat::planner {

// Whether `path` reads the array that `store` is about.
bool IsReadOf(const Term& path, const WantedStore& store);

// `scope` with the array staged at its top, in the layout that the producer's maps ask for. The
// loops that fill the buffer are numbered from `first`. Null if that cannot be, and then `obstacle`
// says why.
Term StageAsWanted(const Term& scope, const WantedStore& store, Origin first, Fresh& fresh,
                   Obstacle& obstacle);

}  // namespace sketchsat::planner
