#include "sketchsat/lang/program.h"

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {

Program Specialize(Program program, const SizeValues& values) {
  if (values.empty()) return program;
  const auto fix = [&](const Size& size) { return WithValues(size, values); };
  program.body = MapSizes(program.body, fix);
  for (Input& input : program.inputs) input.type = input.type.MapSizes(fix);
  for (Condition& condition : program.conditions) condition.size = fix(condition.size);
  return program;
}

}  // namespace sketchsat
