#include "sketchsat/interpret/compare.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sketchsat {
namespace {

bool NearlyEqualTensors(const Tensor& a, const Tensor& b) {
  if (!IsFloat(a.scalar) || a.scalar != b.scalar || a.shape != b.shape) return a == b;
  double largest = 1;
  for (int64_t i = 0; i < a.count(); ++i) {
    if (std::isfinite(a.Real(i))) largest = std::max(largest, std::abs(a.Real(i)));
  }
  const double tolerance = largest * (IsHalf(a.scalar)           ? 1e-2
                                      : a.scalar == Scalar::kF32 ? 1e-4
                                                                 : 1e-10);
  for (int64_t i = 0; i < a.count(); ++i) {
    const double x = a.Real(i);
    const double y = b.Real(i);
    const bool same = x == y || (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= tolerance;
    if (!same) return false;
  }
  return true;
}

std::string Show(const Tensors& value) {
  constexpr size_t kLongest = 400;
  std::string text =
      absl::StrJoin(value, ", ", [](std::string* out, const Tensor& t) { *out += t.ToString(); });
  if (text.size() > kLongest) text = absl::StrCat(text.substr(0, kLongest), " ...");
  return value.size() > 1 ? absl::StrCat("(", text, ")") : text;
}

}  // namespace

bool NearlyEqual(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, NearlyEqualTensors);
}

std::string DescribeDifference(std::span<const Input> inputs, const Arguments& arguments,
                               std::string_view a_name, const Tensors& a, std::string_view b_name,
                               const Tensors& b, std::string_view input_prefix) {
  std::string text;
  for (const auto& [name, value] : arguments.sizes) {
    absl::StrAppend(&text, "  ", name, " = ", value, "\n");
  }
  for (const Input& input : inputs) {
    const auto data = arguments.data.find(input.name);
    absl::StrAppend(&text, "  ", std::string(input_prefix), input.name, ": ", input.type.ToString(),
                    " = ", data == arguments.data.end() ? "a random function" : Show(data->second),
                    "\n");
  }
  return absl::StrCat(text, "  ", std::string(a_name), " gives ", Show(a), "\n  ",
                      std::string(b_name), " gives ", Show(b), "\n");
}

}  // namespace sketchsat
