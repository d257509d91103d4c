#pragma once

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "sketchsat/frontend/syntax.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/source.h"

namespace sketchsat {

// Parses a `.rise` file, expands and types its entry, and works out what it needs of its sizes.
// The entry is the `def` called `entry`, or the last one.
absl::StatusOr<Program> LoadProgram(Source source, std::string_view entry = {});
absl::StatusOr<Program> LoadProgram(std::span<const syntax::Def> defs, std::string_view entry = {});

}  // namespace sketchsat
