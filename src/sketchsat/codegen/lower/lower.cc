#include "sketchsat/codegen/lower/lower.h"

#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/verify.h"
#include "sketchsat/codegen/lower/body.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat::ir {
namespace {

absl::Status AddConditions(const Program& program, const SizeValues& fixed, Function& function) {
  SKETCHSAT_RETURN_IF_ERROR(CheckSizeNames(program, fixed));
  for (const std::string& name : program.sizes) {
    const auto value = fixed.find(name);
    if (value == fixed.end()) {
      function.conditions.push_back({Size::Name(name), ""});
    } else {
      function.conditions.push_back({Size::Name(name) - value->second, ""});
      function.conditions.push_back({value->second - Size::Name(name), ""});
    }
  }
  for (const Condition& condition : program.conditions) {
    if (condition.size.constant() >= 0) continue;
    if (condition.size.constant()) {
      return ErrorAt({}, "the sizes break a condition: " + condition.reason);
    }
    function.conditions.push_back(condition);
    function.facts.Assume(condition.size);
  }
  return absl::OkStatus();
}

void AddArgumentBuffers(const Program& program, Function& function) {
  std::vector<Leaf> leaves = Leaves(program.body->type);
  leaves.resize(leaves.size() + program.sizes.size());
  for (const Input& input : program.inputs) {
    for (Leaf& leaf : Leaves(input.type)) leaves.push_back(std::move(leaf));
  }
  size_t next = 0;
  for (const Argument& argument : function.signature.arguments) {
    if (argument.role == Argument::Role::kStride) {
      function.arguments.emplace_back();
      continue;
    }
    const size_t i = next++;
    const bool result = argument.role == Argument::Role::kResult;
    function.arguments.push_back(
        argument.role == Argument::Role::kSize
            ? nullptr
            : MakeBuffer({.role = result ? Buffer::Role::kResult : Buffer::Role::kInput,
                          .name = argument.source,
                          .scalar = leaves[i].scalar,
                          .shape = std::move(leaves[i].shape)}));
  }
}

}  // namespace

absl::StatusOr<Function> Lower(const Program& program, const CodegenOptions& options,
                               Term (*fit)(const Term&)) {
  Function function;
  function.machine = options.machine.value_or(Machine());
  SKETCHSAT_ASSIGN_OR_RETURN(function.signature, SignatureOf(program, options));
  const Program fixed = Specialize(program, options.sizes);
  SKETCHSAT_RETURN_IF_ERROR(AddConditions(fixed, options.sizes, function));
  AddArgumentBuffers(fixed, function);
  const Term body = FuseArrays(ToIndexForm(fixed.body));
  LowerBody(fit != nullptr ? fit(body) : body, function);
  SKETCHSAT_RETURN_IF_ERROR(VerifyAfter("Lower", function));
  return function;
}

}  // namespace sketchsat::ir
