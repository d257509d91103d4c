#include "sketchsat/codegen/signature.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

void AddArguments(Argument::Role role, const std::string& source, const Type& type,
                  Signature& signature) {
  int index = 0;
  for (Leaf& leaf : Leaves(type)) {
    signature.arguments.push_back({role, source, index++, std::move(leaf)});
  }
}

}  // namespace

Argument StrideOf(const std::string& array, int dimension) {
  return {.role = Argument::Role::kStride,
          .source = absl::StrCat(array, " stride ", dimension),
          .index = dimension,
          .leaf = {Scalar::kI64, {}}};
}

std::vector<Size> Signature::StridesOf(size_t argument) const {
  std::vector<Size> strides;
  if (!arguments[argument].by_pointer()) return strides;
  while (++argument < arguments.size() && arguments[argument].role == Argument::Role::kStride) {
    strides.push_back(Size::Name(arguments[argument].source));
  }
  return strides;
}

size_t Signature::ResultFor(size_t input) const {
  const auto is_result = [&](const Argument& argument) {
    return argument.role == Argument::Role::kResult && argument.index == arguments[input].index;
  };
  return std::ranges::find_if(arguments, is_result) - arguments.begin();
}

bool Signature::MayAlias(size_t argument) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].in_place && (i == argument || ResultFor(i) == argument)) return true;
  }
  return false;
}

absl::StatusOr<Signature> SignatureOf(const Program& program, const CodegenOptions& options) {
  Signature signature{options.name.empty() ? program.name : options.name, {}};
  if (!CanExport(signature.name)) {
    return ErrorAt({}, "C cannot export a function called " + Quoted(signature.name),
                   "give the function another name");
  }
  if (!IsData(program.body->type)) {
    return ErrorAt(program.body->place, "cannot generate code that returns a function",
                   "make its argument a parameter of the entry");
  }
  AddArguments(Argument::Role::kResult, "out", program.body->type, signature);
  for (const std::string& size : program.sizes) {
    AddArguments(Argument::Role::kSize, size, Scalar::kI64, signature);
  }
  for (const Input& input : program.inputs) {
    if (!IsData(input.type)) {
      return ErrorAt({},
                     absl::StrCat("cannot generate code for ", Quoted(program.name),
                                  ": its parameter ", Quoted(input.name), " is a function"),
                     "call it from an entry that passes a known function");
    }
    AddArguments(Argument::Role::kInput, input.name, input.type, signature);
  }
  SKETCHSAT_RETURN_IF_ERROR(ApplyPassing(program, options.passing, signature));
  return signature;
}

}  // namespace sketchsat
