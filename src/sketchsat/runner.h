// Runs, checks, times and tunes optimized programs. docs/library.md is the guide.
//
// Code is compiled by `$CC -O3 -march=native -fopenmp $CFLAGS` in a temporary folder. It runs in a
// child process, as do OpenCL's drivers, so a crash is only a status.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/optimization.h"   // IWYU pragma: export
#include "sketchsat/runtime/types.h"  // IWYU pragma: export

namespace sketchsat {

// kAutomatic is OpenCL if the program has GPU loops or a device is named, and else C. kCudaOnCpu
// runs the file that kCuda hands to nvcc, with a thread for each CUDA thread.
enum class Target : uint8_t { kAutomatic, kC, kOpenCl, kInterpreter, kCuda, kCudaOnCpu };

struct RunnerOptions {
  // Those that the shapes of the inputs do not show.
  SizeValues sizes{};
  // The other parameters get random data, from `seed`.
  std::vector<GivenInput> inputs{};
  uint64_t seed = 1;
  Target target = Target::kAutomatic;
  // An OpenCL device's number, or part of its name. By default, DeviceList::preferred.
  std::string device{};
  // Of the generated code; 0 leaves it to OpenMP or the driver.
  int threads = 0;
  // Where Tune keeps timings for later runs; with none, it keeps none.
  std::string cache_folder{};
  // As in EmitOptions. The code is called with gaps between the rows of the first kind of array,
  // and with the first of the second kind in the result's memory.
  std::vector<std::string> strided{};
  std::vector<std::string> in_place{};
};

struct Execution {
  Tensors results;
  double best_seconds = 0;  // of one call
  double median_seconds = 0;
  int64_t calls = 0;
  std::string output{};  // what the process printed
};

// An optimization, data for it, and a place to run it. The cancellation token of the optimization's
// options also stops a compiler or generated code.
//
// Errors are InvalidArgument for data that does not fit, Unavailable without a compiler or a
// device, ResourceExhausted without memory, and FailedPrecondition for a crash or a wrong result.
class Runner {
 public:
  static absl::StatusOr<Runner> Create(Optimization optimization, RunnerOptions options = {});

  // The C that Run compiles for these values of the params; empty for the interpreter.
  absl::StatusOr<std::string> Code(const SizeValues& params = {}) const;

  // Compiles and calls it. Given `bench_seconds`, it is called again and again for about that long.
  absl::StatusOr<Execution> Run(const SizeValues& params = {}, double bench_seconds = 0) const;

  // Compares results with the interpreter's for the source program.
  absl::StatusOr<Agreement> Check(const Tensors& results) const;

  // Compiles, checks and times the choices that the params list, the most promising first. A param
  // that has a value in the optimization's options keeps it.
  //
  // If `auto` chose the loops, it first times the most promising nests, which the knob `nest`
  // numbers from 1, and then the params of the fastest. Only that one's trials have values for
  // them.
  absl::StatusOr<Tuning> Tune(const TuneOptions& options = {}) const;

  // Of one call of the source program, as an estimate.
  double FloatOperations() const;

 private:
  struct State;
  explicit Runner(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

// The sizes that these options give or show, for Options::estimates.
SizeValues SizesOf(const Program& program, const RunnerOptions& options);

// The GPU that these options run on, for Options::gpu.
Gpu GpuOf(const RunnerOptions& options);

// The trials as a table.
std::string TuningCsv(const Tuning& tuning);
std::string TuningJson(const Tuning& tuning);

// Unavailable, with the cause, if there is none.
absl::StatusOr<DeviceList> OpenClDevices(const egraph::CancellationToken* cancellation = nullptr);

}  // namespace sketchsat
