#include "sketchsat/lang/program.h"

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// Once its sizes are numbers, a split into empty rows no longer tells how many there are.
Term WithoutEmptySplits(const Term& term, Fresh& fresh) {
  if (term->op == Op::kSplit && term->sizes[0] == 0) return ZeroOf(term->type, fresh);
  return MapArgs(term, [&](const Term& arg) { return WithoutEmptySplits(arg, fresh); });
}

}  // namespace

Program Specialize(Program program, const SizeValues& values) {
  if (values.empty()) return program;
  const auto fix = [&](const Size& size) { return WithValues(size, values); };
  Fresh fresh(program.body);
  program.body = WithoutEmptySplits(MapSizes(program.body, fix), fresh);
  for (Input& input : program.inputs) input.type = input.type.MapSizes(fix);
  for (Condition& condition : program.conditions) condition.size = fix(condition.size);
  return program;
}

}  // namespace sketchsat
