#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/gpu/plan.h"

namespace sketchsat::ir::opencl {

// The part of a host file that is the same for every program: its includes, and the functions that
// build and launch the kernels described by the tables between the two.
extern const char* const kHostIncludes;
extern const char* const kHostSupport;

// The plan's kernels. Each takes its `buffers`, all the sizes, the indices of its `host_loops`, and
// its workspaces, in that order.
absl::StatusOr<std::string> PrintKernels(const gpu::Plan& plan);

// The C file that embeds and launches them.
absl::StatusOr<std::string> PrintHost(const gpu::Plan& plan);

}  // namespace sketchsat::ir::opencl
