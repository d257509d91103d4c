#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// An argument of the generated function.
struct Argument {
  enum class Role : uint8_t { kResult, kSize, kInput };

  Role role = Role::kInput;
  // The name of the size or of the parameter in the source; "out" for a result.
  std::string source;
  // Which leaf of that parameter or of the result this is.
  int index = 0;
  // Sizes are i64 scalars. Shapes are in terms of the program's size names.
  Leaf leaf;

  bool by_pointer() const { return role == Role::kResult || !leaf.shape.empty(); }
};

// The generated function: it returns an int, and takes the results, the sizes and the inputs.
struct Signature {
  std::string name;
  std::vector<Argument> arguments;
};

// What the generated function returns.
enum ReturnCode : int {
  kReturnOk = 0,
  kReturnBadSizes = 1,
  kReturnNoMemory = 2,
  kReturnDevice = 3
};

}  // namespace sketchsat
