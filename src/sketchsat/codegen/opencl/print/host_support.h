#pragma once

#include "absl/strings/string_view.h"

namespace sketchsat::ir::opencl {

// The part of a host file that is the same for every program: its includes, and the functions that
// build and launch the kernels described by the tables between the two.
absl::string_view HostIncludes();
absl::string_view HostSupport();

}  // namespace sketchsat::ir::opencl
