#include "sketchsat/codegen/passing.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/codegen/print/prototype.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat {
namespace {

bool IsArray(const Argument& argument) { return !argument.leaf.shape.empty(); }

// What to write in place of a name that is none of the `choices`.
std::string Suggestion(const std::string& name, const std::vector<std::string_view>& choices) {
  const std::string near = DidYouMean(name, choices);
  if (!near.empty() || choices.empty()) return near;
  return "choose from " +
         absl::StrJoin(std::vector<std::string>(choices.begin(), choices.end()), ", ");
}

absl::Status AllowInPlace(const Program& program, const std::string& name, Signature& signature) {
  const auto input = std::ranges::find(program.inputs, name, &Input::name);
  if (input == program.inputs.end()) {
    std::vector<std::string_view> arrays;
    for (const Input& other : program.inputs) {
      if (other.type.HasArray()) arrays.emplace_back(other.name);
    }
    return ErrorAt({},
                   absl::StrCat("cannot work in place on ", Quoted(name), ": ",
                                Quoted(program.name), " has no such parameter"),
                   Suggestion(name, arrays));
  }
  const std::string refusal = absl::StrCat("cannot work in place on ", Quoted(name), ": ");
  if (!input->type.HasArray()) return ErrorAt({}, refusal + "it is a scalar, passed by value");
  if (input->type != program.body->type) {
    return ErrorAt(program.body->place,
                   absl::StrCat(refusal, "it is a ", input->type.ToString(),
                                ", but the result is a ", program.body->type.ToString()));
  }
  for (Argument& argument : signature.arguments) {
    argument.in_place |=
        argument.role == Argument::Role::kInput && argument.source == name && IsArray(argument);
  }
  return absl::OkStatus();
}

// The arguments that go by this name: all of a parameter, one of the header, or all the results.
std::vector<size_t> ArgumentsCalled(const std::string& name, const Signature& signature,
                                    const std::vector<std::string>& in_header) {
  const auto select = [&](const auto& test) {
    std::vector<size_t> found;
    for (size_t i = 0; i < in_header.size(); ++i) {
      if (test(signature.arguments[i], in_header[i])) found.push_back(i);
    }
    return found;
  };
  std::vector<size_t> found = select([&](const Argument& argument, const std::string&) {
    return argument.role != Argument::Role::kResult && argument.source == name;
  });
  if (found.empty()) found = select([&](const Argument&, const auto& x) { return x == name; });
  if (found.empty()) found = select([&](const auto& x, const auto&) { return x.source == name; });
  return found;
}

absl::Status AddStrides(const std::vector<std::string>& names, Signature& signature) {
  NameTable table;
  const std::vector<std::string> in_header = ir::NameArguments(signature, table);
  std::vector<bool> strided(in_header.size());
  for (const std::string& name : names) {
    const std::vector<size_t> found = ArgumentsCalled(name, signature, in_header);
    const std::string refusal = absl::StrCat("cannot give strides to ", Quoted(name), ": ");
    if (found.empty()) {
      std::vector<std::string_view> arrays;
      for (size_t i = 0; i < in_header.size(); ++i) {
        if (IsArray(signature.arguments[i])) arrays.emplace_back(in_header[i]);
      }
      return ErrorAt({}, refusal + "the function has no such array", Suggestion(name, arrays));
    }
    if (std::ranges::none_of(found, [&](size_t i) { return IsArray(signature.arguments[i]); })) {
      return ErrorAt({}, refusal + "it is a scalar");
    }
    for (const size_t i : found) strided[i] = true;
  }
  const std::vector<Argument> dense = std::exchange(signature.arguments, {});
  for (size_t i = 0; i < dense.size(); ++i) {
    signature.arguments.push_back(dense[i]);
    for (int d = 0; strided[i] && d + 1 < std::ssize(dense[i].leaf.shape); ++d) {
      signature.arguments.push_back(StrideOf(in_header[i], d));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyPassing(const Program& program, const Passing& passing, Signature& signature) {
  for (const std::string& name : passing.in_place) {
    SKETCHSAT_RETURN_IF_ERROR(AllowInPlace(program, name, signature));
  }
  return AddStrides(passing.strided, signature);
}

absl::Status CheckPassing(const Program& program, const Passing& passing) {
  if (passing.strided.empty() && passing.in_place.empty()) return absl::OkStatus();
  return SignatureOf(program, {.name = "f", .passing = passing}).status();
}

}  // namespace sketchsat
