#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/reference.h"

namespace sketchsat {

struct AgreeOptions {
  std::string compiler = "gcc";
  std::vector<std::string> flags{};  // after those that the manual recommends
  bool sanitize = false;             // AddressSanitizer and UBSan
  uint64_t seed = 1;
};

// The command that compiles as the manual recommends, with warnings as errors. Threads run however
// small the sizes are.
inline std::vector<std::string> StrictCompiler(const AgreeOptions& options) {
  std::vector<std::string> command = {
      options.compiler, "-O3",     "-march=native", "-fopenmp",
      "-Wall",          "-Wextra", "-Werror",       "-DPARALLEL_WORK=0"};
  if (options.sanitize) {
    command.insert(command.end(),
                   {"-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"});
  }
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  return command;
}

// Compiles `code` once, and runs it on random data between guard pages at each of the sizes. Fails
// unless it gives what the interpreter gives for `source`.
inline absl::Status AgreesWithInterpreter(const Program& source, const KernelCode& code,
                                          const std::vector<SizeValues>& sizes,
                                          const AgreeOptions& options = {}) {
  SKETCHSAT_ASSIGN_OR_RETURN(const CompiledKernel kernel,
                             CompiledKernel::Compile(code, StrictCompiler(options)));
  const CallOptions call_options{
      .process = {.environment = {"OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive"},
                  .time_limit = 120}};
  const auto check = [&](const SizeValues& values) -> absl::Status {
    SKETCHSAT_ASSIGN_OR_RETURN(const Arguments inputs, RandomInputs(source, values, options.seed));
    SKETCHSAT_ASSIGN_OR_RETURN(const Call call, kernel.Run(inputs, call_options));
    SKETCHSAT_ASSIGN_OR_RETURN(Reference reference, Reference::Compute(source, inputs));
    return reference.Check(call.results).status();
  };
  for (const SizeValues& values : sizes) {
    if (const absl::Status status = check(values); !status.ok()) {
      return {status.code(), "at " + absl::StrJoin(values, ",", absl::PairFormatter("=")) + ": " +
                                 std::string(status.message())};
    }
  }
  return absl::OkStatus();
}

// The same for the C of `optimized`, which holds no params and may be `source` itself.
inline absl::Status AgreesWithInterpreter(const Program& source, const Program& optimized,
                                          const std::vector<SizeValues>& sizes,
                                          const AgreeOptions& options = {}) {
  SKETCHSAT_ASSIGN_OR_RETURN(const KernelCode code, CCode(optimized));
  return AgreesWithInterpreter(source, code, sizes, options);
}

}  // namespace sketchsat
