#include "sketchsat/codegen/opencl/opencl.h"

#include <utility>

#include "sketchsat/codegen/gpu/passes.h"
#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/codegen/opencl/print.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {

bool UsesOpenCl(const Program& program) {
  return Any(program.body, [](const Node& node) { return SpreadsOverDevice(node.loop.kind); });
}

absl::StatusOr<std::string> EmitOpenCl(const Program& program, const CodegenOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(ir::Function function, ir::Lower(program, options));
  SKETCHSAT_ASSIGN_OR_RETURN(const auto plan, ir::gpu::MakePlan(std::move(function), Gpu::kOpenCl));
  return ir::opencl::PrintKernels(plan);
}

absl::StatusOr<std::string> EmitOpenClHost(const Program& program, const CodegenOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(ir::Function function, ir::Lower(program, options));
  SKETCHSAT_ASSIGN_OR_RETURN(const auto plan, ir::gpu::MakePlan(std::move(function), Gpu::kOpenCl));
  return ir::opencl::PrintHost(plan);
}

}  // namespace sketchsat
