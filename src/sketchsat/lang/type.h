#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/size.h"

namespace sketchsat {

// The values are promised, so a new one goes at the end.
enum class Scalar : uint8_t {
  kF32,
  kF64,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kBool,
  kU64,
  kF16,
  kBf16
};

std::string_view ScalarName(Scalar scalar);
int ScalarBytes(Scalar scalar);
// Whether it is a float of 16 bits. Those are for storage, and have no arithmetic.
constexpr bool IsHalf(Scalar scalar) { return scalar == Scalar::kF16 || scalar == Scalar::kBf16; }
constexpr bool IsFloat(Scalar scalar) {
  return scalar == Scalar::kF32 || scalar == Scalar::kF64 || IsHalf(scalar);
}
constexpr bool IsSigned(Scalar scalar) { return scalar >= Scalar::kI8 && scalar <= Scalar::kI64; }
constexpr bool IsInteger(Scalar scalar) { return !IsFloat(scalar) && scalar != Scalar::kBool; }

// An immutable type, cheap to copy. Its sizes never mention a loop index.
class Type {
 public:
  // kUnknown is an unknown of type inference or a variable of a pattern; no program has one.
  enum class Kind : uint8_t { kScalar, kArray, kPair, kFunction, kUnknown };

  Type() = default;
  Type(Scalar scalar) : scalar_(scalar) {}  // NOLINT(google-explicit-constructor)
  static Type Array(Size length, Type element);
  // Nested arrays, outermost first.
  static Type Array(std::span<const Size> shape, Type element);
  static Type Pair(Type first, Type second);
  static Type Function(Type argument, Type result);
  static Type Unknown(int32_t id);

  Kind kind() const { return kind_; }
  bool is_scalar() const { return kind_ == Kind::kScalar; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_pair() const { return kind_ == Kind::kPair; }
  bool is_function() const { return kind_ == Kind::kFunction; }

  Scalar scalar() const { return scalar_; }
  const Size& length() const;
  const Type& element() const;
  const Type& first() const;
  const Type& second() const;
  const Type& argument() const { return first(); }
  const Type& result() const { return second(); }
  int32_t unknown() const;

  // The lengths of the leading array dimensions, their number, and the type below `depth` of them.
  std::vector<Size> shape() const;
  int rank() const;
  const Type& Below(int depth) const;
  // Whether there is an array anywhere in it.
  bool HasArray() const;

  Type MapSizes(absl::FunctionRef<Size(const Size&)> change) const;
  // In the language's spelling: `[m][n](f32, i32)`.
  std::string ToString() const;

  size_t hash() const;
  template <typename H>
  friend H AbslHashValue(H state, const Type& type) {
    return H::combine(std::move(state), type.hash());
  }
  friend bool operator==(const Type& a, const Type& b);

 private:
  struct Parts;
  Type(Kind kind, Size length, Type first, Type second);

  Kind kind_ = Kind::kScalar;
  Scalar scalar_ = Scalar::kF32;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace sketchsat
