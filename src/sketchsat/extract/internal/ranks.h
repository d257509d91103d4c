#pragma once

#include <cstddef>
#include <cstdint>

#include "sketchsat/egraph/internal/buffer.h"

namespace sketchsat::egraph {

// Numbers some integers in ascending order. It takes two bits for each integer, and counting bits
// is quicker than missing the cache in a plain table.
class Ranks {
 public:
  explicit Ranks(size_t bound) : groups_(bound / kGroup + 1, Group{}) {}

  // Each must be greater than the last.
  void Add(uint32_t member) {
    for (; next_group_ <= member / kGroup; ++next_group_) groups_[next_group_].before = size_;
    groups_[member / kGroup].members |= uint32_t{1} << member % kGroup;
    ++size_;
  }

  // How many members are less than this, which is no greater than the last.
  uint32_t Below(uint32_t value) const {
    const Group& group = groups_[value / kGroup];
    return group.before + CountBits(group.members & ((uint32_t{1} << value % kGroup) - 1));
  }

 private:
  static constexpr uint32_t kGroup = 32;
  struct Group {
    uint32_t members = 0;
    uint32_t before = 0;
  };

  // std::popcount calls a library unless the compiler may assume the instruction.
  static uint32_t CountBits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  Buffer<Group> groups_;
  uint32_t next_group_ = 0;
  uint32_t size_ = 0;
};

}  // namespace sketchsat::egraph
