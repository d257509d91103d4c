#include "sketchsat/search/result_sketch.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/schedule/fit.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

Term WithIdentifiedLoops(const Term& body, LoopTable& table) {
  return IdentifyLoops(FuseArrays(ToIndexForm(LabelLoops(body, table))), table);
}

bool MentionsParam(const Term& term, const std::string& name) {
  const auto is_param = [&](const Atom& x) {
    return x.kind == Atom::Kind::kParam && x.name == name;
  };
  return Any(term, [&](const Node& node) {
    return std::ranges::any_of(node.sizes, [&](const Size& x) { return AnyAtom(x, is_param); });
  });
}

}  // namespace

bool HasGpuLoop(const Term& term) {
  return Any(term, [](const Node& x) { return SpreadsOverDevice(x.loop.kind); });
}

WrittenSketch WholeSketch(ResultLoops result, const Program& source, std::vector<Param> params,
                          const std::optional<Machine>& machine) {
  if (result.written) return *std::move(result.written);
  const auto text_of = [&](const Term& body) {
    return SpelledOut(OutlineOf(body), source, result.table, result.arrays);
  };
  const Term body = result.program.body = WithIdentifiedLoops(result.program.body, result.table);
  std::erase_if(params, [&](const Param& param) { return !MentionsParam(body, param.name); });
  SizeValues values;
  for (const Param& param : params) values[param.name] = param.value;

  const Term fixed = Specialize(result.program, values).body;
  const int bytes = machine.value_or(Machine()).vector_bytes;
  const Term fitted = FitToVectors(fixed, bytes, result.table);
  if (HasGpuLoop(body) || NestText(fitted) == NestText(fixed))
    return {std::move(params), text_of(body)};
  if (machine) return {{}, text_of(fitted)};
  const std::string comment =
      absl::StrCat("\n\n# Compiled for vectors of ", bytes, " bytes, the C runs it as this:");
  return {std::move(params),
          absl::StrCat(text_of(body), comment,
                       absl::StrReplaceAll("\n" + text_of(fitted), {{"\n", "\n# "}}))};
}

Program FittedProgram(const Program& result, const SizeValues& params, const Machine& machine) {
  Program program = Specialize(result, params);
  if (HasGpuLoop(program.body)) return program;
  LoopTable table;
  const Term body = WithIdentifiedLoops(ImportLoopIds(program.body, table), table);
  const Term fitted = FitToVectors(body, machine.vector_bytes, table);
  if (fitted != body) program.body = ExportLoopIds(fitted, table);
  return program;
}

}  // namespace sketchsat
