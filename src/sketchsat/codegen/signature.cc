#include "sketchsat/codegen/signature.h"

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/codegen/names.h"

namespace sketchsat {
namespace {

void AddLeaves(const Type& type, std::vector<Size> shape, std::vector<Leaf>& leaves) {
  if (type.is_array()) {
    shape.push_back(type.length());
    AddLeaves(type.element(), std::move(shape), leaves);
  } else if (type.is_pair()) {
    AddLeaves(type.first(), shape, leaves);
    AddLeaves(type.second(), std::move(shape), leaves);
  } else {
    leaves.push_back({type.scalar(), std::move(shape)});
  }
}

bool HasFunction(const Type& type) {
  if (type.is_array()) return HasFunction(type.element());
  if (type.is_pair()) return HasFunction(type.first()) || HasFunction(type.second());
  return type.is_function();
}

void AddArguments(Argument::Role role, const std::string& source, const Type& type,
                  Signature& signature) {
  int index = 0;
  for (Leaf& leaf : Leaves(type)) {
    signature.arguments.push_back({role, source, index++, std::move(leaf)});
  }
}

}  // namespace

std::vector<Leaf> Leaves(const Type& type) {
  std::vector<Leaf> leaves;
  AddLeaves(type, {}, leaves);
  return leaves;
}

absl::StatusOr<Signature> SignatureOf(const Program& program, const CodegenOptions& options) {
  Signature signature{options.name.empty() ? program.name : options.name, {}};
  if (!CanExport(signature.name)) {
    return absl::InvalidArgumentError(absl::StrCat("error: C cannot export a function called '",
                                                   signature.name,
                                                   "'\n  choose another name with --name"));
  }
  if (HasFunction(program.body->type)) {
    return ErrorAt(program.body->place, "cannot generate code that returns a function",
                   "make its argument a parameter of the entry");
  }
  AddArguments(Argument::Role::kResult, "out", program.body->type, signature);
  for (const std::string& size : program.sizes) {
    AddArguments(Argument::Role::kSize, size, Scalar::kI64, signature);
  }
  for (const Input& input : program.inputs) {
    if (HasFunction(input.type)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "error: cannot generate code for '", program.name, "': its parameter '", input.name,
          "' is a function\n  call it from an entry that passes a known function"));
    }
    AddArguments(Argument::Role::kInput, input.name, input.type, signature);
  }
  return signature;
}

}  // namespace sketchsat
