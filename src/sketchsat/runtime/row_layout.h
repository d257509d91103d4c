#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sketchsat/interpret/tensor.h"

namespace sketchsat {

// Where the rows of an array lie in the memory that generated code is handed.
class RowLayout {
 public:
  // With `gaps`, each stride is odd and leaves some elements between the rows.
  RowLayout(const Tensor& tensor, bool gaps);

  int64_t stride(size_t dimension) const { return strides_[dimension]; }
  // From the first element to the end of the last.
  size_t bytes() const { return bytes_; }

  // The memory that holds the tensor, with the harness's poison in the gaps.
  std::vector<std::byte> Spread(const Tensor& tensor) const;
  // The opposite. Returns whether the gaps still hold the poison.
  bool Collect(std::span<const std::byte> memory, Tensor& tensor) const;

 private:
  std::vector<int64_t> strides_;
  std::vector<size_t> starts_;  // of the rows, in bytes and in rising order
  size_t row_bytes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace sketchsat
