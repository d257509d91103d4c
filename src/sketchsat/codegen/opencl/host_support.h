#pragma once

namespace sketchsat::ir::opencl {

// The part of a host file that is the same for every program: its includes, and the functions that
// build and launch the kernels described by the tables between the two.
extern const char* const kHostIncludes;
extern const char* const kHostSupport;

}  // namespace sketchsat::ir::opencl
