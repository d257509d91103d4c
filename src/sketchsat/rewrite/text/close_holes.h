#pragma once

#include "sketchsat/frontend/typed_rule.h"

namespace sketchsat {

// Infers which binders each hole may mention: those that stand around it, under one name, wherever
// it occurs. Each becomes an argument of the hole, so `\x -> ?e` on both sides is `\x -> ?e(x)`.
// What a hole matches may then mention no binder of the rule but through its arguments.
TypedRule CloseHoles(TypedRule rule);

}  // namespace sketchsat
