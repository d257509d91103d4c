#pragma once

#include <optional>

#include "sketchsat/codegen/lower/place.h"

namespace sketchsat::ir {

// Where the value of `let` has to lie so that its body is in `place`. Nothing unless the body only
// copies each array of that value once, as it is, by auxiliary loops. Fused loops end like this:
//
//   let t = map(i. ((a, b), c)) in
//   (map°(i. fst fst t[i]), (map°(i. snd fst t[i]), map°(i. snd t[i])))
std::optional<Place> PlaceOfSource(const Node& let, const Place& place);

}  // namespace sketchsat::ir
