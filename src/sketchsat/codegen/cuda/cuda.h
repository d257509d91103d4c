#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/codegen.h"

namespace sketchsat {

// A .cu file with the program's kernels. It defines the same function as EmitC's does, beside
// NAME_enqueue and NAME_release. A nest that a GPU cannot run is InvalidArgument.
absl::StatusOr<std::string> EmitCuda(const Program& program, const CodegenOptions& options = {});

}  // namespace sketchsat
