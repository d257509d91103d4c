#pragma once

#include "sketchsat/lang/term.h"

// Questions that lowering asks of a kFold in index form.
namespace sketchsat::ir {

// Whether the accumulator holds arrays, and is small enough to be a local of one thread.
bool HasLocalAccumulator(const Node& fold);

// Whether its steps change only parts of the accumulator, by updates.
bool UpdatesParts(const Node& fold);

// The first of those, unless it is a scan; else null.
Term FirstUpdate(const Node& fold);

// Whether the term has a loop that a GPU deals out.
bool HasDeviceLoop(const Term& term);

// Whether the fold starts sums in tensor cores. They stay there only if nothing else reads its
// accumulator.
bool StartsFragments(const Node& fold);

// The literal or scalar input that every element starts as, if a step reads the accumulator only
// to start the local accumulators of other folds. The first step can then take that instead, which
// spares a pass over memory. Otherwise null.
Term UniformStart(const Node& fold);

// Whether the fold ends a `reduce` that may be reordered: its step is `acc op x`, for a sum, a
// product, a minimum or a maximum of partial results.
bool CombinesPartialResults(const Node& fold);

// Whether the fold is over scalars and is to become straight-line code.
bool Unrolls(const Node& fold);

}  // namespace sketchsat::ir
