#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/runner.h"

namespace sketchsat::cli {

// The flags of run and tune that say where to run a program, and on what.
struct RunFlags {
  std::string target;  // empty: OpenCL if the result has its loops, else C
  std::string device;
  std::vector<std::string> sizes;
  std::vector<std::string> inputs;
  std::optional<int64_t> seed;

  std::vector<Flag> Flags(std::vector<std::string> targets);

  // It reads the files of data. `threads` is the value of --threads.
  absl::StatusOr<Runner> MakeRunner(const Program& source, const Optimization& optimization,
                                    int threads, std::string cache_folder = {}) const;
};

}  // namespace sketchsat::cli
