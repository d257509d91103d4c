#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "sketchsat/codegen/gpu/host_printer.h"
#include "sketchsat/codegen/gpu/index_width.h"
#include "sketchsat/codegen/opencl/names.h"
#include "sketchsat/codegen/opencl/print.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/codegen/print/prototype.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::opencl {
namespace {

constexpr absl::string_view kHostArray =
    R"(static void *ocl_host_array(ocl_call *call, double bytes) {
  if (call->status != 0) return NULL;
  void *array = bytes < 0x1p52 ? malloc(bytes < 1 ? 1 : (size_t)bytes) : NULL;
  ocl_ok(call, "malloc", array ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
  return array;
})";

class HostPrinter : public gpu::HostPrinter {
 public:
  explicit HostPrinter(const gpu::Plan& plan) : gpu::HostPrinter(plan, IsReserved) {}

  // The function on the caller's queue and buffers.
  std::string Enqueue() {
    const Scope scope(*this);
    const std::string body = Capture([&] {
      PrintChecks();
      PrintBegin("queue");
      for (size_t i = 0; i < plan().buffers.size(); ++i) {
        const std::string bytes = Bytes(*plan().buffers[i]).text;
        Line(absl::StrCat("cl_mem ", NameBuffer(plan().buffers[i]), " = ocl_temporary(&call, ", i,
                          ", ", bytes, ");"));
      }
      PrintSteps(plan().steps);
      Line("return ocl_end(&call);");
    });
    return absl::StrCat(
        "// Like ", signature().name,
        ", for data that is on the device. It only enqueues the kernels.\n",
        gpu::EnqueuePrototype(signature(), argument_names(), "cl_command_queue queue", "cl_mem "),
        " {\n", UnusedArguments(), body, "}\n");
  }

  // The function on the host's arrays.
  std::string Copying() {
    std::vector<std::string> handed = {"call.queue"};
    std::vector<std::string> memories(argument_names().size());
    const std::string body = Capture([&] {
      PrintChecks();
      PrintBegin("NULL");
      for (size_t i = 0; i < argument_names().size(); ++i) {
        const std::string& name = argument_names()[i];
        const Argument& argument = signature().arguments[i];
        if (argument.role == Argument::Role::kStride) continue;
        handed.push_back(argument.by_pointer() ? AddName(name + "_mem") : name);
        if (!argument.by_pointer()) continue;
        memories[i] = handed.back();
        const bool input = argument.role == Argument::Role::kInput;
        const std::string dense = DenseArray(i);
        if (input) CopyRows(i);
        Line(absl::StrCat("cl_mem ", memories[i], " = ocl_buffer(&call, ",
                          Bytes(*function().arguments[i]).text, ", ", input ? dense : "NULL",
                          ");"));
      }
      Append(Parenthesized("  if (call.status == 0) call.status = " + signature().name + "_enqueue",
                           handed) +
             ";\n");
      for (size_t i = 0; i < argument_names().size(); ++i) {
        if (signature().arguments[i].role != Argument::Role::kResult) continue;
        Line(absl::StrCat("ocl_read(&call, ", DenseArray(i), ", ", memories[i], ", ",
                          Bytes(*function().arguments[i]).text, ");"));
        CopyRows(i);
      }
      FreeDenseArrays();
      Line("return ocl_end(&call);");
    });
    return absl::StrCat(Documentation(signature(), argument_names()),
                        Prototype(signature(), argument_names()), " {\n", body, "}\n");
  }

 private:
  void PrintBegin(const char* queue) {
    Line(absl::StrCat("const bool ocl_narrow = ", gpu::IndicesFit(plan(), *this), ";"));
    Line(absl::StrCat("ocl_call call = ocl_begin(", queue, ", ocl_narrow);"));
  }

  std::string AllocateOnHost(const Buffer& buffer) override {
    helpers().Use("ocl_host_array", [] { return std::string(kHostArray); });
    return Call("ocl_host_array", {"&call", Bytes(buffer).text}).text;
  }

  std::vector<std::string> Arguments(const gpu::Kernel& kernel) {
    std::vector<std::string> arguments = ArgumentsOf(kernel);
    for (std::string& argument : arguments) argument = Call("OCL_VALUE", {argument}).text;
    for (const gpu::Storage& array : kernel.arrays) {
      if (!kernel.IsWorkspace(array)) continue;
      gpu::Axes copies = kernel.has_groups ? gpu::Axes() : kernel.axes;
      for (int axis = gpu::kDimensions; axis < gpu::kAxes; ++axis) {
        if (kernel.CopyAxes(array)[axis]) copies.set(gpu::DimensionOf(axis));
      }
      arguments.push_back(absl::StrCat("{NULL, ", Bytes(*array.buffer).text, ", ",
                                       array.space == Space::kLocal ? "true" : "false", ", ",
                                       copies.to_ulong(), "}"));
    }
    return arguments;
  }

  void PrintLaunch(size_t number) override {
    constexpr size_t kColumns = 80;
    const gpu::Kernel& kernel = plan().kernels[number];
    const std::vector<std::string> arguments = Arguments(kernel);
    std::string head = absl::StrCat("ocl_launch(&call, ", number, ", ");
    for (const Size& side : kernel.range) absl::StrAppend(&head, Index(side).text, ", ");
    if (arguments.empty()) {
      Line(head + "0, NULL);");
      return;
    }
    Line(absl::StrCat(head, arguments.size(), ", (const ocl_argument[]){"));
    std::string line;
    for (const std::string& argument : arguments) {
      if (!line.empty() && line.size() + argument.size() > kColumns)
        Line("   " + std::exchange(line, ""));
      absl::StrAppend(&line, " ", argument, &argument == &arguments.back() ? "});" : ",");
    }
    Line("   " + line);
  }
};

// The kernels' text, and what the support code has to know of them.
std::string Tables(const gpu::Plan& plan, absl::string_view source) {
  std::string text = "static const char ocl_source[] =";
  for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(source, "\n"), '\n')) {
    absl::StrAppend(&text, "\n    \"", absl::CEscape(line), "\\n\"");
  }
  text += ";\n\nstatic const ocl_kernel ocl_kernels[] = {\n";
  size_t temporaries = 1;  // C has no empty arrays
  for (const gpu::Kernel& kernel : plan.kernels) {
    const auto local_bytes = static_cast<double>(gpu::LocalBytes(kernel));
    const size_t workspaces = std::ranges::count_if(
        kernel.arrays, [&](const gpu::Storage& x) { return kernel.IsWorkspace(x); });
    temporaries = std::max(temporaries, plan.buffers.size() + workspaces);
    absl::StrAppendFormat(&text, "    {\"%s\", %s, {%s}, %.1f},\n", kernel.name,
                          kernel.has_groups ? "true" : "false", absl::StrJoin(kernel.items, ", "),
                          local_bytes);
  }
  return absl::StrCat(text,
                      "};\n\n// The temporaries are the arrays between kernels, and then the "
                      "workspaces of a kernel.\n",
                      "enum { OCL_ARGUMENTS = ", plan.function.arguments.size(),
                      ", OCL_TEMPORARIES = ", temporaries,
                      ", OCL_FIRST_WORKSPACE = ", plan.buffers.size(), " };\n");
}

}  // namespace

absl::StatusOr<std::string> PrintHost(const gpu::Plan& plan) {
  const std::string& name = plan.function.signature.name;
  if (IsTakenOnHost(name) || IsTakenOnHost(name + "_release")) {
    return ErrorAt({}, "OpenCL host code cannot export a function called " + Quoted(name),
                   "give the function another name");
  }
  SKETCHSAT_ASSIGN_OR_RETURN(const std::string source, PrintKernels(plan));
  HostPrinter printer(plan);
  const std::string enqueue = printer.Enqueue();
  const std::string copying = printer.Copying();
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  return absl::StrCat(
      "// Generated by Sketchsat. Link with -lOpenCL and -pthread. The functions to call are at "
      "the end.\n\n",
      kHostIncludes, "\n", Tables(plan, source), kHostSupport, "\n",
      Paragraph(printer.helpers().text()), enqueue, "\n", copying,
      "\n// Frees all that calls have kept. No call may be under way.\nvoid ", name,
      "_release(void) { ocl_release(); }\n");
}

}  // namespace sketchsat::ir::opencl
