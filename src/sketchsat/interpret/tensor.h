#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// A dense row-major array of scalars, as the generated function reads or writes it. With no
// dimensions it is one scalar.
struct Tensor {
  Scalar scalar = Scalar::kF32;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;

  int64_t count() const { return static_cast<int64_t>(bytes.size()) / ScalarBytes(scalar); }
  // An element by its place in row-major order. Real takes any scalar type; Integer no float,
  // and it gives the bits of a u64.
  double Real(int64_t at) const;
  int64_t Integer(int64_t at) const;
  // SetReal is for floats, and rounds; SetInteger takes any scalar type, and wraps.
  void SetReal(int64_t at, double value);
  void SetInteger(int64_t at, int64_t value);
  // In the language's spelling: `[[1.0, 2.0], [3.0, 4.0]]`.
  std::string ToString() const;

  friend bool operator==(const Tensor&, const Tensor&) = default;
};

// A value as one tensor for each scalar in its type, left to right: `[n](f32, [m]i32)` is an
// [n]f32 and an [n][m]i32.
using Tensors = std::vector<Tensor>;

// A value of a data type, all zeros. ResourceExhausted if it cannot be held.
absl::StatusOr<Tensors> Zeros(const Type& type, const SizeValues& sizes);

}  // namespace sketchsat
