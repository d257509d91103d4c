#pragma once

#include <optional>

#include "sketchsat/search/planner/planner.h"

// Holds a draft against its goal.
namespace sketchsat::planner {

// Whether it satisfies the sketch as it stands.
bool HasSketch(const Draft& draft);

// The draft as a nest for the stage, if it has the sketch's loops and buffers, and is within the
// stage's bounds. Whatever it lacks goes to the stage's obstacle.
std::optional<Planned> Accept(Draft draft);

}  // namespace sketchsat::planner
