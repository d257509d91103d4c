#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "sketchsat/lang/type.h"

namespace sketchsat::ir::opencl {

// Whether OpenCL C, its API or the generated host code keeps this name for itself.
bool IsReserved(absl::string_view name);
// Whether a function of this name would collide with the API or with the host code's own.
bool IsTakenOnHost(absl::string_view name);

// `float`, `uchar`, `long4`. A `bool` is a byte.
std::string TypeName(Scalar scalar, int lanes = 1);
// `code` with C's type names replaced by those.
std::string WithOpenClTypes(absl::string_view code);

// The macro that says how many work-items the groups of a kernel have in a dimension.
std::string ItemsMacro(size_t kernel, int dimension);

}  // namespace sketchsat::ir::opencl
