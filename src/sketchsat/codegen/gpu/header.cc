#include "sketchsat/codegen/gpu/header.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/names.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir::gpu {
namespace {

std::string EnqueueDeclaration(const Signature& signature, Gpu gpu) {
  const bool cuda = gpu == Gpu::kCuda;
  NameTable table;
  const std::vector<std::string> names = NameArguments(signature, table);
  std::vector<std::string> parameters = {cuda ? "struct CUstream_st *" + table.Add("stream")
                                              : "struct _cl_command_queue *" + table.Add("queue")};
  for (size_t i = 0; i < names.size(); ++i) {
    const Argument& argument = signature.arguments[i];
    if (argument.role == Argument::Role::kStride) continue;
    const absl::string_view type = CType(argument.leaf.scalar);
    const char* constant = argument.role == Argument::Role::kInput ? "const " : "";
    parameters.push_back(!argument.by_pointer() ? absl::StrCat(type, " ", names[i])
                         : cuda                 ? absl::StrCat(constant, type, " *", names[i])
                                                : "struct _cl_mem *" + names[i]);
  }
  return absl::StrCat(
      cuda ? "// The same on a cudaStream_t and dense arrays on the device."
           : "// The same on a cl_command_queue and a cl_mem for each dense array.",
      " It does not wait.\n",
      cuda ? "struct CUstream_st;\n" : "struct _cl_command_queue;\nstruct _cl_mem;\n",
      Parenthesized("int " + signature.name + "_enqueue", parameters), ";\n");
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
