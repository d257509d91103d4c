#include "sketchsat/codegen/print/helpers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/halves.h"

namespace sketchsat::ir {
namespace {

struct Definition {
  absl::string_view name;
  absl::string_view text;
};

constexpr Definition kOnSizes[] = {
    {"ceil_div", "return b > 0 ? a / b + (a % b > 0) : 0;"},
    {"floor_div", "return b > 0 ? a / b - (a % b < 0) : 0;"},
    {"floor_mod", "return b > 0 ? a % b + (a % b < 0 ? b : 0) : 0;"},
};

// $T is the type, and $U an unsigned one that is at least as wide, and as wide as `int`. $B is the
// number of its last bit.
constexpr Definition kOnScalars[] = {
    {"add", "$T $N($T a, $T b) { return ($T)(($U)a + ($U)b); }"},
    {"sub", "$T $N($T a, $T b) { return ($T)(($U)a - ($U)b); }"},
    {"mul", "$T $N($T a, $T b) { return ($T)(($U)a * ($U)b); }"},
    {"neg", "$T $N($T a) { return ($T)(0 - ($U)a); }"},
    {"abs", "$T $N($T a) { return a < 0 ? ($T)(0 - ($U)a) : a; }"},
    {"div",
     "$T $N($T a, $T b) {\n  return b == 0 ? 0 : b == -1 ? ($T)(0 - ($U)a) : ($T)(a / b);\n}"},
    {"rem", "$T $N($T a, $T b) { return b == 0 || b == -1 ? 0 : ($T)(a % b); }"},
    {"shl", "$T $N($T a, $T b) { return ($T)(($U)a << (b & $B)); }"},
    {"shr", "$T $N($T a, $T b) { return ($T)(a >> (b & $B)); }"},
    {"and", "$T $N($T a, $T b) { return ($T)(a & b); }"},
    {"or", "$T $N($T a, $T b) { return ($T)(a | b); }"},
    {"xor", "$T $N($T a, $T b) { return ($T)(a ^ b); }"},
    {"not", "$T $N($T a) { return ($T)~a; }"},
    {"min", "$T $N($T a, $T b) { return a < b ? a : b; }"},
    {"max", "$T $N($T a, $T b) { return a > b ? a : b; }"},
    {"eq", "bool $N($T a, $T b) { return a == b; }"},
    {"ne", "bool $N($T a, $T b) { return a != b; }"},
    {"lt", "bool $N($T a, $T b) { return a < b; }"},
    {"le", "bool $N($T a, $T b) { return a <= b; }"},
    {"gt", "bool $N($T a, $T b) { return a > b; }"},
    {"ge", "bool $N($T a, $T b) { return a >= b; }"},
};
constexpr Definition kOnUnsigned[] = {
    {"abs", "$T $N($T a) { return a; }"},
    {"div", "$T $N($T a, $T b) { return b == 0 ? 0 : ($T)(a / b); }"},
    {"rem", "$T $N($T a, $T b) { return b == 0 ? 0 : ($T)(a % b); }"},
};

absl::string_view Find(std::span<const Definition> definitions, absl::string_view name) {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? "" : found->text;
}

std::string RealLiteral(Scalar type, double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) {
    return absl::StrCat(value < 0 ? "-" : "", type == Scalar::kF32 ? "" : "(double)", "INFINITY");
  }
  return NumberText(type, {.real = value}) + (type == Scalar::kF32 ? "f" : "");
}

}  // namespace

absl::string_view CType(Scalar scalar) {
  constexpr absl::string_view kNames[] = {"float",    "double",   "int8_t",   "int16_t",  "int32_t",
                                          "int64_t",  "uint8_t",  "uint16_t", "uint32_t", "bool",
                                          "uint64_t", "uint16_t", "uint16_t"};
  return kNames[static_cast<size_t>(scalar)];
}

std::string CLiteral(Scalar type, double real, int64_t integer) {
  if (IsHalf(type)) return absl::StrCat("0x", absl::Hex(HalfBits(type, real), absl::kZeroPad4));
  if (IsFloat(type)) return RealLiteral(type, real);
  if (type == Scalar::kU64) return absl::StrCat(static_cast<uint64_t>(integer), "u");
  if (type == Scalar::kBool) return integer != 0 ? "true" : "false";
  if (integer == std::numeric_limits<int64_t>::min()) return "(-9223372036854775807 - 1)";
  if (type == Scalar::kI32 && integer == std::numeric_limits<int32_t>::min()) {
    return "(-2147483647 - 1)";
  }
  return absl::StrCat(integer, type == Scalar::kU32 ? "u" : "");
}

Range RangeOf(Scalar type, Scalar from) {
  const int64_t least = Least(type).integer;
  const int64_t greatest = Greatest(type).integer;
  return {CLiteral(type, 0, least), CLiteral(type, 0, greatest),
          RealLiteral(from, static_cast<double>(least)),
          RealLiteral(from, Convert(type, Scalar::kF64, Greatest(type)).real + 1)};
}

std::string Helpers::Use(const std::string& name, absl::FunctionRef<std::string()> define) {
  if (defined_.insert(name).second) {
    const std::string definition = define();
    // Definitions of one line stand together.
    const bool tall = definition.find('\n') != std::string::npos;
    if (tall && !text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
    absl::StrAppend(&text_, definition, tall ? "\n\n" : "\n");
  }
  return name;
}

std::string Helpers::Use(const std::string& name, absl::string_view definition) {
  return Use(name, [&] { return std::string(definition); });
}

std::string Helpers::OnSizes(const std::string& name) {
  return Use(name, [&] {
    return absl::StrCat("static inline int64_t ", name, "(int64_t a, int64_t b) {\n  ",
                        Find(kOnSizes, name), "\n}");
  });
}

std::string Helpers::OnIndices(const std::string& name, absl::string_view type,
                               absl::string_view prefix) {
  const std::string whole = name + "_index";
  return Use(whole, [&] {
    const absl::string_view body = Find(kOnSizes, name);
    const std::string text = body.empty() ? std::string(Find(kOnScalars, name))
                                          : absl::StrCat("$T $N($T a, $T b) {\n  ", body, "\n}");
    return absl::StrCat(prefix, "static inline ",
                        absl::StrReplaceAll(text, {{"$N", whole}, {"$T", type}}));
  });
}

std::string Helpers::OnScalars(absl::string_view operation, Scalar type) {
  const std::string name = absl::StrCat(operation, "_", ShortName(type));
  return Use(name, [&] {
    absl::string_view text = IsSigned(type) ? "" : Find(kOnUnsigned, operation);
    if (text.empty()) text = Find(kOnScalars, operation);
    const absl::string_view wide = ScalarBytes(type) == 8 ? "uint64_t" : "uint32_t";
    const std::string last_bit = absl::StrCat(8 * ScalarBytes(type) - 1);
    return "static inline " +
           absl::StrReplaceAll(text,
                               {{"$N", name}, {"$T", CType(type)}, {"$U", wide}, {"$B", last_bit}});
  });
}

std::string Helpers::Saturate(Scalar from, Scalar to) {
  const std::string name = absl::StrCat(ShortName(from), "_to_", ShortName(to));
  return Use(name, [&] {
    const Range range = RangeOf(to, from);
    return absl::StrCat("static inline ", CType(to), " ", name, "(", CType(from), " x) {\n",
                        "  if (x != x) return 0;\n  return x <= ", range.low, " ? ", range.least,
                        " : x >= ", range.high, " ? ", range.greatest, " : (", CType(to), ")x;\n}");
  });
}

}  // namespace sketchsat::ir
