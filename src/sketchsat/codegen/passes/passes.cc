#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {

void OptimizeForC(Function& function) {
  constexpr int kWidestVectorLoop = 256;
  constexpr int kWidestRegisterBytes = 64;
  Simplify(function);
  RemoveDeadCode(function);
  SlideWindows(function);
  SinkVectorLoops(function, kWidestVectorLoop);
  WidenVectorLoops(function, kWidestRegisterBytes);
  PairTiles(function);
  SeparateEdges(function);
  HoistInvariantCalls(function);
  UnrollMaps(function);
  HoistSafeLoads(function);
  ShareSubexpressions(function);
  RemoveDeadCode(function);
}

}  // namespace sketchsat::ir
