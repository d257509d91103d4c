#pragma once

#include <string_view>

namespace sketchsat {

// The bytes of the executable that the build makes of lister.c.
std::string_view ListerProgram();

}  // namespace sketchsat
