#pragma once

#include <string_view>

namespace sketchsat::strategies {

// The text of library.sketch, which the build embeds.
std::string_view LibraryText();

}  // namespace sketchsat::strategies
