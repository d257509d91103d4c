#pragma once

#include "absl/status/status.h"
#include "sketchsat/codegen/gpu/plan.h"

// The steps of ArrangeWarps. Loops within each other share the warps of a group, or the lanes of a
// warp, as the digits of a number do: the main nest says how many each level has. Every other loop
// is cut or joined to fit those levels, so that the later passes see only axes.
//
//   mapLane 8: mapLane 4: main                   lane(0) 8: lane(1) 4: main
//   mapLane i < 32: other(i)               =>    lane(0) a < 8: lane(1) b < 4: other(4*a + b)
namespace sketchsat::ir::gpu {

// Fails unless tensor cores can compute each nest of kFragment loops that has a fold in it.
absl::Status CheckTileProducts(const Block& body);

// Turns those nests into operations on fragments. An array that only they use, tile by tile, stays
// in fragments. A tile that is partial, unaligned or computed passes through a stage, which loops
// of lanes fill and empty. The warps have their levels by now, and the lanes not yet.
void UseFragments(Kernel& kernel);

// Where code outside the loops of lanes reads an array that each lane wrote a part of, lets it get
// the values by shuffles. The array can then be private.
//
//   lane l < 32: acc[l] += x[l]                  lane l < 32: acc[l] += x[l]
//   out = (acc[0] + acc[16]) + ...         =>    lane l < 32: own = acc[l]
//                                                shuffle l < 32: own = own + other
//                                                out = own
void UseShuffles(Kernel& kernel, VarId& next_var);

// Whether it is a loop of this kind that deals its steps out, which a shuffle does not.
inline bool IsSpreadOver(const Stmt& stmt, LoopKind kind) {
  return stmt.is_loop(kind) && !IsShuffle(stmt);
}

// An auxiliary loop of lanes, which has no level yet.
Stmt ForLanes(VarId var, const Size& end, const Size& trips, Block body);

}  // namespace sketchsat::ir::gpu
