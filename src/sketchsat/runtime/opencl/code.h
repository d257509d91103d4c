#pragma once

#include "absl/status/statusor.h"
#include "sketchsat/runtime/kernel.h"

namespace sketchsat {

// The OpenCL host code of a program that holds no params. A call counts as taking the time that its
// kernels ran on the device, by their profiling events: building and copying are left out.
absl::StatusOr<KernelCode> OpenClCode(const Program& program, const Passing& passing = {});

}  // namespace sketchsat
