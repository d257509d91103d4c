#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/planner/wanted.h"

namespace sketchsat::planner {

struct PlannedLoop {
  LoopId id = LoopId::kNone;
  LoopId source = LoopId::kNone;  // the loop that it is a piece of, or itself
  Sketch wanted;                  // null if the sketch leaves it out
  bool is_map = true;
  bool is_partial = false;  // a map that is to be made of a piece of a fold
  LoopKind kind = LoopKind::kPlain;
  uint8_t dimension = 0;

  // The move that makes `loop` run as planned, unless it does, or is yet to be made a map.
  std::optional<moves::Lower> LoweringOf(const Head& loop) const;
};

// What speaks against a plan, weightiest first.
struct Drawbacks {
  bool lacks_leaf = false;    // its chain does not compute what the sketch's leaf says
  bool fills_buffer = false;  // its chain belongs to a buffer, not to the result
  int left_out = 0;           // loops that the sketch does not mention

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with
  friend auto operator<=>(const Drawbacks&, const Drawbacks&) = default;
};

// What is to become of one chain of loops.
struct Plan {
  std::vector<PlannedLoop> loops;    // outermost first
  std::vector<moves::Split> splits;  // coarse to fine for each source loop
  Drawbacks drawbacks{};
  int unlikely_readings = 0;  // see Tiling
  // The accesses that would not be side by side along its lanes, or else its innermost loop.
  int strided = 0;
  bool has_open_lanes = false;  // whether the sketch hardly says which loop they belong to

  std::vector<LoopId> Ids() const;
  // The loops that those are pieces of, each once.
  std::vector<LoopId> Sources() const;
  // The place of a loop in `loops`, or -1.
  int Position(LoopId id) const;
  // The split of this loop, or null.
  const moves::Split* SplitOf(LoopId id) const;
  // The number of planned loops around what stands below `level` wanted ones.
  size_t Depth(size_t level) const;
  // Whether both make the same loops, if maybe in another order.
  bool HasSameLoops(const Plan& other) const;
};

// The part of a term in which a nest is to be found.
struct Scope {
  Anchor anchor{};
  // Loops that earlier nests of a sequence have taken.
  std::vector<LoopId> taken{};
  bool in_sequence = false;
};

// The ways to make the `wanted` loops of the chains in `scope`, the likeliest first. If there are
// none, `obstacle` says why.
std::vector<Plan> PlanNest(const Draft& draft, const WantedNest& wanted, const Scope& scope,
                           Obstacle& obstacle);

// The sketch of the very loop with this id, over `body` or over anything.
Sketch LoopSketch(LoopId id, bool is_map, LoopInfo how, Sketch body = nullptr);

}  // namespace sketchsat::planner
