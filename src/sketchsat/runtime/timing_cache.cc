#include "sketchsat/runtime/timing_cache.h"

#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <functional>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sketchsat/os/os.h"
#include "sketchsat/runtime/files.h"

namespace sketchsat {
namespace {

std::string ProcessorIdentity() {
  std::set<std::string> facts;
  const std::string processors = ReadFile("/proc/cpuinfo", size_t{16} << 20).value_or("");
  for (const absl::string_view line : absl::StrSplit(processors, '\n')) {
    for (const char* key : {"model", "flags", "Features", "CPU part"}) {
      if (absl::StartsWith(line, key)) facts.emplace(line);
    }
  }
  facts.insert(absl::StrCat(os::UsableCores()));
  for (char** variable = environ; *variable != nullptr; ++variable) {
    for (const char* prefix : {"OMP_", "GOMP_", "KMP_", "POCL_"}) {
      if (absl::StartsWith(*variable, prefix)) facts.insert(*variable);
    }
  }
  return absl::StrJoin(facts, "\n");
}

// Unlike Abseil's, this hash is the same in every process.
size_t Hash(std::string_view text) { return std::hash<std::string_view>()(text); }

}  // namespace

TimingCache::TimingCache(std::string folder, std::string_view setting)
    : folder_(std::move(folder)), setting_hash_(Hash(ProcessorIdentity().append(setting))) {}

std::string TimingCache::DefaultFolder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), {"HOME", "/.cache"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') return absl::StrCat(value, below, "/sketchsat/timings");
  }
  return "";
}

std::string TimingCache::PathOf(std::string_view code) const {
  return absl::StrFormat("%s/%016x-%016x", folder_, setting_hash_, Hash(code));
}

std::optional<double> TimingCache::Find(std::string_view code) const {
  if (folder_.empty()) return std::nullopt;
  double seconds = 0;
  const std::string entry = ReadFile(PathOf(code), 64).value_or("");
  // An entry that was cut off may still be a number, but it lacks its line end.
  const bool read = entry.ends_with('\n') && absl::SimpleAtod(entry, &seconds);
  return read && std::isfinite(seconds) && seconds > 0 ? std::optional(seconds) : std::nullopt;
}

void TimingCache::Keep(std::string_view code, double seconds) const {
  if (folder_.empty()) return;
  MakeFolders(folder_);
  WriteFile(PathOf(code), absl::StrFormat("%.17g\n", seconds)).IgnoreError();
}

}  // namespace sketchsat
