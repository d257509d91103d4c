#include "python/native/array.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sketchsat::python {
namespace {

using Kind = ElementType::Kind;

// `format` is that of Python's struct module, without the byte order.
Kind KindOfFormat(std::string_view format) {
  if (format.starts_with('Z')) return Kind::kComplex;
  if (format.size() != 1) return Kind::kOther;
  const auto among = [&](std::string_view codes) { return codes.find(format[0]) != codes.npos; };
  if (among("efdg")) return Kind::kFloat;
  if (among("bhilqn")) return Kind::kSigned;
  if (among("BHILQN")) return Kind::kUnsigned;
  return format == "?" ? Kind::kBool : Kind::kOther;
}

Kind KindOfCode(nanobind::dlpack::dtype_code code) {
  using Code = nanobind::dlpack::dtype_code;
  switch (code) {
    case Code::Int:
      return Kind::kSigned;
    case Code::UInt:
      return Kind::kUnsigned;
    case Code::Float:
      return Kind::kFloat;
    case Code::Bfloat:
      return Kind::kBrainFloat;
    case Code::Complex:
      return Kind::kComplex;
    case Code::Bool:
      return Kind::kBool;
    default:
      return Kind::kOther;
  }
}

// As DLPack numbers it.
constexpr int kLegacyStream = 1;

bool IsCudaMemory(int type) {
  return type == nanobind::device::cuda::value || type == nanobind::device::cuda_managed::value;
}

bool SaysItIsOnCuda(nanobind::handle object) {
  return nanobind::hasattr(object, "__dlpack_device__") &&
         IsCudaMemory(static_cast<int>(nanobind::int_(object.attr("__dlpack_device__")()[0])));
}

// The addresses from the first byte of an array that is not empty to just past its last.
std::pair<intptr_t, intptr_t> Bounds(const Layout& layout) {
  auto low = reinterpret_cast<intptr_t>(layout.data);
  intptr_t high = low + layout.type.bytes;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    (layout.strides[axis] < 0 ? low : high) += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  return {low, high};
}

template <size_t kBytes>
class Copier {
 public:
  Copier(const Layout& from, const Layout& to) : from_(from), to_(to) {}

  void Run(size_t axis, const std::byte* from, std::byte* to) const {
    const size_t rank = from_.shape.size();
    if (axis == rank) return Row(from, to, 1, 0, 0);
    const int64_t from_step = from_.strides.back();
    const int64_t to_step = to_.strides.back();
    const int64_t width = from_.shape.back();
    if (axis + 1 == rank) return Row(from, to, width, from_step, to_step);
    // A transposed array goes by narrow columns, whose cache lines last from one row to the next.
    constexpr int64_t kColumns = 16;
    const bool transposed = std::abs(from_step) > std::abs(from_.strides[axis]) ||
                            std::abs(to_step) > std::abs(to_.strides[axis]);
    if (axis + 2 == rank && transposed) {
      for (int64_t j = 0; j < width; j += kColumns) {
        for (int64_t i = 0; i < from_.shape[axis]; ++i) {
          Row(from + i * from_.strides[axis] + j * from_step,
              to + i * to_.strides[axis] + j * to_step, std::min(kColumns, width - j), from_step,
              to_step);
        }
      }
      return;
    }
    for (int64_t i = 0; i < from_.shape[axis]; ++i) {
      Run(axis + 1, from + i * from_.strides[axis], to + i * to_.strides[axis]);
    }
  }

 private:
  void Row(const std::byte* from, std::byte* to, int64_t count, int64_t from_step,
           int64_t to_step) const {
    if (from_.byte_swapped != to_.byte_swapped) {
      for (int64_t i = 0; i < count; ++i) {
        std::reverse_copy(from + i * from_step, from + i * from_step + kBytes, to + i * to_step);
      }
    } else if (from_step == kBytes && to_step == kBytes) {
      std::memcpy(to, from, count * kBytes);
    } else {
      for (int64_t i = 0; i < count; ++i)
        std::memcpy(to + i * to_step, from + i * from_step, kBytes);
    }
  }

  const Layout& from_;
  const Layout& to_;
};

}  // namespace

ElementType ElementType::Of(Scalar scalar) {
  const std::string_view name = ScalarName(scalar);
  Kind kind = name == "bool" ? Kind::kBool : Kind::kBrainFloat;
  if (name[0] == 'f') kind = Kind::kFloat;
  if (name[0] == 'i') kind = Kind::kSigned;
  if (name[0] == 'u') kind = Kind::kUnsigned;
  return {kind, ScalarBytes(scalar)};
}

std::string ElementType::Name() const {
  if (kind == Kind::kOther) return "(no numbers)";
  if (kind == Kind::kBool) return "bool";
  constexpr const char* kPrefixes[] = {"", "", "i", "u", "f", "bf", "complex"};
  return absl::StrCat(kPrefixes[static_cast<int>(kind)], 8 * bytes);
}

Layout Layout::Dense(std::byte* data, ElementType type, const Extents& shape) {
  Layout layout{.data = data, .type = type, .shape = shape, .strides = shape};
  uint64_t stride = type.bytes;  // which may wrap if the array is empty
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    layout.strides[axis] = static_cast<int64_t>(stride);
  }
  return layout;
}

bool Layout::empty() const { return std::ranges::count(shape, 0) > 0; }

bool Layout::HasContiguousRows() const {
  if (empty()) return true;
  if (byte_swapped || reinterpret_cast<uintptr_t>(data) % type.bytes != 0) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_last = axis + 1 == shape.size();
    const bool fits = is_last ? strides[axis] == type.bytes : strides[axis] % type.bytes == 0;
    if (shape[axis] > 1 && !fits) return false;
  }
  return true;
}

bool Layout::IsDense() const {
  if (empty()) return true;
  if (byte_swapped || reinterpret_cast<uintptr_t>(data) % type.bytes != 0) return false;
  int64_t stride = type.bytes;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != stride) return false;
  }
  return true;
}

bool Layout::Overlaps(const Layout& other) const {
  if (empty() || other.empty()) return false;
  const auto [low, high] = Bounds(*this);
  const auto [other_low, other_high] = Bounds(other);
  return low < other_high && other_low < high;
}

bool Layout::OverlapsItself() const {
  absl::InlinedVector<std::pair<int64_t, int64_t>, 6> steps;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) steps.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(steps);
  int64_t covered = type.bytes;
  for (const auto& [stride, length] : steps) {
    if (stride < covered) return true;
    covered += stride * (length - 1);
  }
  return false;
}

void Copy(const Layout& from, const Layout& to) {
  if (from.empty()) return;
  switch (from.type.bytes) {
    case 1:
      return Copier<1>(from, to).Run(0, from.data, to.data);
    case 2:
      return Copier<2>(from, to).Run(0, from.data, to.data);
    case 4:
      return Copier<4>(from, to).Run(0, from.data, to.data);
    default:
      return Copier<8>(from, to).Run(0, from.data, to.data);
  }
}

Array::~Array() {
  if (buffer_.obj != nullptr) PyBuffer_Release(&buffer_);
}

bool Array::Open(nanobind::handle object, bool to_write) {
  return OpenBuffer(object) || OpenDlPack(object, to_write);
}

bool Array::OpenBuffer(nanobind::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) return false;
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    buffer_.obj = nullptr;
    return false;
  }
  std::string_view format = buffer_.format != nullptr ? buffer_.format : "B";
  const std::string_view other_order = std::endian::native == std::endian::little ? ">!" : "<";
  const bool swapped = format.find_first_of(other_order) == 0;
  if (format.find_first_of("@=<>!^") == 0) format.remove_prefix(1);
  layout_ =
      Layout::Dense(static_cast<std::byte*>(buffer_.buf), {KindOfFormat(format), buffer_.itemsize},
                    Extents(buffer_.shape, buffer_.shape + buffer_.ndim));
  layout_.byte_swapped = swapped && buffer_.itemsize > 1;
  if (buffer_.strides != nullptr)
    std::copy_n(buffer_.strides, buffer_.ndim, layout_.strides.begin());
  read_only_ = buffer_.readonly != 0;
  return true;
}

bool Array::OpenDlPack(nanobind::handle object, bool to_write) {
  if (!nanobind::hasattr(object, "__dlpack__")) return false;
  nanobind::object capsule;
  if (SaysItIsOnCuda(object))
    object = capsule = object.attr("__dlpack__")(nanobind::arg("stream") = kLegacyStream);
  if (nanobind::ndarray<> writable; to_write && nanobind::try_cast(object, writable, false)) {
    tensor_ = nanobind::ndarray<nanobind::ro>(writable);
    read_only_ = false;
  } else if (!nanobind::try_cast(object, tensor_, false)) {
    return false;
  }
  const nanobind::dlpack::dtype type = tensor_.dtype();
  const Kind kind = KindOfCode(static_cast<nanobind::dlpack::dtype_code>(type.code));
  layout_.data = static_cast<std::byte*>(const_cast<void*>(tensor_.data()));
  layout_.type = {type.lanes == 1 && type.bits % 8 == 0 ? kind : Kind::kOther, type.bits / 8};
  for (size_t axis = 0; axis < tensor_.ndim(); ++axis) {
    layout_.shape.push_back(static_cast<int64_t>(tensor_.shape(axis)));
    layout_.strides.push_back(tensor_.stride(axis) * layout_.type.bytes);
  }
  on_host_ = tensor_.device_type() == nanobind::device::cpu::value ||
             tensor_.device_type() == nanobind::device::cuda_host::value;
  if (IsCudaMemory(tensor_.device_type())) cuda_device_ = tensor_.device_id();
  return true;
}

}  // namespace sketchsat::python
