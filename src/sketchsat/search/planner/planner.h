#pragma once

#include <string>
#include <vector>

#include "sketchsat/search/planner/draft.h"

// The planner reads a loop sketch as a list of moves. wanted.h lays the sketch out, plan.h assigns
// its loops to pieces of the program's, and realize.h makes the moves.
namespace sketchsat::planner {

struct Planned {
  Draft draft;
  // If not, it has the sketch's loops and buffers but not its leaves, which rules may yet give it.
  bool satisfies = true;
  // The arrays that have a buffer, and are also computed whole for readers outside it.
  std::vector<std::string> computed_twice{};
  // Of a nest that `auto` has chosen: the sketch that it wrote, and others that came close.
  std::optional<WrittenSketch> written{};
  std::vector<RunnerUp> runners_up{};
};

// Whether it has a tile, an interchange, a lowered loop or a buffer.
bool IsScheduled(const Term& term);

// Nests for the `goal` that are equal to `program`, which is in index form and must outlive
// them. If earlier stages have shaped its loops, `unscheduled` is the body from before them, and
// else null. What gets in the way goes to the stage's obstacle.
std::vector<Planned> PlanNests(StageContext& context, const Program& program,
                               const Term& unscheduled, const Sketch& goal);

}  // namespace sketchsat::planner
