#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The C file for a function that has been through OptimizeForC.
absl::StatusOr<std::string> PrintC(const Function& function);

}  // namespace sketchsat::ir
