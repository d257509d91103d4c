// A `.npy` file is refused, or else it holds a tensor that is written and read back as it was.

#include "fuzz/fuzzer.h"
#include "sketchsat/runtime/npy.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  const absl::StatusOr<Tensor> tensor = ParseNpy(bytes);
  if (!tensor.ok()) return;
  uint64_t count = 1;
  for (const int64_t length : tensor->shape) count *= length;
  Require(count == static_cast<uint64_t>(tensor->count()), "the shape does not fit the data");
  Require(ParseNpy(FormatNpy(*tensor)) == tensor, "it does not read back");
}

}  // namespace sketchsat
