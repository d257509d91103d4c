#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sketchsat/runtime/kernel.h"
#include "sketchsat/runtime/reference.h"
#include "sketchsat/runtime/timing_cache.h"
#include "sketchsat/runtime/tune.h"

namespace sketchsat {

// Compiles, checks and times versions of one program on the same arguments.
class Stopwatch {
 public:
  struct Options {
    std::vector<std::string> compiler = DefaultCompiler();
    // The time limit is for a compile, and for a run until there is a fastest to go by.
    ProcessOptions process{};
    std::string cache_folder{};
    std::string device{};  // what tells the device from others, if the code runs on one
  };

  // `reference` is that of `source` on `arguments`. The last two must outlive this.
  Stopwatch(const Program& source, const Arguments& arguments, Reference& reference,
            Options options);

  // The seconds of one call. Fails if the code crashes, hangs or gives a wrong result.
  absl::StatusOr<Measurement> Time(const KernelCode& code, bool thorough);

 private:
  const Arguments& arguments_;
  Reference& reference_;
  Options options_;
  TimingCache cache_;
  std::optional<double> fastest_;
};

}  // namespace sketchsat
