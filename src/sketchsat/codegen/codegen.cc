#include "sketchsat/codegen/codegen.h"

#include "sketchsat/codegen/c/in_place.h"
#include "sketchsat/codegen/c/print_c.h"
#include "sketchsat/codegen/gpu/header.h"
#include "sketchsat/codegen/ir/strides.h"
#include "sketchsat/codegen/lower/folds.h"
#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/print/prototype.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/fit.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

absl::Status RefuseDeviceLoops(const ir::Function& function) {
  absl::Status status;
  ir::ForEachStmt(function.body, [&](const ir::Stmt& stmt) {
    if (!status.ok() || !SpreadsOverDevice(stmt.loop.info.kind)) return;
    status = ErrorAt(stmt.place, "the loops of a GPU do not run in plain C",
                     "generate OpenCL or CUDA instead");
  });
  return status;
}

}  // namespace

absl::StatusOr<std::string> EmitC(const Program& program, const CodegenOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(
      ir::Function function,
      ir::Lower(program, options, options.machine ? nullptr : FitToAnyVectors));
  SKETCHSAT_RETURN_IF_ERROR(RefuseDeviceLoops(function));
  ir::ApplyStrides(function);
  SKETCHSAT_RETURN_IF_ERROR(ir::OptimizeForC(function));
  ir::FindAliases(function);
  ir::SpecializeForShortRows(function);
  return ir::PrintC(function);
}

absl::StatusOr<std::string> EmitHeader(const Program& program, const CodegenOptions& options,
                                       Gpu gpu) {
  SKETCHSAT_ASSIGN_OR_RETURN(const Signature signature, SignatureOf(program, options));
  const bool on_device = gpu != Gpu::kNone || ir::HasDeviceLoop(program.body);
  return ir::PrintHeader(signature, on_device ? ir::gpu::DeviceDeclarations(signature, gpu) : "");
}

std::vector<std::string> CopyWarnings(const Program& program) {
  const auto changes = [](const Node& x) {
    return x.op == Op::kUpdate || x.op == Op::kScatter || x.op == Op::kReduceByIndex;
  };
  if (!Any(program.body, changes)) return {};
  const absl::StatusOr<ir::Function> function = ir::Lower(program, {.name = "lowered"});
  std::vector<std::string> warnings;
  for (const Span& place : function.ok() ? function->copying_updates : std::vector<Span>()) {
    std::string warning = Warning(
        place, "this copies its whole array in each step of a loop, as the old one is still needed",
        "read the updated array from here on, or name with `let` what is needed of the old one "
        "before it changes");
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
  }
  return warnings;
}

absl::StatusOr<std::string> EmitLoops(const Program& program, const CodegenOptions& options) {
  return LoopNotation(FuseArrays(ToIndexForm(Specialize(program, options.sizes).body))) + "\n";
}

}  // namespace sketchsat
