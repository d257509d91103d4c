#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// The arrays that a caller may pass otherwise than dense and apart from the result.
struct Passing {
  // Parameters, or arguments by their names in the header, that are followed by strides.
  std::vector<std::string> strided{};
  // Parameters whose pointers may also be those of the result.
  std::vector<std::string> in_place{};
};

// Changes the program's plain signature accordingly. Fails if a name is not that of such an array.
absl::Status ApplyPassing(const Program& program, const Passing& passing, Signature& signature);
// Fails likewise, for a caller that wants to know before a search.
absl::Status CheckPassing(const Program& program, const Passing& passing);

}  // namespace sketchsat
