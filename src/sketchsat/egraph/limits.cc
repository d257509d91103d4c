#include "sketchsat/egraph/limits.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace sketchsat::egraph {
namespace {

// Memory is read this often. Work that is over sooner never reads it.
constexpr double kSecondsPerReading = 0.001;
constexpr size_t kSmallBytes = size_t{1} << 20;

// The start of a file of the kernel's; empty if there is none.
std::string ReadHead(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  std::array<char, 4096> text;
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// The number that follows the first `label` in the text.
std::optional<size_t> NumberAfter(std::string_view text, std::string_view label) {
  const size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  size_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return {};
  return number;
}

size_t PageBytes() { return sysconf(_SC_PAGESIZE); }

size_t ResidentBytes() {
  const std::optional<size_t> pages = NumberAfter(ReadHead("/proc/self/statm"), " ");
  return pages ? *pages * PageBytes() : PeakResidentBytes();
}

// The least limit of the control groups that the process is in.
size_t ContainerBytes() {
  const auto limit_in = [](const std::string& path) {
    return NumberAfter(ReadHead(path), "").value_or(SIZE_MAX);
  };
  size_t bytes = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  const std::string groups = ReadHead("/proc/self/cgroup");
  const size_t start = groups.find("0::/");
  if (start == std::string::npos) return bytes;
  std::string group = groups.substr(start + 3, groups.find('\n', start) - start - 3) + "/";
  while (!group.empty()) {
    group.resize(group.rfind('/'));
    bytes = std::min(bytes, limit_in("/sys/fs/cgroup" + group + "/memory.max"));
  }
  return bytes;
}

size_t DefaultMemoryBytes() {
  size_t bytes = std::min(sysconf(_SC_PHYS_PAGES) * PageBytes(), ContainerBytes());
  // Growing arrays reserve up to twice the addresses that they use.
  if (rlimit addresses{}; getrlimit(RLIMIT_AS, &addresses) == 0) {
    bytes = std::min<size_t>(bytes, addresses.rlim_cur / 2);
  }
  return bytes / 2;
}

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

size_t PeakResidentBytes() {
  // getrusage would count the process that this one was forked from.
  if (const auto kib = NumberAfter(ReadHead("/proc/self/status"), "VmHWM:")) return *kib * 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

}  // namespace sketchsat::egraph
