#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// An argument of the generated function.
struct Argument {
  enum class Role : uint8_t { kResult, kSize, kInput, kStride };

  Role role = Role::kInput;
  // The name of the size or of the parameter in the source; "out" for a result. A stride
  // follows its array, and has a name that it goes by in a Size.
  std::string source;
  // Which leaf of that parameter or of the result this is; or which dimension's stride.
  int index = 0;
  // Sizes are i64 scalars. Shapes are in terms of the program's size names.
  Leaf leaf;
  // Whether the pointer of this input may also be that of the result's leaf of the same index.
  bool in_place = false;

  bool by_pointer() const { return role == Role::kResult || !leaf.shape.empty(); }
};

// The stride of this dimension of an array. No size of a program can have its name.
Argument StrideOf(const std::string& array, int dimension);

// The generated function: it returns an int, and takes the results, the sizes and the inputs.
struct Signature {
  std::string name;
  std::vector<Argument> arguments;

  // The strides that follow an argument. A dense array has none.
  std::vector<Size> StridesOf(size_t argument) const;
  // The position of the result that an input may be passed for.
  size_t ResultFor(size_t input) const;
  // Whether an argument is such an input, or such a result.
  bool MayAlias(size_t argument) const;
};

// What the generated function returns.
enum ReturnCode : int {
  kReturnOk = 0,
  kReturnBadSizes = 1,
  kReturnNoMemory = 2,
  kReturnDevice = 3
};

}  // namespace sketchsat
