#include "sketchsat/codegen/opencl/halves.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "sketchsat/codegen/print/halves.h"

namespace sketchsat::ir::opencl {
namespace {

// $0 is the function's name, and $1 the number of lanes unless there is just one.
constexpr absl::string_view kLoadF16 =
    "static inline float$1 $0(ushort$1 x) { return vload_half$1(0, (const half *)&x); }";
constexpr absl::string_view kStoreF16 = R"(static inline ushort$1 $0(float$1 x) {
  ushort$1 bits;
  vstore_half$1_rte(x, 0, (half *)&bits);
  return bits;
})";
constexpr absl::string_view kLoadBf16 =
    "static inline float$1 $0(ushort$1 x) { return as_float$1(convert_uint$1(x) << 16); }";
constexpr absl::string_view kStoreBf16 = R"(static inline ushort$1 $0(float$1 x) {
  const uint$1 bits = as_uint$1(x);
  return convert_ushort$1((x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
})";
// As UseSticky.
constexpr absl::string_view kStickyLanes = R"(static inline float$1 $0(double$1 x) {
  const ulong$1 bits = as_ulong$1(x), low = 0xffffffffffu;
  return convert_float$1(as_double$1((bits | ((bits & low) + low)) & ~low));
})";

std::string UseForLanes(Helpers& helpers, std::string name, absl::string_view text, int lanes) {
  const std::string count = lanes > 1 ? absl::StrCat(lanes) : "";
  if (lanes > 1) absl::StrAppend(&name, "v", count);
  return helpers.Use(name, [&] { return absl::Substitute(text, name, count); });
}

}  // namespace

std::string UseHalfFunction(Helpers& helpers, Scalar from, Scalar to, int lanes) {
  const absl::string_view text = IsHalf(from) ? (from == Scalar::kF16 ? kLoadF16 : kLoadBf16)
                                 : to == Scalar::kF16 ? kStoreF16
                                                      : kStoreBf16;
  return UseForLanes(helpers, HalfFunctionName(from, to), text, lanes);
}

Code ConvertHalves(Helpers& helpers, const Code& x, Scalar from, Scalar to, int lanes) {
  if (from != Scalar::kF64) return Call(UseHalfFunction(helpers, from, to, lanes), {x.text});
  const Code single = Call(UseForLanes(helpers, "sticky_f64", kStickyLanes, lanes), {x.text});
  return ConvertHalves(helpers, single, Scalar::kF32, to, lanes);
}

}  // namespace sketchsat::ir::opencl
