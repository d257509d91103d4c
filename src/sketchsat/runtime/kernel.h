#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/interpret/interpreter.h"
#include "sketchsat/machine.h"
#include "sketchsat/runtime/compiler.h"
#include "sketchsat/runtime/files.h"
#include "sketchsat/runtime/process.h"

namespace sketchsat {

// What generated functions are called when they are run here, so that any entry's name will do.
inline constexpr char kKernelName[] = "sketchsat_kernel";

// Text that defines a function with this signature. If it defines the macro SKETCHSAT_SECONDS,
// that expression, rather than the clock, says how long the last call took.
struct KernelCode {
  Signature signature{};
  std::string text{};
  std::vector<std::string> libraries{};  // "-lOpenCL"
  Language language = Language::kC;
  std::vector<Source> headers{};  // that it includes, and that are not installed
};

using Emitter = absl::StatusOr<std::string>(const Program&, const CodegenOptions&);

// `code` with the function that `emit` writes after its text, and with that function's signature.
absl::StatusOr<KernelCode> WithFunction(KernelCode code, Emitter& emit, const Program& program,
                                        CodegenOptions options);

// The C back end's code for a program that holds no params. See CodegenOptions::machine.
absl::StatusOr<KernelCode> CCode(const Program& program, const std::optional<Machine>& machine = {},
                                 const Passing& passing = {});

struct CallOptions {
  // Call it again and again for about this long, to time it, on arrays that start a page. With 0 it
  // is called twice: with a guard page before each array, and with one after.
  double bench_seconds = 0;
  std::vector<std::string> launcher{};  // a command to run under: {"oclgrind"}
  ProcessOptions process{};
};

struct Timing {
  double best = 0;  // seconds for one call
  double median = 0;
  int64_t calls = 0;
};

struct Call {
  Tensors results;
  Timing timing;
  std::string output;  // what the process printed
};

// Compiled code. Each call runs in a process of its own, so a crash or a hang is only a status.
class CompiledKernel {
 public:
  static absl::StatusOr<CompiledKernel> Compile(const KernelCode& code,
                                                std::vector<std::string> compiler,
                                                ProcessOptions options = {});

  // Sizes that the function refuses are InvalidArgument; a crash, or a write outside a result, is
  // FailedPrecondition.
  absl::StatusOr<Call> Run(const Arguments& arguments, const CallOptions& options = {}) const;

 private:
  CompiledKernel(Signature signature, TemporaryFolder folder)
      : signature_(std::move(signature)), folder_(std::move(folder)) {}

  Signature signature_;
  TemporaryFolder folder_;
};

}  // namespace sketchsat
