#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/gpu/index_width.h"
#include "sketchsat/codegen/gpu/kernel_printer.h"
#include "sketchsat/codegen/opencl/halves.h"
#include "sketchsat/codegen/opencl/names.h"
#include "sketchsat/codegen/opencl/print.h"
#include "sketchsat/codegen/opencl/vectors.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::opencl {
namespace {

constexpr int64_t kMostLanesUnrolled = 64;

constexpr char kShare[] =
    "// How many of a group's lanes or warps an inner loop gets, even if the group is not as "
    "planned.\n"
    "#define SHARE(items, wanted) ((items) % (wanted) == 0 ? (wanted) : 1)";

Code Query(absl::string_view what, int dimension) {
  return Call(absl::StrCat("get_", what), {absl::StrCat(dimension)});
}

bool UsesDoubles(const gpu::Kernel& kernel) {
  const auto is_double = [](const ExprNode& node) { return node.type == Scalar::kF64; };
  return AnyStmt(kernel.body,
                 [&](const Stmt& x) { return x.value && AnyNode(x.value, is_double); });
}

Expr IsFull(const Loop& loop) { return NonNegative({{loop.EarlyEnd() - loop.trips}}); }

class KernelPrinter : public gpu::KernelPrinter {
 public:
  explicit KernelPrinter(const gpu::Plan& plan) : gpu::KernelPrinter(plan, IsReserved) {}

 private:
  std::string Definition() override {
    std::vector<std::string> parameters;
    const std::string body = Capture([&] {
      parameters = AllParameters();
      PrintLocalArrays();
      Print(kernel().body);
    });
    return absl::StrCat(Launch(), Parenthesized("kernel void " + kernel().name, parameters), " {\n",
                        body, "}\n");
  }

  bool HasFixedGroups() const override { return false; }

  // The work-items of the axis's dimension that its level and the outer ones have among them.
  Code OuterItems(int axis) {
    const bool is_last =
        axis < gpu::LaneAxis(0) || (axis + 1) % gpu::kDimensions == 0 || !kernel().axes[axis + 1];
    if (is_last) return {ItemsMacro(number(), gpu::DimensionOf(axis))};
    return Infix(OuterItems(axis + 1), "/", Items(axis + 1));
  }

  Code Items(int axis) override {
    if (axis < gpu::LaneAxis(0) || axis % gpu::kDimensions == 0) return OuterItems(axis);
    helpers().Use("SHARE", [] { return kShare; });
    return Call("SHARE", {OuterItems(axis).text, absl::StrCat(kernel().ItemsAlong(axis))});
  }

  Code Id(int axis) override {
    if (gpu::kGroupAxes[axis]) return Query(kernel().has_groups ? "group_id" : "global_id", axis);
    Code id = Query("local_id", gpu::DimensionOf(axis));
    if (axis < gpu::LaneAxis(0)) return id;
    for (int inner = axis + 1; inner % gpu::kDimensions != 0 && kernel().axes[inner]; ++inner) {
      id = Infix(id, "/", Items(inner));
    }
    return axis % gpu::kDimensions == 0 ? id : Infix(id, "%", Items(axis));
  }

  std::vector<std::string> AllParameters() {
    std::vector<std::string> parameters = Parameters("global ", "restrict");
    for (const gpu::Storage& array : kernel().arrays) {
      if (kernel().IsWorkspace(array)) parameters.push_back(Pointer(array) + NameWorkspace(array));
    }
    return parameters;
  }

  void PrintLocalArrays() {
    std::string pool;
    if (kernel().pool_bytes > 0) {
      pool = AddName("pool");
      Line(absl::StrCat("local char ", pool, "[", kernel().pool_bytes,
                        "] __attribute__((aligned(128)));"));
    }
    for (const gpu::Storage& array : kernel().arrays) {
      if (array.space != Space::kLocal || kernel().IsWorkspace(array)) continue;
      Line(array.offset ? absl::StrCat(Pointer(array), NameBuffer(array.buffer), " = (",
                                       Pointer(array), ")(", pool, " + ", *array.offset, ");")
                        : absl::StrCat("local ", Declaration(array.buffer)));
    }
  }

  static std::string Pointer(const gpu::Storage& array) {
    return absl::StrCat(array.space == Space::kLocal ? "local " : "global ",
                        TypeName(array.buffer->scalar), " *");
  }

  // What stands before the kernel: how to launch it, and the size of its groups.
  std::string Launch() {
    const gpu::Kernel& k = kernel();
    std::vector<std::string> range;
    std::vector<std::string> items;
    std::string macros;
    size_t dimensions = 1;
    for (int d = 0; d < gpu::kDimensions; ++d) {
      range.push_back(k.range[d].ToString([&](const Atom& x) { return Index(Size::Of(x)).text; }));
      const bool spreads = k.axes[gpu::LocalAxis(d)] || (d == 0 && k.axes[gpu::LaneAxis(0)]) ||
                           (d == 1 && k.axes[gpu::WarpAxis(0)]);
      items.push_back(spreads ? ItemsMacro(number(), d) : "1");
      if (k.axes[d] || spreads) dimensions = d + 1;
      if (!spreads) continue;
      absl::StrAppend(&macros, "#ifndef ", items[d], "\n#define ", items[d], " ", k.items[d],
                      "\n#endif\n");
    }
    const auto box = [&](std::vector<std::string> sides) {
      sides.resize(dimensions);
      return "(" + absl::StrJoin(sides, ", ") + ")";
    };
    std::string text = k.axes.none() ? "// Launch one work-item.\n"
                       : k.has_groups
                           ? absl::StrCat(macros, "// Launch ", box(range), " work-groups of ",
                                          box(items), " work-items.\n")
                           : absl::StrCat("// Launch at least ", box(range), " work-items.\n");
    for (const gpu::Storage& array : k.arrays) {
      if (k.IsWorkspace(array)) text += WorkspaceComment(array);
    }
    if (!k.has_groups) return text;
    return absl::StrCat(text, "__attribute__((reqd_work_group_size(", absl::StrJoin(items, ", "),
                        ")))\n");
  }

  std::string WorkspaceComment(const gpu::Storage& array) {
    Code length = Index(array.buffer->length());
    for (int axis = gpu::kDimensions; axis < gpu::kAxes; ++axis) {
      if (kernel().CopyAxes(array)[axis]) length = Infix(length, "*", Items(axis));
    }
    const char* each = array.space == Space::kLocal ? ""
                       : kernel().has_groups        ? " for each work-group"
                                                    : " for each work-item";
    return absl::StrCat("// ", WorkspaceOf(array), " is room for ", length.text, " elements", each,
                        ".\n");
  }

  // `float tile[64];`, aligned for the vectors that access it.
  std::string Declaration(const BufferRef& buffer, absl::string_view outer = "") {
    const int lanes = AlignedLanes(kernel(), buffer);
    const std::string aligned =
        absl::StrCat(" __attribute__((aligned(", lanes * ScalarBytes(buffer->scalar), ")))");
    return absl::StrCat(Declarator(buffer, outer), lanes > 1 ? aligned : "", ";");
  }

  // Counts the groups of a launch, or its work-items if it has no groups. Empty if there is just
  // one.
  Code PlaceInLaunch() {
    Code number;
    for (int d = gpu::kDimensions; d-- > 0;) {
      if (!kernel().axes[d]) continue;
      const Code count = Query(kernel().has_groups ? "num_groups" : "global_size", d);
      number = number.text.empty() ? Id(d) : Infix(Infix(number, "*", count), "+", Id(d));
    }
    return number;
  }

  void PrintDeclare(const Stmt& stmt) override {
    const gpu::Storage* array = kernel().StorageOf(stmt.buffer);
    if (array == nullptr) {
      Printer::PrintDeclare(stmt);
    } else if (array->space == Space::kPrivate) {
      Line(Declaration(stmt.buffer, TurnsOf(*array)));
    } else if (kernel().IsWorkspace(*array)) {
      const Code place = array->space == Space::kMemory ? PlaceInLaunch() : Code();
      const Code start = OwnCopy({WorkspaceOf(*array)}, place, *array);
      Line(absl::StrCat(Pointer(*array), NameBuffer(stmt.buffer), " = ", start.text, ";"));
    }
  }

  void PrintStmt(const Stmt& stmt) override {
    if (stmt.otherwise.size() == 1 && stmt.otherwise[0].is_loop(LoopKind::kVec) &&
        Equal(stmt.value, IsFull(stmt.otherwise[0].loop))) {
      never_full_ = stmt.otherwise.data();
    }
    if (!stmt.is(Stmt::Kind::kBarrier)) {
      Printer::PrintStmt(stmt);
      return;
    }
    Line(absl::StrCat("barrier(CLK_LOCAL_MEM_FENCE",
                      kernel().fences_global ? " | CLK_GLOBAL_MEM_FENCE);" : ");"));
  }

  void PrintLoop(const Stmt& stmt) override {
    const Loop& loop = stmt.loop;
    const bool vectors = stmt.is_loop(LoopKind::kVec) &&
                         std::ranges::all_of(stmt.body, std::mem_fn(&Stmt::is_simple));
    if (vectors && loop.end.constant()) {
      PrintVectors(stmt, loop.end.constant_part(), kernel(), *this);
    } else if (vectors && &stmt == never_full_) {
      PrintLanes(stmt);
    } else if (vectors) {
      Braces(absl::StrCat("if (", Value(IsFull(loop)).text, ")"),
             [&] { PrintVectors(stmt, loop.trips.constant_part(), kernel(), *this); });
      Braces("else", [&] { PrintLanes(stmt); });
    } else {
      gpu::KernelPrinter::PrintLoop(stmt);
    }
  }

  // A partial vector. Unrolling many takes seconds to compile, and pays only for an accumulator
  // that full tiles use too.
  void PrintLanes(const Stmt& stmt) {
    bool lasts = false;
    ForEachAccess(stmt.body, [&](const Access& access) {
      const gpu::Storage* array = kernel().StorageOf(access.buffer);
      lasts |= array != nullptr && std::ranges::max(array->parts) > 1;
    });
    if (lasts && stmt.loop.trips.constant_part() * copies() <= kMostLanesUnrolled) {
      PrintUnrolled(stmt);
    } else {
      gpu::KernelPrinter::PrintLoop(stmt);
    }
  }

  std::string IndexType() const override { return "INDEX"; }
  std::string SizeFunction(const std::string& name) override {
    return helpers().OnIndices(name, IndexType());
  }
  std::string LibraryFunction(Op op, Scalar /*type*/) override { return std::string(Spelling(op)); }
  std::string HalfFunction(Scalar from, Scalar to) override {
    return UseHalfFunction(helpers(), from, to, 1);
  }

  const Stmt* never_full_ = nullptr;  // a mapVec that is the `else` of a test for just that
};

std::string IndexMacro(const gpu::Plan& plan, Printer& printer) {
  const std::string fit = gpu::IndicesFit(plan, printer);
  const std::string advice = fit == "true" || fit == "false"
                                 ? ""
                                 : "// -D INDEX=int is faster, and is right if " + fit + ".\n";
  return absl::StrCat(advice, "#ifndef INDEX\n#define INDEX ", fit == "true" ? "int" : "long",
                      "\n#endif\n\n");
}

}  // namespace

absl::StatusOr<std::string> PrintKernels(const gpu::Plan& plan) {
  KernelPrinter printer(plan);
  const std::string kernels = printer.Kernels();
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  const std::string code = WithOpenClTypes(absl::StrCat(
      Paragraph(printer.helpers().text()), Paragraph(printer.Tables("constant")), kernels));
  const bool doubles = std::ranges::any_of(plan.kernels, UsesDoubles);
  return absl::StrCat("// Generated by Sketchsat, for OpenCL 1.2.\n\n",
                      doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n" : "",
                      IndexMacro(plan, printer), code);
}

}  // namespace sketchsat::ir::opencl
