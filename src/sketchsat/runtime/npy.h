#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sketchsat/interpret/tensor.h"

namespace sketchsat {

// Reads NumPy's `.npy` format, in any version, element order and byte order.
absl::StatusOr<Tensor> ParseNpy(std::string_view bytes);

// The bytes that numpy.save would write.
std::string FormatNpy(const Tensor& tensor);

}  // namespace sketchsat
