#pragma once

#include <string>

#include "sketchsat/codegen/signature.h"
#include "sketchsat/machine.h"

namespace sketchsat::ir::gpu {

// For a header: what host code defines beside the usual function. It needs no header of OpenCL or
// CUDA. With Gpu::kNone it is CUDA's where the includer uses CUDA's runtime, and else OpenCL's.
std::string DeviceDeclarations(const Signature& signature, Gpu gpu);

}  // namespace sketchsat::ir::gpu
