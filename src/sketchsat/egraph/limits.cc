#include "sketchsat/egraph/limits.h"

#include <array>

#include "sketchsat/egraph/internal/memory.h"

namespace sketchsat::egraph {
namespace {

// Memory is read this often. Work that is over sooner never reads it.
constexpr double kSecondsPerReading = 0.001;
constexpr size_t kSmallBytes = size_t{1} << 20;

}  // namespace

std::string_view Name(StopReason reason) {
  constexpr std::array<std::string_view, 8> kNames = {"found",           "saturated",  "impossible",
                                                      "iteration_limit", "node_limit", "time_limit",
                                                      "memory_limit",    "cancelled"};
  return kNames[static_cast<size_t>(reason)];
}

std::optional<StopReason> Budget::Check(size_t more_bytes, double more_seconds) {
  const double now = elapsed_seconds();
  if (limits_.cancellation != nullptr && limits_.cancellation->cancelled()) {
    exhausted_ = StopReason::kCancelled;
  } else if (now + more_seconds >= limits_.seconds) {
    exhausted_ = StopReason::kTimeLimit;
  } else if (!MemoryFits(now, more_bytes)) {
    exhausted_ = StopReason::kMemoryLimit;
  } else {
    return std::nullopt;
  }
  ++failures_;
  return exhausted_;
}

bool Budget::MemoryFits(double now, size_t more_bytes) {
  const bool never_read = resident_bytes_ == 0;
  if (now - last_memory_reading_ >= kSecondsPerReading ||
      (never_read && more_bytes > kSmallBytes)) {
    resident_bytes_ = ResidentBytes();
    last_memory_reading_ = now;
  }
  const size_t needed = resident_bytes_ + more_bytes;
  if (limits_.memory_bytes != 0) return needed <= limits_.memory_bytes;
  if (needed <= 32 * kSmallBytes) return true;  // without asking the machine
  if (default_memory_bytes_ == 0) default_memory_bytes_ = DefaultMemoryBytes();
  return needed <= default_memory_bytes_;
}

double Budget::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace sketchsat::egraph
