#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/job.h"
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
  absl::StatusOr<RunnerOptions> Read(const Program& source, int threads) const;
};

// Searches for the sizes and threads that the code will run with, and makes its runner.
struct ReadyToRun {
  Optimization optimization;
  Runner runner;
};
absl::StatusOr<ReadyToRun> SearchToRun(const Job& job, RunnerOptions options, ProgressLine& line);

}  // namespace sketchsat::cli
