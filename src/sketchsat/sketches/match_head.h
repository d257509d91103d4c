#pragma once

#include "sketchsat/lang/term.h"
#include "sketchsat/sketches/sketch.h"

// What a sketch asks of one node. Heads are as TermPool keeps them.
namespace sketchsat {

// Whether two sizes are one when every `/` rounds up, as it does in a trip count.
bool SameCount(const Size& a, const Size& b);

// Whether `type` is `pattern`, in which each unknown matches anything.
bool TypeMatches(const Type& pattern, const Type& type);

// Whether a node with the op of a kNode has what else that asks for.
bool NodeMatches(const SketchNode& sketch, const Head& head);

// Whether a loop, which is a map or a reduction as a kLoop asks, has its kind and trip count.
bool LoopMatches(const SketchNode& sketch, const Head& head);

}  // namespace sketchsat
