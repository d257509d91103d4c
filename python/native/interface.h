// What a kernel takes and gives, and the sizes that the shapes of a call stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "python/native/array.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/program.h"

namespace sketchsat::python {

// One array or scalar of the result or of a parameter.
struct Slot {
  std::string owner;  // the parameter, or "out"
  std::string label;  // for messages
  Leaf leaf;
  ElementType type;
  // The slot of the result that this one, of a parameter of the result's type, may be the array of.
  std::optional<size_t> may_be{};
};

struct Interface {
  explicit Interface(const Program& program);

  Program header;  // without its body
  Type result;
  // Those of the result, and then those of the parameters.
  std::vector<Slot> slots;
  size_t results = 0;
  // Where each parameter's slots begin, and where the last one's end.
  std::vector<size_t> starts;
};

struct Dimensions {
  std::vector<int64_t> sizes;  // in the program's order
  std::vector<Extents> result_shapes;
};

// `arrays` has an entry for each slot: null, or an array of the slot's rank. Throws Error, with the
// cause, unless they and the `given` sizes settle all sizes and meet the program's conditions.
Dimensions SolveSizes(const Interface& interface, std::span<const Layout* const> arrays,
                      SizeValues given);

// "a holds [3][4]f64, but matmul takes [m][k]f32"
std::string Mismatch(const Interface& interface, size_t slot, const Layout& array);

}  // namespace sketchsat::python
