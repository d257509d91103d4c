#include "sketchsat/codegen/names.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "sketchsat/codegen/cuda/print.h"

namespace sketchsat::ir::cuda {
namespace {

// Each list has a space before and after every word.

// What generated code refers to.
constexpr absl::string_view kWords =
    " threadIdx blockIdx blockDim gridDim warpSize Index wmma nvcuda call stream narrow first"
    " min_index max_index ceil_div_index floor_div_index floor_mod_index ";
constexpr absl::string_view kStarts[] = {"cuda", "L_", "P_", "SYS_"};

// What the toolkit declares beyond the C library. Its functions also come with an `f` at the end,
// and its types with a number of lanes.
constexpr absl::string_view kDeclared =
    " threadIdx blockIdx blockDim gridDim warpSize nv nvcuda std half dim3 clock64 "
    "libraryPropertyType"
    " min max umin umax llmin llmax ullmin ullmax rsqrt rcbrt rhypot norm rnorm norm3d norm4d"
    " rnorm3d rnorm4d normcdf normcdfinv erfinv erfcinv erfcx sinpi cospi sincospi fdivide"
    " cyl_bessel_i0 cyl_bessel_i1 saturate mulhi mul24 ";
constexpr absl::string_view kTypes =
    " char uchar short ushort int uint long ulong longlong ulonglong half float double ";

}  // namespace

bool IsReserved(absl::string_view name) {
  if (IsChangedName(name)) return false;
  return Listed(kWords, name) || Listed(kTypes, WithoutNumber(name)) || MayBeMacro(name) ||
         std::ranges::any_of(kStarts, [&](auto start) { return absl::StartsWith(name, start); });
}

bool IsTakenOnHost(absl::string_view name) {
  return Listed(kDeclared, name) || Listed(kDeclared, absl::StripSuffix(name, "f")) ||
         Listed(kTypes, WithoutNumber(name)) || absl::StartsWith(name, "cuda") ||
         absl::StartsWith(name, "CU");
}

}  // namespace sketchsat::ir::cuda
