#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/codegen/cuda/print.h"
#include "sketchsat/codegen/cuda/vectors.h"
#include "sketchsat/codegen/cuda/warp_operations.h"
#include "sketchsat/codegen/gpu/kernel_printer.h"
#include "sketchsat/codegen/print/halves.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::cuda {
namespace {

constexpr char kLoadHalf[] =
    "static inline float f16_to_f32(uint16_t x) { return __half2float(__ushort_as_half(x)); }";
constexpr char kStoreHalf[] =
    "static inline uint16_t f16_of_f32(float x) { return __half_as_ushort(__float2half_rn(x)); }";

class KernelPrinter : public gpu::KernelPrinter {
 public:
  explicit KernelPrinter(const gpu::Plan& plan) : gpu::KernelPrinter(plan, IsReserved) {}

 private:
  std::string Definition() override {
    shared_ = LayOut(kernel());
    std::vector<std::string> parameters;
    const std::string body = Capture([&] {
      parameters = Parameters("", "__restrict__");
      for (const gpu::Storage& array : kernel().arrays) {
        if (array.space == Space::kMemory)
          parameters.push_back(Pointer(array) + NameWorkspace(array));
      }
      Print(kernel().body);
    });
    parameters.insert(parameters.begin(), "[[maybe_unused]] cuda_grid first");
    return absl::StrCat("template <typename Index>\n__global__ void __launch_bounds__(", Threads(),
                        ")\n", Parenthesized(kernel().name, parameters), " {\n", body, "}\n");
  }

  int64_t Threads() const { return gpu::Volume(kernel().items); }

  bool HasFixedGroups() const override { return true; }
  Code Items(int axis) override { return {absl::StrCat(kernel().ItemsAlong(axis))}; }

  Code Id(int axis) override {
    if (gpu::kGroupAxes[axis]) {
      const std::string side(1, "xyz"[axis]);
      const Code block = Infix({"first." + side}, "+", {"blockIdx." + side});
      if (kernel().has_groups || kernel().items[axis] == 1) return block;
      const int local = gpu::LocalAxis(axis);
      return Infix(Infix(block, "*", Items(local)), "+", Id(local));
    }
    const int64_t stride = kernel().StrideAlong(axis);
    Code id{"threadIdx.x"};
    if (stride > 1) id = Infix(id, "/", {absl::StrCat(stride)});
    return stride * kernel().ItemsAlong(axis) < Threads() ? Infix(id, "%", Items(axis)) : id;
  }

  static std::string Pointer(const gpu::Storage& array) {
    return absl::StrCat(CType(array.buffer->scalar), " *");
  }

  // Counts the blocks of a grid, or its threads if it has no groups. The grids of one launch take
  // turns with a workspace.
  Code PlaceInGrid() const {
    Code block{"((int64_t)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x",
               Code::kSum};
    if (kernel().has_groups) return block;
    return Infix(Infix(block, "*", {absl::StrCat(Threads())}), "+", {"threadIdx.x"});
  }

  void PrintDeclare(const Stmt& stmt) override {
    const BufferRef& buffer = stmt.buffer;
    const gpu::Storage* array = kernel().StorageOf(buffer);
    if (array == nullptr || array->space == Space::kPrivate) {
      if (stmt.value) return Printer::PrintDeclare(stmt);
      const std::string turns = array != nullptr ? TurnsOf(*array) : "";
      std::string text = array != nullptr ? PackedDeclaration(buffer, turns, kernel(), *this) : "";
      if (!text.empty()) return Line(text);
      text = Declarator(buffer, turns);
      const std::string fragment = FragmentType(*buffer);
      if (!fragment.empty()) text.replace(0, text.find(' '), fragment);
      return Line(text + ";");
    }
    const Code start =
        array->space == Space::kLocal
            ? OwnCopy(Cast(Pointer(*array), Plus({"cuda_shared"}, shared_.offsets.at(buffer))), {},
                      *array)
            : OwnCopy({WorkspaceOf(*array)}, PlaceInGrid(), *array);
    Line(absl::StrCat(Pointer(*array), "const ", NameBuffer(buffer), " = ", start.text, ";"));
  }

  void PrintStmt(const Stmt& stmt) override {
    if (stmt.is(Stmt::Kind::kBarrier)) {
      return Line(stmt.in_warp ? "__syncwarp();" : "__syncthreads();");
    }
    const std::string aligned = stmt.is_shortcut ? VectorAlignmentTest(stmt.body, kernel(), *this)
                                : stmt.is(Stmt::Kind::kIf) ? AlignmentTest(stmt.body, *this)
                                                           : "";
    if (aligned.empty()) return Printer::PrintStmt(stmt);
    const Code test =
        stmt.value->op == Op::kLiteral ? Code{aligned} : Infix(Value(stmt.value), "&&", {aligned});
    Braces(absl::StrCat("if (", test.text, ")"), [&] {
      has_aligned_vectors_ = stmt.is_shortcut;
      Print(stmt.body);
      has_aligned_vectors_ = false;
    });
    Braces("else", [&] { Print(stmt.otherwise); });
  }

  void PrintLoop(const Stmt& stmt) override {
    if (gpu::IsShuffle(stmt)) {
      PrintShuffle(stmt, *this);
    } else if (stmt.is_loop(LoopKind::kFragment)) {
      PrintTileOperation(stmt, *this);
    } else if (stmt.is_loop(LoopKind::kVec)) {
      PrintVectorLoop(stmt, kernel(), has_aligned_vectors_, *this,
                      [&](const Stmt& lanes) { PrintUnrolled(lanes); });
    } else {
      gpu::KernelPrinter::PrintLoop(stmt);
    }
  }

  std::string IndexType() const override { return "Index"; }
  std::string SizeFunction(const std::string& name) override {
    return helpers().OnIndices(name, IndexType(), "template <typename Index>\n") + "<Index>";
  }
  std::string HalfFunction(Scalar from, Scalar to) override {
    if (from != Scalar::kF16 && to != Scalar::kF16) return Printer::HalfFunction(from, to);
    return helpers().Use(HalfFunctionName(from, to),
                         [&] { return from == Scalar::kF16 ? kLoadHalf : kStoreHalf; });
  }

  bool has_aligned_vectors_ = false;  // whether a test around the place has shown that
  SharedMemory shared_;
};

}  // namespace

SharedMemory LayOut(const gpu::Kernel& kernel) {
  SharedMemory memory;
  Size end = kernel.pool_bytes;
  for (const bool fixed : {true, false}) {
    for (const gpu::Storage& array : kernel.arrays) {
      if (array.space != Space::kLocal || array.buffer->bytes().has_value() != fixed) continue;
      memory.offsets[array.buffer] = array.offset ? Size(*array.offset) : end;
      if (array.offset) continue;
      const Size bytes =
          array.buffer->length() * ScalarBytes(array.buffer->scalar) * kernel.CopiesInGroup(array);
      end = end + kSharedAlignment * CeilDiv(bytes, kSharedAlignment);
    }
    if (fixed) memory.fixed_bytes = end.constant().value_or(std::numeric_limits<int64_t>::max());
  }
  return memory;
}

absl::StatusOr<std::string> PrintKernels(const gpu::Plan& plan) {
  KernelPrinter printer(plan);
  const std::string kernels = printer.Kernels();
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  const std::string helpers =
      absl::StrReplaceAll(printer.helpers().text(), {{"static inline ", "__device__ inline "}});
  return absl::StrCat(Paragraph(helpers), Paragraph(printer.Tables("__device__ const")), kernels);
}

}  // namespace sketchsat::ir::cuda
