#include "sketchsat/codegen/c/in_place.h"

#include <utility>

#include "sketchsat/codegen/ir/hazards.h"

namespace sketchsat::ir {

void FindAliases(Function& function) {
  const Signature& signature = function.signature;
  for (size_t i = 0; i < function.arguments.size(); ++i) {
    if (!signature.arguments[i].in_place) continue;
    BufferRef& input = function.arguments[i];
    const BufferRef& result = function.arguments[signature.ResultFor(i)];
    if (!MayShareMemory(function, function.body, input, result, StepOrder::kPrinted)) continue;
    Buffer aliased = *input;
    aliased.alias = result.get();
    const BufferRef apart = std::exchange(input, MakeBuffer(std::move(aliased)));
    ReplaceBuffers(function.body, {{apart, input}});
  }
}

BufferRef CopiedToAlias(const Stmt& stmt) {
  BufferRef input;
  const bool does_more = AnyStmt({&stmt, 1}, [&](const Stmt& part) {
    if (!part.is(Stmt::Kind::kStore)) return part.writes();
    if (!input) input = part.value->buffer;
    return !input || input->alias != part.buffer.get() || !KeepsElement(part, input);
  });
  return does_more ? nullptr : input;
}

}  // namespace sketchsat::ir
