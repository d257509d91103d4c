#pragma once

#include <cstdint>
#include <vector>

#include "sketchsat/lang/term.h"

namespace sketchsat::ir {

// How a step of a fold may overwrite one leaf of its accumulator. A later value allows more.
enum class Update : uint8_t {
  kIntoCopy,     // it may read an element that it has already changed
  kInPlace,      // it reads other elements, but only before they change, or those that do not
  kElementwise,  // each element is read just for itself
};

// That of each leaf, for a kFold in index form. Both of these steps are kInPlace:
//
//   let total = sum(a) in generate(n, \i -> a[i] / total)
//   generate(n, \i -> if i == step then a[i] + a[i - 1] else a[i])
std::vector<Update> UpdatesOf(const Node& fold, Fresh& fresh);

}  // namespace sketchsat::ir
