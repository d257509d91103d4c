#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "sketchsat/codegen/print/code.h"
#include "sketchsat/codegen/print/helpers.h"

namespace sketchsat::ir {

// Defines the macro VECTOR_BYTES: the size of the machine's vector registers.
void UseVectorBytes(Helpers& helpers);

// The vector types of one number of lanes, and the functions on them. That number is a macro, so
// that one file fits every machine: `most`, or fewer if a register does not hold so many elements
// of `widest` bytes.
class VectorHelpers {
 public:
  VectorHelpers(Helpers& helpers, int most, int widest)
      : helpers_(helpers), most_(most), widest_(widest) {}

  std::string Lanes();
  std::string Type(Scalar scalar) {
    if (IsHalf(scalar)) scalar = Scalar::kU16;
    return Type(ShortName(scalar), CType(scalar), ScalarBytes(scalar));
  }
  // The function `<operation>_<type>`. The files *_texts.h list the operations.
  std::string Function(absl::string_view operation, Scalar scalar);
  // `x` as a vector of another element type. Floats become integers by truncating and saturating.
  Code Convert(const Code& x, Scalar from, Scalar to);

 private:
  // The function that makes integers wider or narrower.
  std::string Resize(Scalar from, Scalar to);
  // The function that brings floats into the range of `to`, as integers of the type `held`.
  std::string Saturate(Scalar from, Scalar to, Scalar held);
  std::string Type(absl::string_view name, absl::string_view element, int bytes);
  std::string Expand(absl::string_view text, Scalar scalar);
  std::string Placeholder(absl::string_view name, Scalar scalar);

  Helpers& helpers_;
  int most_;
  int widest_;
};

}  // namespace sketchsat::ir
