#include "sketchsat/interpret/tensor.h"

#include <cstring>
#include <new>
#include <span>

#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/halves.h"
#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

// Calls `visit` with a zero of the C++ type that holds a `scalar`.
template <typename Visit>
auto WithType(Scalar scalar, const Visit& visit) {
  switch (scalar) {
    case Scalar::kF32:
      return visit(float{});
    case Scalar::kF64:
      return visit(double{});
    case Scalar::kI8:
      return visit(int8_t{});
    case Scalar::kI16:
      return visit(int16_t{});
    case Scalar::kI32:
      return visit(int32_t{});
    case Scalar::kI64:
      return visit(int64_t{});
    case Scalar::kU16:
    case Scalar::kF16:
    case Scalar::kBf16:
      return visit(uint16_t{});
    case Scalar::kU32:
      return visit(uint32_t{});
    case Scalar::kU64:
      return visit(uint64_t{});
    default:
      return visit(uint8_t{});
  }
}

template <typename Number>
Number Get(const Tensor& tensor, int64_t at) {
  return WithType(tensor.scalar, [&](auto element) {
    std::memcpy(&element, &tensor.bytes[at * sizeof element], sizeof element);
    return static_cast<Number>(element);
  });
}

template <typename Number>
void Set(Tensor& tensor, int64_t at, Number value) {
  WithType(tensor.scalar, [&](auto element) {
    element = static_cast<decltype(element)>(value);
    std::memcpy(&tensor.bytes[at * sizeof element], &element, sizeof element);
  });
}

std::string Text(const Tensor& tensor, std::span<const int64_t> shape, int64_t at) {
  if (shape.empty()) {
    return NumberText(tensor.scalar, IsFloat(tensor.scalar)
                                         ? Number{.real = tensor.Real(at)}
                                         : Number{.integer = tensor.Integer(at)});
  }
  std::string text = "[";
  for (int64_t i = 0; i < shape[0]; ++i) {
    text += (i == 0 ? "" : ", ") + Text(tensor, shape.subspan(1), at * shape[0] + i);
  }
  return text + "]";
}

absl::StatusOr<Tensor> ZerosOf(const Leaf& leaf, const SizeValues& sizes) {
  std::vector<int64_t> shape;
  for (const Size& length : leaf.shape) {
    if (shape.emplace_back(ValueOf(length, sizes).value_or(-1)) >= 0) continue;
    return absl::InvalidArgumentError("the length " + length.ToString() +
                                      " is negative, too large or not given");
  }
  double bytes = ScalarBytes(leaf.scalar);
  for (const int64_t length : shape) bytes = length == 0 ? 0 : bytes * static_cast<double>(length);
  try {
    if (bytes <= limits::kTensorBytes) {
      return Tensor{leaf.scalar, shape, std::vector<std::byte>(static_cast<size_t>(bytes))};
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  return absl::ResourceExhaustedError("there is no memory for an array of " +
                                      NumberText(Scalar::kF32, {.real = bytes}) + " bytes");
}

}  // namespace

double Tensor::Real(int64_t at) const {
  return IsHalf(scalar) ? HalfValue(scalar, Get<uint16_t>(*this, at)) : Get<double>(*this, at);
}

int64_t Tensor::Integer(int64_t at) const { return Get<int64_t>(*this, at); }

void Tensor::SetReal(int64_t at, double value) {
  if (IsHalf(scalar)) return Set(*this, at, HalfBits(scalar, value));
  Set(*this, at, value);
}

void Tensor::SetInteger(int64_t at, int64_t value) {
  if (IsHalf(scalar)) return SetReal(at, Convert(Scalar::kI64, scalar, {.integer = value}).real);
  Set(*this, at, scalar == Scalar::kBool ? int64_t{value != 0} : value);
}

std::string Tensor::ToString() const { return Text(*this, shape, 0); }

absl::StatusOr<Tensors> Zeros(const Type& type, const SizeValues& sizes) {
  if (!IsData(type)) return absl::InvalidArgumentError(type.ToString() + " is no type of data");
  Tensors tensors;
  for (const Leaf& leaf : Leaves(type)) {
    SKETCHSAT_ASSIGN_OR_RETURN(tensors.emplace_back(), ZerosOf(leaf, sizes));
  }
  return tensors;
}

}  // namespace sketchsat
