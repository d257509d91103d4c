#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {

void SlideWindows(Function& /*function*/) {}

}  // namespace sketchsat::ir
