#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/gpu/index_width.h"
#include "sketchsat/codegen/opencl/halves.h"
#include "sketchsat/codegen/opencl/names.h"
#include "sketchsat/codegen/opencl/print.h"
#include "sketchsat/codegen/opencl/vectors.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::opencl {
namespace {

constexpr int64_t kMostLanesUnrolled = 64;

constexpr char kTurns[] =
    "// How many of a loop's steps each work-item takes.\n"
    "#define TURNS(steps, items) (((steps) + (items) - 1) / (items))";

Code Query(absl::string_view what, int dimension) {
  return Call(absl::StrCat("get_", what), {absl::StrCat(dimension)});
}

bool UsesDoubles(const gpu::Kernel& kernel) {
  const auto is_double = [](const ExprNode& node) { return node.type == Scalar::kF64; };
  return AnyStmt(kernel.body,
                 [&](const Stmt& x) { return x.value && AnyNode(x.value, is_double); });
}

Expr IsFull(const Loop& loop) { return NonNegative({{loop.EarlyEnd() - loop.trips}}); }

class KernelPrinter : public Printer {
 public:
  explicit KernelPrinter(const gpu::Plan& plan) : Printer(plan.function, IsReserved), plan_(plan) {}

  std::string Text(size_t number) {
    number_ = number;
    const Scope scope(*this);
    std::vector<std::string> parameters;
    const std::string body = Capture([&] {
      parameters = Parameters();
      PrintLocalArrays();
      Print(kernel().body);
    });
    return absl::StrCat(Launch(), Parenthesized("kernel void " + kernel().name, parameters), " {\n",
                        body, "}\n");
  }

  Code Element(const BufferRef& buffer, std::span<const Size> indices) override {
    if (indices.empty() && std::ranges::count(plan_.buffers, buffer) != 0) {
      return Prefix("*", {NameOf(buffer)});
    }
    Code element = Printer::Element(buffer, indices);
    if (const gpu::Storage* array = kernel().StorageOf(buffer)) {
      for (int d = 0; d < gpu::kDimensions; ++d) {
        if (array->parts[d] > 1) element.text.insert(NameOf(buffer).size(), "[" + turns_[d] + "]");
      }
    }
    return element;
  }

 private:
  const gpu::Kernel& kernel() const { return plan_.kernels[number_]; }

  // Sizes are passed as `long` whatever the index type is. It prints their conversions.
  std::vector<std::string> Parameters() {
    std::vector<std::string> parameters;
    const auto narrowed = [&](const std::string& name) {
      const std::string passed = AddName(name + "_long");
      Line(absl::StrCat("const INDEX ", name, " = ", passed, ";"));
      return "long " + passed;
    };
    for (const BufferRef& buffer : kernel().buffers) {
      if (buffer->role == Buffer::Role::kScratch) NameBuffer(buffer);
      const bool written =
          AnyStmt(kernel().body, [&](const Stmt& x) { return x.buffer == buffer; });
      // With `restrict`, a compiler may take it that a barrier leaves the buffer as it was, and so
      // miss what other work-items wrote.
      const char* pointer = written && kernel().fences_global ? " *" : " *restrict ";
      const std::string type = TypeName(buffer->scalar);
      parameters.push_back(
          buffer->role == Buffer::Role::kInput && buffer->shape.empty()
              ? absl::StrCat(type, " ", NameOf(buffer))
              : absl::StrCat("global ", written ? "" : "const ", type, pointer, NameOf(buffer)));
    }
    for (size_t i = 0; i < argument_names().size(); ++i) {
      if (function().signature.arguments[i].role != Argument::Role::kSize) continue;
      parameters.push_back(narrowed(argument_names()[i]));
    }
    for (const Loop& loop : kernel().host_loops) parameters.push_back(narrowed(NameIndex(loop)));
    for (const gpu::Storage& array : kernel().arrays) {
      if (!kernel().IsWorkspace(array)) continue;
      const std::string& hint = array.buffer->name;
      const std::string& name = workspaces_[array.buffer] =
          AddName(hint.empty() ? "workspace" : hint + "_all");
      parameters.push_back(Pointer(array) + name);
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
      items.push_back(k.axes[gpu::LocalAxis(d)] ? ItemsMacro(number_, d) : "1");
      if (k.axes[d] || k.axes[gpu::LocalAxis(d)]) dimensions = d + 1;
      if (!k.axes[gpu::LocalAxis(d)]) continue;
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
    for (int d = 0; d < gpu::kDimensions; ++d) {
      if (kernel().CopyAxes(array)[gpu::LocalAxis(d)])
        length = Infix(length, "*", {ItemsMacro(number_, d)});
    }
    const char* each = array.space == Space::kLocal ? ""
                       : kernel().has_groups        ? " for each work-group"
                                                    : " for each work-item";
    return absl::StrCat("// ", workspaces_.at(array.buffer), " is room for ", length.text,
                        " elements", each, ".\n");
  }

  // `float tile[64];`, aligned for the vectors that access it.
  std::string Declaration(const BufferRef& buffer, absl::string_view outer = "") {
    const int lanes = AlignedLanes(kernel(), buffer);
    const std::string aligned =
        absl::StrCat(" __attribute__((aligned(", lanes * ScalarBytes(buffer->scalar), ")))");
    return absl::StrCat(Declarator(buffer, outer), lanes > 1 ? aligned : "", ";");
  }

  // Which copy of a workspace is this work-item's; empty if there is just one.
  Code CopyNumber(const gpu::Storage& array) {
    Code number;
    const auto refine = [&](const Code& count, const Code& id) {
      number = number.text.empty() ? id : Infix(Infix(number, "*", count), "+", id);
    };
    const bool groups = kernel().has_groups;
    for (int d = gpu::kDimensions; d-- > 0;) {
      if (array.space == Space::kMemory && kernel().axes[d]) {
        refine(Query(groups ? "num_groups" : "global_size", d),
               Query(groups ? "group_id" : "global_id", d));
      }
      if (kernel().CopyAxes(array)[gpu::LocalAxis(d)])
        refine({ItemsMacro(number_, d)}, Query("local_id", d));
    }
    return number;
  }

  void PrintDeclare(const Stmt& stmt) override {
    const gpu::Storage* array = kernel().StorageOf(stmt.buffer);
    if (array == nullptr) {
      Printer::PrintDeclare(stmt);
    } else if (array->space == Space::kPrivate) {
      std::string turns;
      for (int d = gpu::kDimensions; d-- > 0;) {
        if (array->parts[d] > 1) absl::StrAppend(&turns, "[", Turns(array->parts[d], d), "]");
      }
      Line(Declaration(stmt.buffer, turns));
    } else if (kernel().IsWorkspace(*array)) {
      Code start{workspaces_.at(stmt.buffer)};
      if (const Code copy = CopyNumber(*array); !copy.text.empty()) {
        start = Infix(start, "+", Infix(copy, "*", Index(stmt.buffer->length())));
      }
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
    const int axis = gpu::AxisOf(stmt);
    const bool vectors = stmt.is_loop(LoopKind::kVec) &&
                         std::ranges::all_of(stmt.body, std::mem_fn(&Stmt::is_simple));
    if (axis >= 0) {
      PrintSpread(stmt, axis);
    } else if (vectors && loop.end.constant()) {
      PrintVectors(stmt, loop.end.constant_part(), kernel(), *this);
    } else if (vectors && &stmt == never_full_) {
      PrintLanes(stmt);
    } else if (vectors) {
      Braces(absl::StrCat("if (", Value(IsFull(loop)).text, ")"),
             [&] { PrintVectors(stmt, loop.trips.constant_part(), kernel(), *this); });
      Braces("else", [&] { PrintLanes(stmt); });
    } else if (stmt.is_loop(LoopKind::kUnroll)) {
      PrintUnrolled(stmt);
    } else {
      Printer::PrintLoop(stmt);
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
    if (lasts && stmt.loop.trips.constant_part() * copies_ <= kMostLanesUnrolled) {
      PrintUnrolled(stmt);
    } else {
      Printer::PrintLoop(stmt);
    }
  }

  // The trips are constant even in a partial tile: an accumulator is in registers only if all its
  // indices become constants.
  void PrintUnrolled(const Stmt& stmt) {
    const Loop& loop = stmt.loop;
    const int64_t trips =
        loop.end.constant().value_or(loop.trips.constant().value_or(kMostCopies + 1));
    if (trips * copies_ > kMostCopies || loop.begin.constant() != 0) {
      Printer::PrintLoop(stmt);
      return;
    }
    const int64_t outer = std::exchange(copies_, copies_ * std::max<int64_t>(trips, 1));
    const Scope scope(*this);
    const std::string var = NameIndex(loop);
    Line("#pragma unroll");
    Braces(absl::StrCat("for (INDEX ", var, " = 0; ", var, " < ", trips, "; ", var, "++)"),
           [&] { PrintStep(stmt, var, !loop.end.constant()); });
    copies_ = outer;
  }

  void PrintStep(const Stmt& stmt, const std::string& var, bool may_be_past_end) {
    if (!may_be_past_end) {
      Print(stmt.body);
      return;
    }
    const Code end = Index(stmt.loop.end);
    Braces(absl::StrCat("if (", Infix({var}, "<", end).text, ")"), [&] { Print(stmt.body); });
  }

  std::string Turns(const Size& steps, int dimension) {
    helpers().Use("TURNS", [] { return kTurns; });
    return Call("TURNS", {Index(steps).text, ItemsMacro(number_, dimension)}).text;
  }

  void PrintSpread(const Stmt& stmt, int axis) {
    const Loop& loop = stmt.loop;
    const int d = axis % gpu::kDimensions;
    const bool local = gpu::kLocalAxes[axis];
    const bool meets = gpu::HasBarrier(stmt.body);
    const bool global = stmt.is_loop(LoopKind::kGlobal);
    const Code id = Query(local ? "local_id" : global ? "global_id" : "group_id", d);
    if (loop.end.constant() == 1 && !meets) {
      SpellIndex(loop.var, {"0"});
      if (local) turns_[d] = "0";
      Braces(absl::StrCat("if (", id.text, " == 0)"), [&] { Print(stmt.body); });
    } else if (local) {
      const Scope scope(*this);
      const std::string turn = turns_[d] = AddName(std::string("turn_") + "xyz"[d]);
      Braces(absl::StrCat("for (INDEX ", turn, " = 0; ", turn, " < ", Turns(loop.trips, d), "; ",
                          turn, "++)"),
             [&] {
               const std::string var = NameIndex(loop);
               Line(absl::StrCat("const INDEX ", var, " = ", turn, " * ", ItemsMacro(number_, d),
                                 " + ", id.text, ";"));
               PrintStep(stmt, var, !meets);
             });
    } else {
      const std::string var = NameIndex(loop);
      Line(absl::StrCat("const INDEX ", var, " = ", id.text, ";"));
      PrintStep(stmt, var, !meets && (!kernel().has_groups || loop.end != kernel().range[d]));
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

  const gpu::Plan& plan_;
  size_t number_ = 0;
  absl::flat_hash_map<BufferRef, std::string> workspaces_;
  std::array<std::string, gpu::kDimensions> turns_;  // the counters of the mapLocal loops entered
  int64_t copies_ = 1;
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
  std::string kernels;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    absl::StrAppend(&kernels, i == 0 ? "" : "\n", printer.Text(i));
  }
  SKETCHSAT_RETURN_IF_ERROR(printer.status());
  const std::string code = WithOpenClTypes(absl::StrCat(
      Paragraph(printer.helpers().text()), Paragraph(printer.Tables("constant")), kernels));
  const bool doubles = std::ranges::any_of(plan.kernels, UsesDoubles);
  return absl::StrCat("// Generated by Sketchsat, for OpenCL 1.2.\n\n",
                      doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n" : "",
                      IndexMacro(plan, printer), code);
}

}  // namespace sketchsat::ir::opencl
