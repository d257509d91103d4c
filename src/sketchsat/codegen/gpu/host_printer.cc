#include "sketchsat/codegen/gpu/host_printer.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/ir/strides.h"

namespace sketchsat::ir::gpu {

std::string EnqueuePrototype(const Signature& signature, std::span<const std::string> names,
                             const std::string& queue, absl::string_view memory,
                             absl::string_view result) {
  std::vector<std::string> parameters = {queue};
  for (size_t i = 0; i < names.size(); ++i) {
    const Argument& argument = signature.arguments[i];
    if (argument.role == Argument::Role::kStride) continue;
    const absl::string_view type = CType(argument.leaf.scalar);
    const char* constant = argument.role == Argument::Role::kInput ? "const " : "";
    parameters.push_back(!argument.by_pointer() ? absl::StrCat(type, " ", names[i])
                         : memory.empty()       ? absl::StrCat(constant, type, " *", names[i])
                                                : absl::StrCat(memory, names[i]));
  }
  return Parenthesized(absl::StrCat(result, " ", signature.name, "_enqueue"), parameters);
}

std::string HostPrinter::DenseArray(size_t argument) {
  if (signature().StridesOf(argument).empty()) return argument_names()[argument];
  BufferRef& dense = dense_[argument];
  if (!dense) {
    dense = DenseLike(*function().arguments[argument]);
    Line(absl::StrCat(CType(dense->scalar), " *", NameBuffer(dense), " = ", AllocateOnHost(*dense),
                      ";"));
  }
  return NameOf(dense);
}

void HostPrinter::FreeDenseArrays() {
  for (const auto& [argument, dense] : dense_) Line("free(" + NameOf(dense) + ");");
}

void HostPrinter::CopyRows(size_t argument) {
  const auto dense = dense_.find(argument);
  if (dense == dense_.end()) return;
  BufferRef from = WithStrides(function(), argument);
  BufferRef to = dense->second;
  Spell(from, argument_names()[argument]);
  if (from->role == Buffer::Role::kResult) std::swap(from, to);
  Braces("if (call.status == 0)", [&] { Print(CopyArray(from, to, function().next_var)); });
}

void HostPrinter::PrintSteps(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.kernel) {
      PrintLaunch(*step.kernel);
    } else if (step.head.is(Stmt::Kind::kIf)) {
      Braces(absl::StrCat("if (", Value(step.head.value).text, ")"),
             [&] { PrintSteps(step.body); });
      if (!step.otherwise.empty()) Braces("else", [&] { PrintSteps(step.otherwise); });
    } else {
      const Scope scope(*this);
      Braces(LoopHead(step.head.loop), [&] { PrintSteps(step.body); });
    }
  }
}

std::vector<std::string> HostPrinter::ArgumentsOf(const Kernel& kernel) {
  std::vector<std::string> arguments;
  arguments.reserve(kernel.buffers.size());
  for (const BufferRef& buffer : kernel.buffers) arguments.push_back(NameOf(buffer));
  for (const Argument& argument : signature().arguments) {
    if (argument.role != Argument::Role::kSize) continue;
    arguments.push_back(Index(Size::Name(argument.source)).text);
  }
  for (const Loop& loop : kernel.host_loops) arguments.push_back(Index(Size::Index(loop.var)).text);
  return arguments;
}

std::string HostPrinter::UnusedArguments() const {
  std::string text;
  for (size_t i = 0; i < argument_names().size(); ++i) {
    if (signature().arguments[i].role == Argument::Role::kStride) continue;
    if (!IsUsed(i)) absl::StrAppend(&text, "  (void)", argument_names()[i], ";\n");
  }
  return text;
}

}  // namespace sketchsat::ir::gpu
