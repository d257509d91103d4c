#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace sketchsat::egraph {

enum class StopReason : uint8_t {
  kFound,       // the goal holds
  kSaturated,   // no rule adds anything
  kImpossible,  // for callers that can tell without searching; the runner never says it
  kIterationLimit,
  kNodeLimit,
  kTimeLimit,
  kMemoryLimit,
  kCancelled,
};

// "found", "saturated", "iteration_limit" and so on.
std::string_view Name(StopReason reason);

// Stops a search from another thread, or from a signal handler.
class CancellationToken {
 public:
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> cancelled_ = false;
};

struct Limits {
  // Of all the work that shares a Budget.
  double seconds = std::numeric_limits<double>::infinity();
  // Of the whole process's resident memory. 0 is half of what the machine or container has.
  size_t memory_bytes = 0;
  // Of each run.
  size_t nodes = 10'000'000;
  size_t iterations = 1000;
  const CancellationToken* cancellation = nullptr;
};

// Limits with a running clock, to be shared by the runs and extractions of one search.
class Budget {
 public:
  explicit Budget(const Limits& limits = {}) : limits_(limits) {}

  // Why the work must end, if it must: cancellation, time or memory. It also fails if the time or
  // memory that the caller is about to need is not left. Costs one reading of the clock.
  std::optional<StopReason> Check(size_t more_bytes = 0, double more_seconds = 0);

  // What the last check that failed said.
  std::optional<StopReason> exhausted() const { return exhausted_; }
  // How many checks have failed: a rise means that some work in between was cut short.
  size_t failures() const { return failures_; }

  double elapsed_seconds() const;
  const Limits& limits() const { return limits_; }
  Limits& limits() { return limits_; }

 private:
  bool MemoryFits(double now, size_t more_bytes);

  Limits limits_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double last_memory_reading_ = 0;
  size_t resident_bytes_ = 0;
  size_t default_memory_bytes_ = 0;
  std::optional<StopReason> exhausted_;
  size_t failures_ = 0;
};

// The most memory that the process has had resident.
size_t PeakResidentBytes();

}  // namespace sketchsat::egraph
