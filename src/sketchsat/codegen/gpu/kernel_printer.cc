#include "sketchsat/codegen/gpu/kernel_printer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sketchsat::ir::gpu {
namespace {

constexpr char kTurns[] =
    "// How many of a loop's steps each work-item takes.\n"
    "#define TURNS(steps, items) (((steps) + (items) - 1) / (items))";

// Beyond so many turns, unrolling would only cost registers.
constexpr int64_t kMostTurnsUnrolled = 16;

}  // namespace

std::string KernelPrinter::Kernels() {
  std::string text;
  for (number_ = 0; number_ < plan_.kernels.size(); ++number_) {
    const Scope scope(*this);
    absl::StrAppend(&text, number_ == 0 ? "" : "\n", Definition());
  }
  return text;
}

Code KernelPrinter::Element(const BufferRef& buffer, std::span<const Size> indices) {
  if (indices.empty() && std::ranges::count(plan_.buffers, buffer) != 0) {
    return Prefix("*", {NameOf(buffer)});
  }
  Code element = Printer::Element(buffer, indices);
  if (const Storage* array = kernel().StorageOf(buffer)) {
    for (int axis = kDimensions; axis < kAxes; ++axis) {
      if (array->parts[axis] <= 1 || Turns(array->parts[axis], axis).text == "1") continue;
      element.text.insert(NameOf(buffer).size(), "[" + turns_[axis] + "]");
    }
  }
  return element;
}

std::string KernelPrinter::TurnsOf(const Storage& array) {
  std::string text;
  for (int axis = kAxes; axis-- > kDimensions;) {
    const std::string turns = array.parts[axis] > 1 ? Turns(array.parts[axis], axis).text : "1";
    if (turns != "1") absl::StrAppend(&text, "[", turns, "]");
  }
  return text;
}

std::vector<std::string> KernelPrinter::Parameters(absl::string_view global,
                                                   absl::string_view restrict) {
  std::vector<std::string> parameters;
  const auto narrowed = [&](const std::string& name) {
    const std::string passed = AddName(name + "_long");
    Line(absl::StrCat("const ", IndexType(), " ", name, " = ", passed, ";"));
    return "int64_t " + passed;
  };
  for (const BufferRef& buffer : kernel().buffers) {
    if (buffer->role == Buffer::Role::kScratch) NameBuffer(buffer);
    const bool written = AnyStmt(kernel().body, [&](const Stmt& x) { return x.buffer == buffer; });
    // With `restrict`, a compiler may take it that a barrier leaves the buffer as it was, and so
    // miss what other work-items wrote.
    const std::string pointer =
        written && kernel().fences_global ? " *" : absl::StrCat(" *", restrict, " ");
    const absl::string_view type = CType(buffer->scalar);
    parameters.push_back(
        buffer->role == Buffer::Role::kInput && buffer->shape.empty()
            ? absl::StrCat(type, " ", NameOf(buffer))
            : absl::StrCat(global, written ? "" : "const ", type, pointer, NameOf(buffer)));
  }
  for (size_t i = 0; i < argument_names().size(); ++i) {
    if (function().signature.arguments[i].role != Argument::Role::kSize) continue;
    parameters.push_back(narrowed(argument_names()[i]));
  }
  for (const Loop& loop : kernel().host_loops) parameters.push_back(narrowed(NameIndex(loop)));
  return parameters;
}

std::string KernelPrinter::NameWorkspace(const Storage& array) {
  const std::string& hint = array.buffer->name;
  return workspaces_[array.buffer] = AddName(hint.empty() ? "workspace" : hint + "_all");
}

Code KernelPrinter::OwnCopy(const Code& start, Code number, const Storage& array) {
  for (int axis = kAxes; axis-- > kDimensions;) {
    if (!kernel().CopyAxes(array)[axis]) continue;
    number = number.text.empty() ? Id(axis) : Infix(Infix(number, "*", Items(axis)), "+", Id(axis));
  }
  if (number.text.empty()) return start;
  return Infix(start, "+", Infix(number, "*", Index(array.buffer->length())));
}

void KernelPrinter::PrintLoop(const Stmt& stmt) {
  if (const int axis = AxisOf(stmt); axis >= 0) {
    PrintSpread(stmt, axis);
  } else if (stmt.is_loop(LoopKind::kUnroll)) {
    PrintUnrolled(stmt);
  } else {
    Printer::PrintLoop(stmt);
  }
}

// The trips are constant even in a partial tile: an accumulator is in registers only if all its
// indices become constants.
void KernelPrinter::PrintUnrolled(const Stmt& stmt) {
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
  Braces(
      absl::StrCat("for (", IndexType(), " ", var, " = 0; ", var, " < ", trips, "; ", var, "++)"),
      [&] { PrintStep(stmt, var, !loop.end.constant()); });
  copies_ = outer;
}

void KernelPrinter::PrintStep(const Stmt& stmt, const std::string& var, bool may_be_past_end) {
  if (!may_be_past_end) {
    Print(stmt.body);
    return;
  }
  const Code end = Index(stmt.loop.end);
  Braces(absl::StrCat("if (", Infix({var}, "<", end).text, ")"), [&] { Print(stmt.body); });
}

Code KernelPrinter::Turns(const Size& steps, int axis) {
  if (HasFixedGroups()) return Index(CeilDiv(steps, kernel().ItemsAlong(axis)));
  helpers().Use("TURNS", [] { return kTurns; });
  return Call("TURNS", {Index(steps).text, Items(axis).text});
}

void KernelPrinter::PrintTurns(const Stmt& stmt, int axis) {
  const Loop& loop = stmt.loop;
  const int64_t items = kernel().ItemsAlong(axis);
  const std::optional<int64_t> count =
      HasFixedGroups() ? CeilDiv(loop.trips, items).constant() : std::nullopt;
  const auto step = [&](const Code& index) {
    const std::string var = NameIndex(loop);
    Line(absl::StrCat("const ", IndexType(), " ", var, " = ", index.text, ";"));
    PrintStep(stmt, var, !StepsMeet(stmt) && !(count && loop.end == *count * items));
  };
  if (count == 1) {
    turns_[axis] = "0";
    return step(Id(axis));
  }
  const Scope scope(*this);
  const std::string along = kWarpAxes[axis]   ? "warp"
                            : kLaneAxes[axis] ? "lane"
                                              : std::string(1, "xyz"[DimensionOf(axis)]);
  const std::string turn = turns_[axis] = AddName("turn_" + along);
  const bool unrolls = count && *count <= kMostTurnsUnrolled && *count * copies_ <= kMostCopies;
  const int64_t outer = copies_;
  if (unrolls) {
    copies_ *= std::max<int64_t>(*count, 1);
    Line("#pragma unroll");
  }
  Braces(absl::StrCat("for (", IndexType(), " ", turn, " = 0; ",
                      Infix({turn}, "<", Turns(loop.trips, axis)).text, "; ", turn, "++)"),
         [&] { step(Infix(Infix({turn}, "*", Items(axis)), "+", Id(axis))); });
  copies_ = outer;
}

void KernelPrinter::PrintSpread(const Stmt& stmt, int axis) {
  const Loop& loop = stmt.loop;
  const bool meets = StepsMeet(stmt);
  if (loop.end.constant() == 1 && !meets) {
    SpellIndex(loop.var, {"0"});
    turns_[axis] = "0";
    Braces(absl::StrCat("if (", Infix(Id(axis), "==", {"0"}).text, ")"), [&] { Print(stmt.body); });
  } else if (kLocalAxes[axis]) {
    PrintTurns(stmt, axis);
  } else {
    const std::string var = NameIndex(loop);
    Line(absl::StrCat("const ", IndexType(), " ", var, " = ", Id(axis).text, ";"));
    PrintStep(stmt, var, !meets && (!kernel().has_groups || loop.end != kernel().range[axis]));
  }
}

}  // namespace sketchsat::ir::gpu
