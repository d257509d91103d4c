// The memory of a Python object that has the buffer protocol or DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "sketchsat/lang/type.h"

namespace sketchsat::python {

using Extents = absl::InlinedVector<int64_t, 6>;

// A type of elements, which the language may lack.
struct ElementType {
  enum class Kind : uint8_t { kOther, kBool, kSigned, kUnsigned, kFloat, kBrainFloat, kComplex };

  Kind kind = Kind::kOther;
  int64_t bytes = 1;

  static ElementType Of(Scalar scalar);
  // In the language's spelling, as far as that goes.
  std::string Name() const;
  friend bool operator==(const ElementType&, const ElementType&) = default;
};

// Where the elements of an array lie. It owns nothing, and needs no GIL.
struct Layout {
  std::byte* data = nullptr;
  ElementType type{};
  bool byte_swapped = false;
  Extents shape{};
  Extents strides{};  // in bytes

  static Layout Dense(std::byte* data, ElementType type, const Extents& shape);

  bool empty() const;
  // Whether C can use it through a pointer and a stride for each dimension but the last.
  bool HasContiguousRows() const;
  // Whether a pointer will do.
  bool IsDense() const;
  // These two may err towards true.
  bool Overlaps(const Layout& other) const;
  bool OverlapsItself() const;
};

// Copies between arrays of one type and shape, however they lie.
void Copy(const Layout& from, const Layout& to);

// Keeps an object's memory in place for as long as it lives.
class Array {
 public:
  Array() = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array();

  // False if the object offers its memory in neither way. Call it until it succeeds, and no more.
  bool Open(nanobind::handle object, bool to_write);

  const Layout& layout() const { return layout_; }
  bool read_only() const { return read_only_; }
  bool on_host() const { return on_host_; }
  // The number of the CUDA device that it is on, if any. What its owner has enqueued for it comes
  // before what is now put on the legacy default stream.
  std::optional<int> cuda_device() const { return cuda_device_; }

 private:
  bool OpenBuffer(nanobind::handle object);
  bool OpenDlPack(nanobind::handle object, bool to_write);

  Py_buffer buffer_{};
  nanobind::ndarray<nanobind::ro> tensor_;
  Layout layout_;
  bool read_only_ = true;
  bool on_host_ = true;
  std::optional<int> cuda_device_;
};

}  // namespace sketchsat::python
