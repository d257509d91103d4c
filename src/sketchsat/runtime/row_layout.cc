#include "sketchsat/runtime/row_layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sketchsat {
namespace {

constexpr std::byte kPoison{0xff};

}  // namespace

RowLayout::RowLayout(const Tensor& tensor, bool gaps) : strides_(tensor.shape.size(), 1) {
  const std::vector<int64_t>& shape = tensor.shape;
  if (tensor.bytes.empty()) return;
  for (size_t d = shape.size(); d-- > 1;) {
    strides_[d - 1] = strides_[d] * shape[d];
    if (gaps) strides_[d - 1] += 1 + strides_[d - 1] % 2;
  }
  // Without gaps, all is one row.
  const size_t element = ScalarBytes(tensor.scalar);
  starts_ = {0};
  row_bytes_ = gaps ? shape.back() * element : tensor.bytes.size();
  for (size_t d = 0; gaps && d + 1 < shape.size(); ++d) {
    for (const size_t outer : std::exchange(starts_, {})) {
      for (int64_t i = 0; i < shape[d]; ++i) starts_.push_back(outer + i * strides_[d] * element);
    }
  }
  bytes_ = starts_.back() + row_bytes_;
}

std::vector<std::byte> RowLayout::Spread(const Tensor& tensor) const {
  std::vector<std::byte> memory(bytes_, kPoison);
  for (size_t row = 0; row < starts_.size(); ++row) {
    std::memcpy(&memory[starts_[row]], &tensor.bytes[row * row_bytes_], row_bytes_);
  }
  return memory;
}

bool RowLayout::Collect(std::span<const std::byte> memory, Tensor& tensor) const {
  size_t end = 0;
  for (size_t row = 0; row < starts_.size(); ++row) {
    const std::span<const std::byte> gap = memory.subspan(end, starts_[row] - end);
    if (std::ranges::count(gap, kPoison) != std::ssize(gap)) return false;
    std::memcpy(&tensor.bytes[row * row_bytes_], &memory[starts_[row]], row_bytes_);
    end = starts_[row] + row_bytes_;
  }
  return true;
}

}  // namespace sketchsat
