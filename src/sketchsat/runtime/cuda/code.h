#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/runtime/kernel.h"

namespace sketchsat {

// The CUDA code of a program that holds no params, for nvcc. A call counts as taking the time that
// its kernels ran on the device, by events around them: allocating and copying are left out.
absl::StatusOr<KernelCode> CudaCode(const Program& program, const Passing& passing = {});
// The same file, with the headers that let a C++ compiler build it for the CPU.
absl::StatusOr<KernelCode> CudaOnCpuCode(const Program& program, const Passing& passing = {});

// `$NVCC -O3 -arch=native $NVCCFLAGS`. By default $NVCC is nvcc, from the path or else from
// /usr/local/cuda.
std::vector<std::string> CudaCompiler();
// `$CXX -O1 -std=c++17 $CXXFLAGS`, where $CXX is by default the first of c++, g++ and clang++ that
// is installed.
std::vector<std::string> CudaOnCpuCompiler();

// What tells the GPU that CUDA code would run on from others. Unavailable, with the cause, if there
// is no toolkit or no GPU.
absl::StatusOr<std::string> FindCudaDevice(const ProcessOptions& options);

}  // namespace sketchsat
