#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/runtime/kernel.h"

namespace sketchsat::cli {

// The flags of run and tune that say where to run a program, and on what.
struct RunFlags {
  std::string target;  // empty: OpenCL if the result has its loops, else C
  std::string device;
  std::vector<std::string> sizes;
  std::vector<std::string> inputs;
  std::optional<int64_t> seed;

  std::vector<Flag> Flags(std::vector<std::string> targets);

  absl::StatusOr<Arguments> ArgumentsFor(const Program& program) const;
  // The code for the target, which is not the interpreter.
  absl::StatusOr<KernelCode> CodeFor(const Program& result) const;
  // How to start that code. `threads` is the value of --threads.
  absl::StatusOr<ProcessOptions> ProcessFor(const Program& result, std::optional<int64_t> threads,
                                            std::string* identity = nullptr) const;
  bool OnOpenCl(const Program& result) const;
};

}  // namespace sketchsat::cli
