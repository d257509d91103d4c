#pragma once

#include <array>
#include <string_view>

#include "sketchsat/machine.h"

namespace sketchsat {

// What users call each Format, in its order.
inline constexpr std::array kFormatNames = {"c",     "header", "opencl",   "opencl-host", "rise",
                                            "loops", "sketch", "strategy", "cuda"};

// The GPU that the name of a format or of a target stands for.
constexpr Gpu GpuNamed(std::string_view name) {
  if (name.starts_with("opencl")) return Gpu::kOpenCl;
  return name.starts_with("cuda") ? Gpu::kCuda : Gpu::kNone;
}

}  // namespace sketchsat
