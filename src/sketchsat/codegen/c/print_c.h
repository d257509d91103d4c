#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The C file for a function that has been through OptimizeForC.
absl::StatusOr<std::string> PrintC(const Function& function);

// A header that declares the function.
std::string PrintHeader(const Signature& signature, const std::string& further);

// A comment that gives the shapes of the arguments, called `names`, and the return codes.
std::string Documentation(const Signature& signature, std::span<const std::string> names);

}  // namespace sketchsat::ir
