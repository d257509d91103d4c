#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/cuda/print.h"
#include "sketchsat/codegen/gpu/host_printer.h"
#include "sketchsat/codegen/gpu/index_width.h"
#include "sketchsat/codegen/print/prototype.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::cuda {
namespace {

class HostPrinter : public gpu::HostPrinter {
 public:
  explicit HostPrinter(const gpu::Plan& plan) : gpu::HostPrinter(plan, IsReserved) {}

  // The function on the caller's stream and device pointers.
  std::string Enqueue() {
    const Scope scope(*this);
    const std::string body = Capture([&] {
      PrintChecks();
      narrow_ = gpu::IndicesFit(plan(), *this);
      if (IsOpen()) Line(absl::StrCat("const bool narrow = ", narrow_, ";"));
      Line("cuda_call call = {stream, 0};");
      WithArrays(!plan().buffers.empty(), [&] {
        for (const BufferRef& buffer : plan().buffers) {
          Spell(buffer, DeviceArray(*buffer, NameBuffer(buffer), Bytes(*buffer)) + ".data");
        }
        PrintSteps(plan().steps);
      });
      Line("return call.status;");
    });
    return absl::StrCat(
        "// Like ", signature().name,
        ", for dense arrays on the current device. It enqueues its work, and does not wait.\n",
        gpu::EnqueuePrototype(signature(), argument_names(), "cudaStream_t stream", /*memory=*/"",
                              "extern \"C\" int"),
        " {\n", UnusedArguments(), body, "}\n");
  }

  // The function on the host's arrays.
  std::string Copying() {
    const std::vector<Argument>& arguments = signature().arguments;
    const std::string body = Capture([&] {
      PrintChecks();
      Line("cuda_call call = {cudaStreamPerThread, 0};");
      for (size_t i = 0; i < arguments.size(); ++i) {
        if (!arguments[i].by_pointer()) continue;
        DenseArray(i);
        if (arguments[i].role == Argument::Role::kInput) CopyRows(i);
      }
      WithArrays(true, [&] { PrintRoundTrip(); });
      // Even after a failure, since a copy may still be using the caller's memory.
      Line("cuda_ok(call, \"cudaStreamSynchronize\", cudaStreamSynchronize(call.stream));");
      for (size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i].role == Argument::Role::kResult) CopyRows(i);
      }
      FreeDenseArrays();
      Line("return call.status;");
    });
    return absl::StrCat(Documentation(signature(), argument_names()), "extern \"C\"\n",
                        Prototype(signature(), argument_names()), " {\n", body, "}\n");
  }

 private:
  // Whether the sizes decide the type of an index.
  bool IsOpen() const { return narrow_ != "true" && narrow_ != "false"; }

  // The arrays that `print` declares are freed where it ends, which may still fail.
  void WithArrays(bool any, absl::FunctionRef<void()> print) { any ? Braces("", print) : print(); }

  std::string DeviceArray(const Buffer& buffer, std::string name, const Code& bytes) {
    Line(absl::StrCat("const cuda_array<", CType(buffer.scalar), "> ", name, "(call, ", bytes.text,
                      ");"));
    return name;
  }

  void PrintRoundTrip() {
    std::vector<std::string> handed = {"call.stream"};
    std::vector<std::string> reads;
    for (size_t i = 0; i < argument_names().size(); ++i) {
      const Argument& argument = signature().arguments[i];
      if (argument.role == Argument::Role::kStride) continue;
      handed.push_back(argument_names()[i]);
      if (!argument.by_pointer()) continue;
      const Buffer& buffer = *function().arguments[i];
      const std::string copy = DeviceArray(buffer, AddName(handed.back() + "_copy"), Bytes(buffer));
      handed.back() = copy + ".data";
      if (argument.role == Argument::Role::kInput) {
        Line(absl::StrCat(copy, ".write(", DenseArray(i), ");"));
      } else {
        reads.push_back(absl::StrCat(copy, ".read(", DenseArray(i), ");"));
      }
    }
    Line(absl::StrCat("if (call.status == 0) call.status = ::", signature().name, "_enqueue(",
                      absl::StrJoin(handed, ", "), ");"));
    for (const std::string& read : reads) Line(read);
  }

  std::string AllocateOnHost(const Buffer& buffer) override {
    const Code memory = Call("cuda_host_array", {"call", Bytes(buffer).text});
    return Cast(absl::StrCat(CType(buffer.scalar), " *"), memory).text;
  }

  static Code Times(const Code& bytes, int64_t copies) {
    return copies == 1 ? bytes : Infix(bytes, "*", {absl::StrCat(copies)});
  }

  void PrintLaunch(size_t number) override {
    const gpu::Kernel& kernel = plan().kernels[number];
    const int64_t threads = gpu::Volume(kernel.items);
    std::vector<Size> blocks(kernel.range.begin(), kernel.range.end());
    for (int d = 0; d < gpu::kDimensions && !kernel.has_groups; ++d) {
      blocks[d] = CeilDiv(blocks[d], kernel.items[d]);
    }
    const auto instance = [&](const char* type) {
      return absl::StrCat("&cuda_kernels::", kernel.name, "<", type, ">");
    };
    const std::string instances =
        IsOpen() ? absl::StrCat("narrow ? ", instance("int"), " : ", instance("int64_t"))
                 : instance(narrow_ == "true" ? "int" : "int64_t");
    const auto is_global = [](const gpu::Storage& x) { return x.space == Space::kMemory; };
    WithArrays(std::ranges::any_of(kernel.arrays, is_global), [&] {
      Code shared{absl::StrCat(LayOut(kernel).fixed_bytes)};
      std::vector<std::string> arguments = ArgumentsOf(kernel);
      for (const gpu::Storage& array : kernel.arrays) {
        if (!kernel.IsWorkspace(array)) continue;
        Code bytes =
            Times(Bytes(*array.buffer), kernel.has_groups ? kernel.CopiesInGroup(array) : threads);
        if (is_global(array)) {
          for (const Size& side : blocks)
            bytes = side == 1 ? bytes : Infix(bytes, "*", Index(side));
          arguments.push_back(DeviceArray(*array.buffer, AddName("workspace"), bytes) + ".data");
        } else if (!array.buffer->bytes()) {
          shared = Infix(Infix(shared, "+", bytes), "+", {absl::StrCat(kSharedAlignment)});
        }
      }
      arguments.insert(arguments.begin(), {absl::StrCat(threads), shared.text});
      Line(absl::StrCat("cuda_launch(call, ", instances, ", {", Index(blocks[0]).text, ", ",
                        Index(blocks[1]).text, ", ", Index(blocks[2]).text, "}, ",
                        absl::StrJoin(arguments, ", "), ");"));
    });
  }

  std::string narrow_;  // the condition under which indices have 32 bits
};

}  // namespace

absl::StatusOr<std::string> PrintHost(const gpu::Plan& plan) {
  HostPrinter printer(plan);
  const std::string enqueue = printer.Enqueue();
  const std::string copying = printer.Copying();
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  return absl::StrCat(
      Paragraph(printer.helpers().text()), enqueue, "\n", copying,
      "\n// Calls keep nothing. This is for hosts that may also link OpenCL's code.\n"
      "extern \"C\" void ",
      plan.function.signature.name, "_release(void) {}\n");
}

}  // namespace sketchsat::ir::cuda
