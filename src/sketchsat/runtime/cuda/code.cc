#include "sketchsat/runtime/cuda/code.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/cuda/cuda.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/cuda/emulator.h"

namespace sketchsat {
namespace {

// Stands before the generated file, and puts events around each of its launches.
constexpr char kCudaTiming[] = R"c(#include <cuda_runtime.h>

static double cuda_seconds;

template <typename Kernel, typename... Arguments>
static cudaError_t cuda_timed(const cudaLaunchConfig_t *config, Kernel kernel, Arguments... arguments) {
  static cudaEvent_t start, end;
  float milliseconds = 0;
  cudaError_t error = start ? cudaSuccess : cudaEventCreate(&start);
  if (!error && !end) error = cudaEventCreate(&end);
  if (!error) error = cudaEventRecord(start, config->stream);
  if (!error) error = cudaLaunchKernelEx(config, kernel, arguments...);
  if (!error) error = cudaEventRecord(end, config->stream);
  if (!error) error = cudaEventSynchronize(end);
  if (!error) error = cudaEventElapsedTime(&milliseconds, start, end);
  cuda_seconds += 1e-3 * milliseconds;
  return error;
}

static double cuda_take_seconds() {
  const double seconds = cuda_seconds;
  cuda_seconds = 0;
  return seconds;
}

#define SKETCHSAT_SECONDS cuda_take_seconds()
#define cudaLaunchKernelEx cuda_timed
)c";

// Prints the current device, or else why there is none.
constexpr char kCudaProbe[] = R"c(#include <cuda_runtime.h>
#include <stdio.h>

int main() {
  int number = 0, driver = 0;
  cudaDeviceProp device;
  cudaError_t error = cudaGetDevice(&number);
  if (!error) error = cudaGetDeviceProperties(&device, number);
  if (!error) error = cudaDriverGetVersion(&driver);
  if (error) return puts(cudaGetErrorString(error)), 1;
  printf("%s, sm_%d%d, driver %d\n", device.name, device.major, device.minor, driver);
  return 0;
}
)c";

std::vector<std::string> Nvcc(const std::vector<std::string>& flags) {
  return CompilerCommand("NVCC", {"nvcc", "/usr/local/cuda/bin/nvcc"}, flags, "NVCCFLAGS");
}

}  // namespace

absl::StatusOr<KernelCode> CudaCode(const Program& program, const Passing& passing) {
  return WithFunction({.text = kCudaTiming, .language = Language::kCuda}, EmitCuda, program,
                      {.passing = passing});
}

absl::StatusOr<KernelCode> CudaOnCpuCode(const Program& program, const Passing& passing) {
  return WithFunction(
      {.libraries = {"-pthread"}, .language = Language::kCpp, .headers = EmulatorHeaders()},
      EmitCuda, program, {.passing = passing});
}

std::vector<std::string> CudaCompiler() { return Nvcc({"-O3", "-arch=native"}); }

std::vector<std::string> CudaOnCpuCompiler() {
  return CompilerCommand("CXX", {"c++", "g++", "clang++"}, {"-O1", "-std=c++17"}, "CXXFLAGS");
}

absl::StatusOr<std::string> FindCudaDevice(const ProcessOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  SKETCHSAT_RETURN_IF_ERROR(WriteFile(folder / "probe.cc", kCudaProbe));
  std::vector<std::string> command = Nvcc({});
  command.insert(command.end(), {folder / "probe.cc", "-o", folder / "probe"});
  SKETCHSAT_RETURN_IF_ERROR(RunCompiler(command, Language::kCuda, folder, options));
  SKETCHSAT_ASSIGN_OR_RETURN(ProcessResult probe, RunProcess({folder / "probe"}, options));
  absl::StripAsciiWhitespace(&probe.output);
  if (probe.ok()) return std::move(probe.output);
  return absl::UnavailableError(
      absl::StrCat("there is no CUDA device: ", probe.output,
                   "\nRunning CUDA code takes an NVIDIA GPU, and a driver as new as the toolkit."));
}

}  // namespace sketchsat
