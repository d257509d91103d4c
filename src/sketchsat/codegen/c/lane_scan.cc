#include "sketchsat/codegen/c/lane_scan.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/c/vector_helpers.h"
#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir {

bool PrintLaneScan(const Stmt& loop, const VectorContext& context, Printer& printer) {
  const Expr step = StepOfLaneScan(loop);
  const int64_t trips = loop.loop.end.constant().value_or(0);
  if (!step || step != loop.body[0].value || loop.loop.begin != 0 || trips < 2) return false;
  const int most = MostLanes(trips, context.widest);
  if (trips % most != 0) return false;

  VectorHelpers vectors(printer.helpers(), most, context.widest);
  const auto call = [&](absl::string_view name, std::initializer_list<absl::string_view> args) {
    return Call(vectors.Function(name, step->type), args).text;
  };
  const auto combine = [&](const std::string& a, const std::string& b) {
    const bool is_symbol = IsFloat(step->type) && (step->op == Op::kAdd || step->op == Op::kMul);
    return is_symbol ? Infix({a}, Spelling(step->op), {b}).text
                     : call(HelperName(step->op), {a, b});
  };
  const std::string type = vectors.Type(step->type);
  const std::string lanes = vectors.Lanes();
  const Expr start =
      MapSizes(step->args[0], [&](const Size& x) { return x.Substitute(loop.loop.var, 0); });

  printer.Braces("", [&] {
    const std::string before = printer.AddName("before");
    printer.Line(
        absl::StrCat(type, " ", before, " = ", call("splat", {printer.Value(start).text}), ";"));
    const std::string var = printer.NameIndex(loop.loop);
    printer.Line("#pragma GCC unroll 8");
    printer.Braces(
        absl::StrCat("for (int64_t ", var, " = 0; ", var, " < ", trips, "; ", var, " += ", lanes,
                     ")"),
        [&] {
          const std::string x = printer.AddName("t");
          const std::string by = printer.AddName("by");
          const ExprNode& next = *step->args[1];
          const Stmt& store = loop.body[0];
          printer.Line(absl::StrCat(
              type, " ", x, " = ",
              call("load", {"&" + printer.Element(next.buffer, next.indices).text}), ";"));
          printer.Line("#pragma GCC unroll 6");
          printer.Braces(
              absl::StrCat("for (int ", by, " = 0; ", by, " < __builtin_ctz(", lanes, "); ", by,
                           "++)"),
              [&] {
                const std::string count = absl::StrCat("1 << ", by);
                const std::string sum = combine(call("shift_up", {x, count}), x);
                printer.Line(absl::StrCat(x, " = ", call("keep_first", {x, sum, count}), ";"));
              });
          printer.Line(call("store", {"&" + printer.Element(store.buffer, store.indices).text,
                                      combine(before, x)}) +
                       ";");
          printer.Line(absl::StrCat(before, " = ", combine(before, call("splat_last", {x})), ";"));
        });
  });
  return true;
}

}  // namespace sketchsat::ir
