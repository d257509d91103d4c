#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/search/planner/chains.h"
#include "sketchsat/search/planner/tiling.h"
#include "sketchsat/search/planner/wanted.h"

namespace sketchsat::planner {

// Why a nest was not reached.
struct Obstacle {
  Span place{};  // in the sketch
  std::string cause{};
  std::string fix{};
  // How far the attempt came. Of several obstacles, the report names the furthest.
  enum class Phase : uint8_t { kNone, kTripCounts, kOrder, kStores, kLeaf } phase = Phase::kNone;
  Term closest{};
};

struct PlannedLoop {
  Head head;      // its op is kFold or kGenerate; of the rest only `loop` counts
  Sketch wanted;  // null if the sketch leaves it out
  Origin source = 0;
  bool is_partial = false;  // a map that is to be made of a piece of a fold

  Origin origin() const { return head.loop.origin; }
};

// What is to become of one chain of loops. It gates the rules.
struct Plan {
  std::vector<PlannedLoop> loops;  // outermost first
  std::map<Origin, Size> tiles;    // the loops to split, pieces too, and by what
  // What speaks against it, weightiest first: the leaf is not on its chain, the chain is a
  // buffer's, loops that the sketch leaves out, and accesses that its lanes would have to gather.
  std::array<int, 4> drawbacks{};

  std::vector<Origin> Origins() const;
  // The place of a loop in `loops`, or -1.
  int Position(Origin origin) const;
  // The number of planned loops around what stands below `level` wanted ones.
  size_t Depth(size_t level) const;
  // Whether both make the same loops, if maybe in another order.
  bool HasSameLoops(const Plan& other) const;
};

// The part of a term in which a nest is to be found.
struct Scope {
  Origin below = 0;     // a loop that it stands within
  Origin producer = 0;  // a loop of the store that it fills
  // Loops that earlier nests of a sequence have taken.
  std::vector<Origin> taken{};
  bool in_sequence = false;
};

// The ways to make the `wanted` loops of the chains in `scope`, the likeliest first. If there are
// none, `obstacle` says why.
std::vector<Plan> PlanNest(const Term& term, const WantedNest& wanted, const Scope& scope,
                           Obstacle& obstacle);

}  // namespace sketchsat::planner
