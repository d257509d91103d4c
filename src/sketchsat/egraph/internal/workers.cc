#include "sketchsat/egraph/internal/workers.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>

namespace sketchsat::egraph {
namespace {

constexpr size_t kItemsPerRange = size_t{1} << 15;

}  // namespace

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers(int threads) : threads_(threads) {}
Workers::~Workers() = default;

size_t Workers::Threads() {
  if (threads_ != 1 && !arena_) {
    const int cores = tbb::info::default_concurrency();
    threads_ = threads_ <= 0 ? cores : std::min(threads_, cores);
    arena_ = std::make_unique<Arena>(threads_);
  }
  return threads_;
}

size_t Workers::ThreadsFor(size_t size) {
  const size_t ranges = size / kItemsPerRange;
  return ranges < 2 ? 1 : std::min(ranges, Threads());
}

void Workers::Run(size_t count, absl::FunctionRef<void(size_t)> job) {
  if (count <= 1 || Threads() == 1) {
    for (size_t i = 0; i < count; ++i) job(i);
    return;
  }
  // TBB orders the jobs after their caller and before its return, but inside a library that
  // ThreadSanitizer cannot see into. Each thread's first and last use of `next` shows it the same.
  std::atomic<size_t> next;
  next.store(1);
  const auto take_jobs = [&] {
    if (next.load() >= count) return;
    for (size_t i = next++; i < count; i = next++) job(i);
  };
  arena_->execute([&] {
    tbb::task_group group;
    for (size_t helper = 1; helper < std::min(count, Threads()); ++helper) group.run(take_jobs);
    group.run_and_wait([&] {
      job(0);
      take_jobs();
    });
  });
  static_cast<void>(next.load());
}

void Workers::RunRanges(size_t size, absl::FunctionRef<void(size_t, size_t)> job) {
  const size_t ranges = ThreadsFor(size) == 1 ? 1 : size / kItemsPerRange;
  Run(ranges, [&](size_t i) { job(size * i / ranges, size * (i + 1) / ranges); });
}

}  // namespace sketchsat::egraph
