#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/codegen.h"

namespace sketchsat {

// Whether the program has a loop that only a GPU can run, such as a mapGlobal.
bool UsesOpenCl(const Program& program);

// The program as OpenCL 1.2 kernels. A nest that OpenCL cannot run is InvalidArgument.
absl::StatusOr<std::string> EmitOpenCl(const Program& program, const CodegenOptions& options = {});

// A C11 file that holds those kernels and defines the same function as EmitC's does, beside
// NAME_enqueue and NAME_release. Link it with `-lOpenCL`.
absl::StatusOr<std::string> EmitOpenClHost(const Program& program,
                                           const CodegenOptions& options = {});

}  // namespace sketchsat
