#include "sketchsat/codegen/opencl/names.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/print/helpers.h"

namespace sketchsat::ir::opencl {
namespace {

// Each list has a space before and after every word.

// Keywords, the built-in functions that kernels call, and the variables of the host code.
constexpr absl::string_view kWords =
    " constant generic global kernel local pipe read_only read_write uniform vec_step write_only"
    " kernel_exec abs barrier fmax fmin max min select call queue "
    "min_index max_index ceil_div_index floor_div_index floor_mod_index ";
// The types that also come as vectors and matrices.
constexpr absl::string_view kTypes =
    " bool char uchar short ushort int uint long ulong ulonglong half float double quad ";
constexpr absl::string_view kStarts[] = {"as_", "convert_", "get_", "vload", "vstore", "L_", "P_"};

bool IsTypeName(absl::string_view name) {
  absl::string_view stem = WithoutNumber(name);
  if (absl::ConsumeSuffix(&stem, "x")) stem = WithoutNumber(stem);
  return Listed(kTypes, stem);
}

bool IsOfApi(absl::string_view name) {
  if (absl::StartsWith(name, "ocl_") || absl::StartsWith(name, "cles_")) return true;
  return name.size() > 2 && absl::StartsWith(name, "cl") &&
         (name[2] == '_' || absl::ascii_isupper(name[2]));
}

absl::string_view InOpenCl(absl::string_view word) {
  constexpr std::pair<absl::string_view, absl::string_view> kIntegers[] = {
      {"int8_t", "char"},   {"int16_t", "short"},  {"int32_t", "int"},
      {"int64_t", "long"},  {"uint8_t", "uchar"},  {"uint16_t", "ushort"},
      {"uint32_t", "uint"}, {"uint64_t", "ulong"}, {"bool", "uchar"}};
  for (const auto& [c, opencl] : kIntegers) {
    if (word == c) return opencl;
  }
  return word;
}

}  // namespace

bool IsReserved(absl::string_view name) {
  if (IsChangedName(name)) return false;
  // The host code calls NAME_enqueue, which an argument must not hide.
  if (absl::EndsWith(name, "_enqueue")) return true;
  return Listed(kWords, name) || IsTypeName(name) || MayBeMacro(name) || IsOfApi(name) ||
         std::ranges::any_of(kStarts, [&](auto start) { return absl::StartsWith(name, start); });
}

bool IsTakenOnHost(absl::string_view name) {
  return IsOfApi(name) || absl::StartsWith(name, "OCL_");
}

std::string TypeName(Scalar scalar, int lanes) {
  return absl::StrCat(InOpenCl(CType(scalar)), lanes > 1 ? absl::StrCat(lanes) : "");
}

std::string WithOpenClTypes(absl::string_view code) {
  std::string text;
  while (!code.empty()) {
    const auto* end = std::find_if_not(code.begin(), code.end(),
                                       [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    const size_t length = std::max<size_t>(end - code.begin(), 1);
    absl::StrAppend(&text, InOpenCl(code.substr(0, length)));
    code.remove_prefix(length);
  }
  return text;
}

std::string ItemsMacro(size_t kernel, int dimension) {
  return absl::StrCat("ITEMS", kernel + 1, "_", absl::string_view("XYZ").substr(dimension, 1));
}

}  // namespace sketchsat::ir::opencl
