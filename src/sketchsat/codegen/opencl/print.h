#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::opencl {

// The plan's kernels. Each takes its `buffers`, all the sizes, the indices of its `host_loops`, and
// its workspaces, in that order.
absl::StatusOr<std::string> PrintKernels(const gpu::Plan& plan);

// The C file that embeds and launches them.
absl::StatusOr<std::string> PrintHost(const gpu::Plan& plan);

}  // namespace sketchsat::ir::opencl
