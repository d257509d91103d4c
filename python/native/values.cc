#include "python/native/values.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "python/native/errors.h"
#include "sketchsat/interpret/tensor.h"

namespace sketchsat::python {
namespace {

// NumPy has no bf16, so its bits stand in.
bool Suits(ElementType held, ElementType wanted) {
  return held == wanted || (wanted.kind == ElementType::Kind::kBrainFloat &&
                            held == ElementType{ElementType::Kind::kUnsigned, 2});
}

// False if the number is not of that sort, or out of its range.
bool StoreNumber(nanobind::handle number, ElementType type, Tensor& scalar) {
  using Kind = ElementType::Kind;
  PyObject* object = number.ptr();
  if (type.kind == Kind::kFloat || type.kind == Kind::kBrainFloat) {
    scalar.SetReal(0, PyFloat_AsDouble(object));
  } else if (PyLong_Check(object) == 0 || (type.kind == Kind::kBool && !PyBool_Check(object))) {
    return false;
  } else {
    const int64_t value = type.kind == Kind::kSigned
                              ? PyLong_AsLongLong(object)
                              : static_cast<int64_t>(PyLong_AsUnsignedLongLong(object));
    scalar.SetInteger(0, value);
    const bool wrapped = type.kind == Kind::kUnsigned && type.bytes < 8 && value < 0;
    if (PyErr_Occurred() == nullptr) return !wrapped && scalar.Integer(0) == value;
  }
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  return false;
}

}  // namespace

Values::Values(const Interface& interface) : interface_(interface) {
  const nanobind::module_ numpy = nanobind::module_::import_("numpy");
  const nanobind::module_ helpers = nanobind::module_::import_("sketchsat._arrays");
  empty_ = numpy.attr("empty");
  ndarray_ = numpy.attr("ndarray");
  byte_ = helpers.attr("dtype_of")("u8");
  as_array_ = helpers.attr("as_array");
  as_number_ = helpers.attr("as_number");
  for (const Slot& slot : interface.slots) {
    dtypes_.push_back(helpers.attr("dtype_of")(ScalarName(slot.leaf.scalar)));
  }
}

void Values::Open(size_t slot, nanobind::handle value, Array& array) const {
  const Slot& wanted = interface_.slots[slot];
  const bool is_result = slot < interface_.results;
  if (!array.Open(value, is_result) &&
      !array.Open(as_array_(value, wanted.label, ScalarName(wanted.leaf.scalar), is_result),
                  is_result)) {
    throw Error(wanted.label + " is no array of numbers");
  }
  if (!array.on_host() && !array.cuda_device())
    throw Error(wanted.label + " is not in the host's memory; copy it there");
  const Layout& layout = array.layout();
  if (layout.shape.size() != wanted.leaf.shape.size()) {
    throw Error(Mismatch(interface_, slot, layout));
  }
  if (!Suits(layout.type, wanted.type)) {
    throw Error(Mismatch(interface_, slot, layout) +
                (is_result || !array.on_host() ? "" : "; convert it with NumPy's `astype`"));
  }
  if (is_result && array.read_only()) throw Error(wanted.label + " is read-only");
}

void Values::ReadScalar(size_t slot, nanobind::handle value, std::byte* to) const {
  const Slot& wanted = interface_.slots[slot];
  nanobind::object number = nanobind::borrow(value);
  if (PyFloat_Check(value.ptr()) == 0 && PyLong_Check(value.ptr()) == 0) {
    if (Array array; array.Open(value, false) && array.on_host()) {
      const Layout& layout = array.layout();
      if (!layout.shape.empty()) throw Error(Mismatch(interface_, slot, layout));
      if (layout.type == wanted.type) return Copy(layout, Layout::Dense(to, wanted.type, {}));
    }
    number = as_number_(value);
  }
  Tensor scalar{wanted.leaf.scalar, {}, std::vector<std::byte>(wanted.type.bytes)};
  if (!StoreNumber(number, wanted.type, scalar)) {
    const nanobind::object shown = nanobind::module_::import_("reprlib").attr("repr")(value);
    throw Error(absl::StrCat(wanted.label, " is ", nanobind::cast<std::string>(shown),
                             ", which is no ", wanted.type.Name()));
  }
  std::ranges::copy(scalar.bytes, to);
}

nanobind::object Values::Allocate(size_t slot, const Extents& shape, Array& array) const {
  // NumPy aligns to 16 bytes, so most vectors would straddle two cache lines, and no result could
  // be written past the caches. For a small array, aligning costs more than that.
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kLeastBytesToAlign = 16 << 10;
  nanobind::list lengths;
  int64_t bytes = interface_.slots[slot].type.bytes;
  for (const int64_t length : shape) {
    lengths.append(length);
    bytes *= length;
  }
  nanobind::object result;
  if (bytes < kLeastBytesToAlign) {
    result = empty_(lengths, dtypes_[slot]);
  } else {
    const nanobind::object block = empty_(bytes + kAlignment, byte_);
    Array memory;
    memory.Open(block, true);
    const uintptr_t offset = -reinterpret_cast<uintptr_t>(memory.layout().data) % kAlignment;
    result = ndarray_(lengths, dtypes_[slot], block, offset);
  }
  Open(slot, result, array);
  return result;
}

}  // namespace sketchsat::python
