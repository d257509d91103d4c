// Python's values into a kernel's slots, and new arrays for its results.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "python/native/array.h"
#include "python/native/interface.h"

namespace sketchsat::python {

// Each of these throws Error, with the slot's name, if a value does not fit.
class Values {
 public:
  // The interface must outlive this.
  explicit Values(const Interface& interface);

  // Opens an array of the slot's type and rank, which can be written if the slot is a result's.
  void Open(size_t slot, nanobind::handle value, Array& array) const;
  // The bytes of a number in the slot's type.
  void ReadScalar(size_t slot, nanobind::handle value, std::byte* to) const;
  // Opens a new dense array of NumPy's for the slot.
  nanobind::object Allocate(size_t slot, const Extents& shape, Array& array) const;

 private:
  const Interface& interface_;
  nanobind::object empty_;
  nanobind::object ndarray_;
  nanobind::object byte_;
  nanobind::object as_array_;
  nanobind::object as_number_;
  std::vector<nanobind::object> dtypes_;  // of each slot
};

}  // namespace sketchsat::python
