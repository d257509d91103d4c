#pragma once

#include <cstddef>
#include <memory>

#include "absl/functional/function_ref.h"

namespace sketchsat::egraph {

// The engine's threads. None starts until there are jobs to share.
class Workers {
 public:
  // 0 is one for each core.
  explicit Workers(int threads = 1);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // Runs jobs 0 to `count` - 1 and waits for them. Job 0 runs on the calling thread.
  void Run(size_t count, absl::FunctionRef<void(size_t)> job);

  // Cuts the items 0 to `size` - 1 into ranges that are worth a thread each, and runs them.
  void RunRanges(size_t size, absl::FunctionRef<void(size_t, size_t)> job);

  // How many threads a light loop over this many items should use.
  size_t ThreadsFor(size_t size);

 private:
  struct Arena;

  size_t Threads();

  int threads_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace sketchsat::egraph
