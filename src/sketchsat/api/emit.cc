#include "sketchsat/codegen/codegen.h"
#include "sketchsat/codegen/cuda/cuda.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/search/result_sketch.h"
#include "sketchsat/sketchsat.h"

namespace sketchsat {

absl::StatusOr<std::string> Emit(const Program& program, Format format,
                                 const EmitOptions& options) {
  if (!program.body) return absl::InvalidArgumentError("the program is empty");
  const CodegenOptions codegen{
      .name = options.name, .sizes = options.sizes, .passing = {options.strided, options.in_place}};
  switch (format) {
    case Format::kC:
      return EmitC(program, codegen);
    case Format::kHeader:
      return EmitHeader(program, codegen);
    case Format::kOpenCl:
      return EmitOpenCl(program, codegen);
    case Format::kOpenClHost:
      return EmitOpenClHost(program, codegen);
    case Format::kCuda:
      return EmitCuda(program, codegen);
    case Format::kRise:
      return PrintProgram(program);
    case Format::kLoops:
      return EmitLoops(program, codegen);
    case Format::kSketch: {
      ResultLoops loops = {program};
      loops.program.body = ImportLoopIds(program.body, loops.table);
      return WholeSketch(std::move(loops), program, {}, std::nullopt).Text();
    }
    case Format::kStrategy:
      return absl::InvalidArgumentError(
          "a program does not hold the moves that led to it; ask the Optimization for them");
  }
  return absl::InvalidArgumentError("there is no such format");
}

}  // namespace sketchsat
