#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace sketchsat {

// The decisions of a generator, one for each byte. Past the end they are all 0, and 0 is always the
// simplest choice: so fewer and smaller bytes make a smaller case, and a fuzzer can supply them.
class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  int Below(size_t count) {
    return static_cast<int>((used_ < bytes_.size() ? bytes_[used_++] : 0) % count);
  }
  bool OneIn(int count) { return Below(count) == count - 1; }
  template <typename T>
  T Of(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }
  template <typename T>
  T Of(const std::vector<T>& options) {
    return options[Below(options.size())];
  }

 private:
  std::span<const uint8_t> bytes_;
  size_t used_ = 0;
};

}  // namespace sketchsat
