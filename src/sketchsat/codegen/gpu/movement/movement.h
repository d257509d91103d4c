#pragma once

#include <cstdint>

#include "sketchsat/codegen/gpu/plan.h"

// The passes that make tiles move quickly between a GPU's memories. No result depends on them.
// They stand in the order in which they run, in the notation of codegen/passes/passes.h.
namespace sketchsat::ir::gpu {

// Moves a mapVec below the loops of a group that it stands around, so that it can be a vector.
//
//   vec p < 4: local i < 64: tile[p][i] = a[i][p]    =>    local i < 64: vec p < 4: ...
void SinkVectorsBelowItems(Function& function);

// Lets the maps of a partial tile run to their trips, where the further steps read within their
// arrays and write only elements that are never used. A tile that is computed from local memory
// then has no test for the edge of the result.
//
//   new acc[64]                                        new acc[64]
//   local i < min(64, n): acc[i] += tile[i]      =>    local i < 64: acc[i] += tile[i]
//   local i < min(64, n): out[i] = acc[i]              local i < min(64, n): out[i] = acc[i]
void RunSpareSteps(Function& function);

// Gives the warps that multiply tiles a copy of their code for when all the tiles are whole. That
// has no tests, so that its loads can be shared and started early.
//
//   warp w < 4: mma over min(16, k - 16*p) steps    =>    if 16*p + 16 <= k: warp w < 4: mma
//                                                         else: the same as before
void SeparateWholeProducts(Function& function);

// Deals the steps of mapLocal loops that fill a local tile to all the work-items of the group,
// dimension 0 fastest, if that takes fewer turns. In a group of 16 by 16:
//
//   local(0) p < 4: local(1) i < 64:             =>    local(1) y < 16: local(0) x < 16:
//     tile[p][i] = a[i][p]                               tile[x%4][4*y + x/4] = ...
void SpreadFills(Kernel& kernel, VarId& next_var);

// Lets a fold load the local tiles of its next step into registers before it computes this one.
// A tile that is whole is loaded without tests.
//
//   for p < k:                                         next = a[0]
//     tile = a[p]                                =>    for p < k:
//     acc += f(tile)                                     tile = next
//                                                        if p+1 < k: next = a[p+1]
//                                                        acc += f(tile)
void PrefetchTiles(Kernel& kernel);

// Loads each operand of tensor cores once for all the unrolled steps that multiply by it.
//
//   unroll i < 4: unroll j < 2:                        unroll j < 2: right[j] = b[j]
//     left = a[i]; right = b[j]                  =>    unroll i < 4:
//     acc[i][j] += left * right                          left = a[i]
//                                                        unroll j < 2: acc[i][j] += left * right[j]
void ShareFragments(Kernel& kernel);

// Lengthens the rows of each local array by the few elements that leave the fewest bank conflicts.
void PadLocalArrays(Kernel& kernel);

// Gives the local tiles of a fold two copies, which its steps use by turns. No barrier then has to
// keep a step from overwriting what the last one still reads. It stays within the memory that every
// device has.
void DoubleLocalTiles(Kernel& kernel, Gpu gpu);

// Lets local arrays share memory if one is dead before the other is first used, with a barrier
// between them. It sets their offsets in the kernel's pool.
void ReuseLocalMemory(Kernel& kernel);

}  // namespace sketchsat::ir::gpu
