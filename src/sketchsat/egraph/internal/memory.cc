#include "sketchsat/egraph/internal/memory.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::egraph {
namespace {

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

// The least of the numbers in `file` of a group and of those above it. A container sees only the
// end of the path, so a folder that is missing does not end the search.
size_t LeastOnPath(const std::string& hierarchy, std::string group, const std::string& file) {
  size_t bytes = SIZE_MAX;
  for (group += '/'; group.find('/') != std::string::npos;) {
    group.resize(group.rfind('/'));
    bytes = std::min(bytes, NumberAfter(ReadHead(hierarchy + group + file), "").value_or(SIZE_MAX));
  }
  return bytes;
}

}  // namespace

size_t ResidentBytes() {
  const std::optional<size_t> pages = NumberAfter(ReadHead("/proc/self/statm"), " ");
  return pages ? *pages * PageBytes() : PeakResidentBytes();
}

size_t PeakResidentBytes() {
  // getrusage would count the process that this one was forked from.
  if (const auto kib = NumberAfter(ReadHead("/proc/self/status"), "VmHWM:")) return *kib * 1024;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

size_t ControlGroupBytes(std::string_view membership, const std::string& mount) {
  std::string in_version_1;
  std::string in_version_2;
  // Each line is NUMBER:CONTROLLER,...:PATH, and that of version 2 has no controllers.
  for (const absl::string_view line : absl::StrSplit(std::string(membership), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (fields[1].empty()) in_version_2 = fields[2];
    if (absl::StrContains("," + fields[1] + ",", ",memory,")) in_version_1 = fields[2];
  }
  return std::min(LeastOnPath(mount + "/memory", in_version_1, "/memory.limit_in_bytes"),
                  LeastOnPath(mount, in_version_2, "/memory.max"));
}

size_t DefaultMemoryBytes() {
  size_t bytes = std::min(sysconf(_SC_PHYS_PAGES) * PageBytes(),
                          ControlGroupBytes(ReadHead("/proc/self/cgroup")));
  // Growing arrays reserve up to twice the addresses that they use.
  if (rlimit addresses{}; getrlimit(RLIMIT_AS, &addresses) == 0) {
    bytes = std::min<size_t>(bytes, addresses.rlim_cur / 2);
  }
  return bytes / 2;
}

}  // namespace sketchsat::egraph
