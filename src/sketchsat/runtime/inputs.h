#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Whether there is memory for two copies of this many bytes.
using MemoryTest = absl::FunctionRef<bool(size_t bytes)>;

// What to run a program on. Sizes that are not given are read off the shapes of the data, and
// parameters that are not given get random data. Whatever does not fit the program is named in an
// InvalidArgument status.
absl::StatusOr<Arguments> BindInputs(const Program& program, SizeValues sizes,
                                     std::vector<GivenInput> given, uint64_t seed, MemoryTest fits);

// `sizes`, and those that the shapes of the data show. Data that does not fit shows none.
SizeValues InferredSizes(const Program& program, SizeValues sizes,
                         const std::vector<GivenInput>& given);

// In the language's spelling: `[3][4]f32`.
std::string TypeName(const Tensor& tensor);

}  // namespace sketchsat
