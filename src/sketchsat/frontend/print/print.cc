#include "sketchsat/frontend/print.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "sketchsat/frontend/print/printer.h"
#include "sketchsat/lang/condition_finder.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

constexpr int kWidth = 100;

// `term` with a test around each path that has one of the reads `unproven`.
Term Guarded(const Term& term, const ConditionFinder::Reads& unproven, Fresh& fresh) {
  Term test;
  const auto inside = [&](const auto& self, const Term& step) -> Term {
    if (!IsPathStep(step->op))
      return MapArgs(step, [&](const Term& arg) { return Guarded(arg, unproven, fresh); });
    if (unproven.contains(step.get())) {
      const Term index = MakeSize(step->sizes[0]);
      const Term fits =
          MakeOp(Op::kAnd, {MakeOp(Op::kGe, {index, MakeSize(0)}),
                            MakeOp(Op::kLt, {index, MakeSize(step->args[0]->type.length())})});
      test = test ? MakeOp(Op::kAnd, {fits, test}) : fits;
    }
    return MapArgs(step, [&](const Term& arg) { return self(self, arg); });
  };
  Term path = inside(inside, term);
  return test ? MakeOp(Op::kIf, {test, path, ZeroOf(term->type, fresh)}) : path;
}

// The rules keep every read in bounds, but not always in a way that can be proved again. Such a
// read gets a test that is always true, so that the text needs no more of the sizes than its
// source.
Term Provable(Program program) {
  program.body = WithoutCalls(program.body);
  const ConditionFinder::Reads unproven =
      ConditionFinder(program.body, program.conditions).UnprovenReads();
  Fresh fresh(program.body);
  return unproven.empty() ? program.body : Guarded(program.body, unproven, fresh);
}

std::string Header(const Program& program) {
  std::string header = "def " + program.name;
  if (!program.sizes.empty()) header += "[" + absl::StrJoin(program.sizes, ", ") + "]";
  std::string separator = "(";
  for (const Input& input : program.inputs)
    header += std::exchange(separator, ", ") + input.name + ": " + input.type.ToString();
  return header + (program.inputs.empty() ? " =" : ") =");
}

void PrintBody(const Program& program, print::Names& names, print::Layout& out) {
  std::vector<std::string> tests;
  for (const Condition& condition : program.conditions) {
    if (condition.size.constant() >= 0) continue;
    const std::string test =
        ConditionText(condition.size, [&](const Atom& leaf) { return names.Of(leaf); });
    tests.push_back(test.find("||") != std::string::npos && program.conditions.size() > 1
                        ? "(" + test + ")"
                        : test);
  }
  out.Open();
  if (!tests.empty()) {
    out.Text("require(" + absl::StrJoin(tests, " && ") + ",");
    out.Line(print::kIndent);
  }
  print::Printer(names, out).Print(*Provable(program));
  if (!tests.empty()) out.Text(")");
  out.Close();
}

}  // namespace

std::string PrintProgram(const Program& program) {
  print::Names names({});
  std::vector<std::string> outer = program.sizes;
  for (const Input& input : program.inputs) outer.push_back(input.name);
  std::vector<std::string> inner;
  inner.reserve(outer.size());
  for (const std::string& name : outer) inner.push_back(names.Reserve(name));

  // If the signature hides a predefined name, the body goes into a def with other names.
  const bool hides = inner != outer;
  std::string helper = "body";
  while (std::ranges::count(outer, helper) > 0 || helper == program.name) helper += "_";
  print::Layout out;
  out.Text(hides ? "def " + helper + "(" + absl::StrJoin(inner, ", ") + ") =" : Header(program));
  out.Line(print::kIndent);
  PrintBody(program, names, out);
  const std::string text = out.Render(kWidth) + "\n";
  if (!hides) return text;
  return text + "\n" + Header(program) + " " + helper + "(" + absl::StrJoin(outer, ", ") + ")\n";
}

std::string PrintTerm(const Term& term, const PrintOptions& options) {
  print::Names names(options.size_names);
  Walk(term, [&](const Term& part) {
    if (part->op == Op::kInput) names.Reserve(part->name);
    for (const Size& size : part->sizes) {
      size.ForEachLeaf([&](const Atom& leaf) {
        if (!leaf.name.empty()) names.Reserve(leaf.name);
      });
    }
    return true;
  });
  print::Layout out;
  print::Printer(names, out).Print(*WithoutCalls(term));
  return out.Render(options.width);
}

}  // namespace sketchsat
