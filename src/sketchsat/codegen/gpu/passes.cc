#include "sketchsat/codegen/gpu/passes.h"

#include <utility>

#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/ir/verify.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::gpu {
namespace {

// A mapVec as long as this is written out, as several vectors.
constexpr int kWidestVector = 64;

// Runs a pass on a block at a place where `facts` hold.
void RunOn(Block& block, const Facts& facts, VarId& next_var, void (*pass)(Function&)) {
  Function part;
  part.facts = facts;
  part.body = std::move(block);
  part.next_var = next_var;
  pass(part);
  block = std::move(part.body);
  next_var = part.next_var;
}

// Gives full tiles their own code within a work-item, so that no GPU loop is written twice.
void SeparateInnerEdges(Block& block, Position& position, VarId& next_var) {
  for (Stmt& stmt : std::exchange(block, {})) {
    if (stmt.is_loop(LoopKind::kFragment)) {
      block.push_back(std::move(stmt));
      continue;
    }
    if (AxesOf(stmt.body).any() || AxesOf(stmt.otherwise).any()) {
      position.Inside(stmt, [&] { SeparateInnerEdges(stmt.body, position, next_var); });
      SeparateInnerEdges(stmt.otherwise, position, next_var);
      block.push_back(std::move(stmt));
      continue;
    }
    Block nest;
    nest.push_back(std::move(stmt));
    if (!nest[0].buffer) RunOn(nest, position.facts(), next_var, SeparateEdges);
    for (Stmt& part : nest) block.push_back(std::move(part));
  }
}

// An index that can only be 0 would hide which work-item an element belongs to.
void DropSingleSteps(Block& block) {
  for (Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kLoop) && stmt.loop.trips == 1 && AxisOf(stmt) < 0) {
      Substitute(stmt.body, stmt.loop.var, 0);
    }
    DropSingleSteps(stmt.body);
    DropSingleSteps(stmt.otherwise);
  }
}

absl::Status Complete(Kernel& kernel, Gpu gpu, Function& function) {
  const auto verify = [&](const char* pass) {
    return VerifyAfter(pass, function, kernel.body, kernel.host_loops, kernel.buffers);
  };
  SKETCHSAT_RETURN_IF_ERROR(verify("SplitIntoKernels"));
  SKETCHSAT_RETURN_IF_ERROR(ArrangeWarps(kernel, gpu, function.next_var));
  SKETCHSAT_RETURN_IF_ERROR(verify("ArrangeWarps"));
  SKETCHSAT_RETURN_IF_ERROR(ChooseGroup(kernel));
  SpreadFills(kernel, function.next_var);
  PrefetchTiles(kernel);
  ShareFragments(kernel);
  SKETCHSAT_RETURN_IF_ERROR(verify("the passes on fills and fragments"));
  SKETCHSAT_RETURN_IF_ERROR(PlaceArrays(kernel));
  SKETCHSAT_RETURN_IF_ERROR(verify("PlaceArrays"));
  GuardStores(kernel, function.next_var);
  SKETCHSAT_RETURN_IF_ERROR(verify("GuardStores"));
  SKETCHSAT_RETURN_IF_ERROR(InsertBarriers(kernel, gpu));
  SKETCHSAT_RETURN_IF_ERROR(verify("InsertBarriers"));
  DeriveRange(kernel);
  PadLocalArrays(kernel);
  DoubleLocalTiles(kernel, gpu);
  ReuseLocalMemory(kernel);
  SKETCHSAT_RETURN_IF_ERROR(verify("the passes on local memory"));
  ExposeBarriers(kernel);
  SKETCHSAT_RETURN_IF_ERROR(verify("ExposeBarriers"));
  RunOn(kernel.body, kernel.facts, function.next_var, ShareSubexpressions);
  return verify("ShareSubexpressions");
}

}  // namespace

absl::StatusOr<Plan> MakePlan(Function function, Gpu gpu) {
  SKETCHSAT_RETURN_IF_ERROR(CheckNest(function.body));
  const auto drop = [](Function& f) { DropSingleSteps(f.body); };
  const auto sink = [](Function& f) { SinkVectorLoops(f, kWidestVector); };
  const auto separate = [](Function& f) {
    Position start(f.facts);
    SeparateInnerEdges(f.body, start, f.next_var);
  };
  SKETCHSAT_RETURN_IF_ERROR(RunPasses(function, {{"DropSingleSteps", drop},
                                                 {"Simplify", Simplify},
                                                 {"RemoveDeadCode", RemoveDeadCode},
                                                 {"RunSpareSteps", RunSpareSteps},
                                                 {"SeparateWholeProducts", SeparateWholeProducts},
                                                 {"SinkVectorsBelowItems", SinkVectorsBelowItems},
                                                 {"SinkVectorLoops", sink},
                                                 {"SeparateInnerEdges", separate},
                                                 {"RemoveDeadCode", RemoveDeadCode},
                                                 {"HoistSafeLoads", HoistSafeLoads}}));

  Plan plan{std::move(function)};
  SKETCHSAT_RETURN_IF_ERROR(SplitIntoKernels(plan));
  for (Kernel& kernel : plan.kernels) {
    SKETCHSAT_RETURN_IF_ERROR(Complete(kernel, gpu, plan.function));
  }
  return plan;
}

}  // namespace sketchsat::ir::gpu
