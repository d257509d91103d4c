#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "sketchsat/lang/type.h"

namespace sketchsat::ir {

// `float`, `int32_t`, `bool`.
absl::string_view CType(Scalar scalar);
// `f32`, as in the names of helpers.
inline std::string ShortName(Scalar scalar) { return std::string(ScalarName(scalar)); }
// A literal that C reads as this value. One of a narrow integer type is an `int`.
std::string CLiteral(Scalar type, double real, int64_t integer);

// The small functions and types that a generated file defines before its own function. Each is
// defined once, when first used, after those that it uses.
class Helpers {
 public:
  // Returns `name`. The first time, it appends what `define` gives, which may use other helpers.
  std::string Use(const std::string& name, absl::FunctionRef<std::string()> define);
  // The same for a definition that is always this text.
  std::string Use(const std::string& name, absl::string_view definition);

  bool IsDefined(const std::string& name) const { return defined_.contains(name); }

  // One of ceil_div, floor_div and floor_mod.
  std::string OnSizes(const std::string& name);
  // One of those, or min or max, as `<name>_index` on another type. `prefix` may make it a
  // template.
  std::string OnIndices(const std::string& name, absl::string_view type,
                        absl::string_view prefix = "");
  // The function `<operation>_<type>` on scalars: add, sub, mul, neg, abs, div, rem, shl, shr, and,
  // or, xor and not on integers as the language defines them; min, max, and the comparisons eq, ne,
  // lt, le, gt and ge.
  std::string OnScalars(absl::string_view operation, Scalar type);
  // The function that makes an integer of a float, truncating and saturating.
  std::string Saturate(Scalar from, Scalar to);

  const std::string& text() const { return text_; }

 private:
  absl::flat_hash_set<std::string> defined_;
  std::string text_;
};

// The range of an integer type as literals: its least and greatest value, and as floats of the type
// `from`, its least value and the first one past the greatest.
struct Range {
  std::string least, greatest, low, high;
};
Range RangeOf(Scalar type, Scalar from);

}  // namespace sketchsat::ir
