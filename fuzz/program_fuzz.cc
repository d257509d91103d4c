// A program is refused with a place, or else it prints, reads back and stays in its arrays.

#include <algorithm>

#include "fuzz/fuzzer.h"
#include "fuzz/mutate_tokens.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

bool IsSmall(const Type& type, const SizeValues& sizes) {
  if (type.is_scalar()) return true;
  if (type.is_array() && (type.rank() > 4 || ValueOf(type.length(), sizes).value_or(INT64_MAX) > 9))
    return false;
  return IsSmall(type.first(), sizes) && IsSmall(type.second(), sizes);
}

bool IsQuick(const Program& program, const SizeValues& sizes) {
  int loops = 0;
  const bool has_large_part = Any(program.body, [&](const Node& node) {
    loops += IsLoop(node.op) ? 1 : 0;
    const bool is_long =
        IsIndexLoop(node.op) && ValueOf(node.span(), sizes).value_or(INT64_MAX) > 9;
    return is_long || !IsSmall(node.type, sizes);
  });
  const auto is_plain = [&](const Input& input) {
    return !input.type.is_function() && IsSmall(input.type, sizes);
  };
  return !has_large_part && loops <= 6 && std::ranges::all_of(program.inputs, is_plain);
}

}  // namespace

void Fuzz(const std::string& bytes) {
  const absl::StatusOr<Program> program = LoadProgram({"fuzz.rise", bytes});
  if (!program.ok()) {
    const std::string message(program.status().message());
    return Require(message.starts_with("fuzz.rise:"), message);
  }
  const std::string text = PrintProgram(*program);
  const absl::StatusOr<Program> again = LoadProgram({"printed.rise", text});
  // The printed text may be deeper, and may show that the arrays must be empty.
  for (const char* excuse : {"passes the limit", "can meet", "cannot be shown"}) {
    if (again.status().message().find(excuse) != std::string::npos) return;
  }
  Require(again.ok() && again->body->type == program->body->type,
          again.status().ToString() + "\n" + text);

  for (int64_t first = 0; first < 5; ++first) {
    SizeValues sizes;
    for (const std::string& name : program->sizes)
      sizes.emplace(name, (first + 2 * std::ssize(sizes)) % 5);
    if (!CheckSizes(*program, sizes).ok() || !IsQuick(*program, sizes)) continue;
    const absl::StatusOr<Arguments> arguments = RandomArguments(program->inputs, sizes, 1);
    Require(arguments.ok() && CheckSizes(*again, sizes).ok(),
            arguments.status().ToString() + "\n" + text);
    const absl::StatusOr<Tensors> result = Interpret(program->body, *arguments);
    if (!result.ok() && result.status().message().find("64 bits") != std::string::npos) continue;
    Require(result.ok() && result == Interpret(again->body, *arguments),
            result.status().ToString() + "\n" + text);
  }
}

}  // namespace sketchsat
