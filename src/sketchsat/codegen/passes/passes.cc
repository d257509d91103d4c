#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {

void OptimizeForC(Function& function) {
  constexpr int kWidestVectorLoop = 256;
  Simplify(function);
  RemoveDeadCode(function);
  SlideWindows(function);
  SinkVectorLoops(function, kWidestVectorLoop);
  PairTiles(function);
  SeparateEdges(function);
  RemoveDeadCode(function);
  HoistSafeLoads(function);
  ShareSubexpressions(function);
}

}  // namespace sketchsat::ir
