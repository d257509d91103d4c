#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sketchsat {

// Timings kept on disk, one to a file. It is only a cache: what cannot be read or written is a
// miss.
class TimingCache {
 public:
  // `setting` is all that a timing depends on but the code; the processor and OpenMP's variables
  // are added to it. With no folder, nothing is kept.
  TimingCache(std::string folder, std::string_view setting);

  // $XDG_CACHE_HOME/sketchsat/timings, which is by default under ~/.cache.
  static std::string DefaultFolder();

  std::optional<double> Find(std::string_view code) const;
  void Keep(std::string_view code, double seconds) const;

 private:
  std::string PathOf(std::string_view code) const;

  std::string folder_;
  size_t setting_hash_;
};

}  // namespace sketchsat
