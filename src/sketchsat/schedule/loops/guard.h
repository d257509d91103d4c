#pragma once

#include "sketchsat/lang/size.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::loops {

// The part of `whole`, a result of `map`, that one iteration of it makes.
Term PartOf(const Term& whole, const Node& map, Fresh& fresh);

// `loop` with its limit cut to its span. Within a branch, only the test may have kept it so.
Term WithinSpan(const Term& loop);

// The body of `loop` for the steps that cover its first `limit` elements. In later steps a fold
// hands on its accumulator, and a map gives zeros. The test goes below the loops that the body
// starts with, whose limits may imply it, so that they can still be interchanged.
Term BodyUpTo(const Node& loop, const Size& limit, Fresh& fresh);

}  // namespace sketchsat::loops
