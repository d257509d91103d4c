#pragma once

#include "sketchsat/codegen/ir/ir.h"

// Each pass keeps the function's results. passes.cc lists them in the order in which they run.
namespace sketchsat::ir {

// Resolves the minima, quotients and conditions that the loops' ranges decide, and turns a guard
// that is all of a loop's body into the loop's bounds.
void Simplify(Function& function);
// The same for a block at a place where `facts` hold.
void Simplify(Block& block, Facts& facts);

// Removes buffers that nothing reads, with their stores and the loops that are then empty.
void RemoveDeadCode(Function& function);

// Where nests in a row each read a sliding window of lines from kScratch buffers that the earlier
// ones fill, runs them in one loop and keeps only the window's lines. If the last is
// parallel, each thread does so for strips of it.
void SlideWindows(Function& function);

// Leaves each kVec loop with constant trips of at most `widest`, and a body of kValue declarations
// and stores alone. It moves the loop below the loops inside it, or makes it plain if it cannot.
void SinkVectorLoops(Function& function, int widest);

// Where a plain map holds just a kVec loop, and the two walk along one dimension, gives the kVec
// loop enough of the steps to fill a vector of `bytes`.
void WidenVectorLoops(Function& function, int bytes);

// A register tile of fewer vectors than it takes to hide the latency of its arithmetic is computed
// together with a neighbour that reads some of the same data. Runs after SinkVectorLoops.
void PairTiles(Function& function);

// Gives full tiles and the interior of padded arrays code of their own, without guards or clamps.
// The general code is not split any further, so the function grows by a sum and not a product.
void SeparateEdges(Function& function);

// Moves library calls that are the same in all steps of a loop before it. C compilers do not, since
// such a call may set errno.
void HoistInvariantCalls(Function& function);

// Replaces unrolled maps over straight-line code by copies of it, inside its kVec loop if it has
// one, so that the copies can share what they have in common. The C compiler unrolls the others.
void UnrollMaps(Function& function);

// In kVec loops, names the loads below a condition, clamping those that could otherwise leave their
// buffer. A choice whose branches then load nothing can be made for all lanes at once.
void HoistSafeLoads(Function& function);

// Computes once what a run of declarations and stores computes more than once.
void ShareSubexpressions(Function& function);

// All the passes for C.
void OptimizeForC(Function& function);

}  // namespace sketchsat::ir
