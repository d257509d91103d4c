#pragma once

#include <array>

namespace sketchsat {

// What users call each Format, in its order.
inline constexpr std::array kFormatNames = {"c",    "header", "opencl", "opencl-host",
                                            "rise", "loops",  "sketch", "strategy"};

}  // namespace sketchsat
