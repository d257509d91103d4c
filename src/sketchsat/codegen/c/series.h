#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "sketchsat/lang/type.h"

namespace sketchsat::ir {

// If a placeholder of float_texts.h names a polynomial in `r`, statements that leave it in `p`.
std::optional<std::string> Series(absl::string_view placeholder, Scalar scalar);

}  // namespace sketchsat::ir
