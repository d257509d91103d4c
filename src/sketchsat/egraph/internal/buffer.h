#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace sketchsat::egraph {

// Memory that can grow. A large block is mapped in huge pages and grows without being copied.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Block();

  // Keeps the contents.
  void Grow(size_t bytes);

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// A vector of plain data. Unlike std::vector it never holds two copies of itself, and leaves new
// elements untouched, so that a large e-graph is resident only as far as it is used.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(size_t size, const T& value) { Assign(size, value); }

  void Reserve(size_t size) {
    constexpr size_t kFirstBytes = 1024;  // which malloc serves from its quickest lists
    if (size * sizeof(T) <= block_.bytes()) return;
    block_.Grow(std::max({size * sizeof(T), 2 * block_.bytes(), kFirstBytes}));
  }
  void Resize(size_t size) {
    Reserve(size);
    size_ = size;
  }
  void Assign(size_t size, const T& value) {
    Resize(size);
    std::fill_n(data(), size, value);
  }
  void Append(const T& value) {
    Reserve(size_ + 1);
    data()[size_++] = value;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(block_.data()); }
  const T* data() const { return static_cast<const T*>(block_.data()); }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  std::span<const T> Slice(size_t from, size_t to) const { return {data() + from, to - from}; }

 private:
  Block block_;
  size_t size_ = 0;
};

}  // namespace sketchsat::egraph
