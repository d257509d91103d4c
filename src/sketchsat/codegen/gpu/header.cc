#include "sketchsat/codegen/gpu/header.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/host_printer.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::gpu {
namespace {

std::string EnqueueDeclaration(const Signature& signature, Gpu gpu) {
  NameTable table;
  const std::vector<std::string> names = NameArguments(signature, table);
  if (gpu == Gpu::kCuda) {
    return absl::StrCat(
        "// The same on a cudaStream_t and dense arrays on the device. It does not wait.\n"
        "struct CUstream_st;\n",
        EnqueuePrototype(signature, names, "struct CUstream_st *" + table.Add("stream")), ";\n");
  }
  return absl::StrCat(
      "// The same on a cl_command_queue and a cl_mem for each dense array. It does not wait.\n"
      "struct _cl_command_queue;\nstruct _cl_mem;\n",
      EnqueuePrototype(signature, names, "struct _cl_command_queue *" + table.Add("queue"),
                       "struct _cl_mem *"),
      ";\n");
}

}  // namespace

std::string DeviceDeclarations(const Signature& signature, Gpu gpu) {
  const std::string enqueue =
      gpu != Gpu::kNone ? EnqueueDeclaration(signature, gpu)
                        : absl::StrCat("#if defined(__CUDACC__) || defined(CUDART_VERSION)\n",
                                       EnqueueDeclaration(signature, Gpu::kCuda), "#else\n",
                                       EnqueueDeclaration(signature, Gpu::kOpenCl), "#endif\n");
  return absl::StrCat(enqueue, "\n// Frees all that calls have kept.\nvoid ", signature.name,
                      "_release(void);\n");
}

}  // namespace sketchsat::ir::gpu
