#pragma once

#include <vector>

#include "sketchsat/lang/source.h"

namespace sketchsat {

// The headers in emulator/, which stand in for CUDA's.
std::vector<Source> EmulatorHeaders();

}  // namespace sketchsat
