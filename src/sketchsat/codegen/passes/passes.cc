#include "sketchsat/codegen/passes/passes.h"

#include "sketchsat/codegen/ir/calls.h"
#include "sketchsat/codegen/ir/verify.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir {

absl::Status RunPasses(Function& function, std::initializer_list<Pass> passes) {
  for (const Pass& pass : passes) {
    pass.run(function);
    SKETCHSAT_RETURN_IF_ERROR(VerifyAfter(pass.name, function));
  }
  return absl::OkStatus();
}

namespace {

absl::Status RunPassesForC(Function& function) {
  const auto sink = [](Function& f) { SinkVectorLoops(f, kWidestVectorLoop); };
  return RunPasses(function, {{"Simplify", Simplify},
                              {"RemoveDeadCode", RemoveDeadCode},
                              {"ForwardCopies", ForwardCopies},
                              {"SlideWindows", SlideWindows},
                              {"InterleaveNests", InterleaveNests},
                              {"SinkVectorLoops", sink},
                              {"OrientAccumulators", OrientAccumulators},
                              {"SplitAccumulators", SplitAccumulators},
                              {"SquareTransposes", SquareTransposes},
                              {"TurnShortFolds", TurnShortFolds},
                              {"SplitRanges", SplitRanges},
                              {"SeparateEdges", SeparateEdges},
                              {"HoistInvariantCalls", HoistInvariantCalls},
                              {"UnrollMaps", UnrollMaps},
                              {"HoistSafeLoads", HoistSafeLoads},
                              {"PadTiles", PadTiles},
                              {"CombineLanes", CombineLanes},
                              {"RotateWindows", RotateWindows},
                              {"ShareSubexpressions", ShareSubexpressions},
                              {"RemoveDeadCode", RemoveDeadCode}});
}

}  // namespace

absl::Status OptimizeForC(Function& function) {
  if (!HasCall(function.body)) return RunPassesForC(function);
  const std::initializer_list<Pass> tidy = {{"Simplify", Simplify},
                                            {"RemoveDeadCode", RemoveDeadCode}};
  SKETCHSAT_RETURN_IF_ERROR(RunPasses(function, tidy));
  SKETCHSAT_RETURN_IF_ERROR(BetweenCalls(function, RunPassesForC));
  return RunPasses(function, {{"RemoveDeadCode", RemoveDeadCode}});
}

}  // namespace sketchsat::ir
