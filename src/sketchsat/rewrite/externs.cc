#include "sketchsat/rewrite/externs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/lang/text.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

using Cycles = decltype(Extern::cycles);

// An extern that states no cost is taken to do this many operations on vectors in a cycle, which is
// three quarters of what two pipes can, and to take a few cycles more.
constexpr double kVectorOperationsPerCycle = 3;
constexpr double kCyclesToCall = 10;

bool HasOnlyScalars(const Type& type) { return type.Below(type.rank()).is_scalar(); }

double OperationsIn(const Term& term, const SizeValues& sizes) {
  constexpr double kOperationsOfLibraryCall = 20;
  double operations = IsLibraryCall(term->op) ? kOperationsOfLibraryCall : 0;
  if (IsArithmetic(term->op) && term->op != Op::kCast) ++operations;
  for (const Term& arg : term->args) {
    const bool repeats = IsIndexLoop(term->op) && arg == term->args.back();
    const int64_t trips = repeats ? ValueOf(term->trips(), sizes).value_or(1) : 1;
    operations += static_cast<double>(trips) * OperationsIn(arg, sizes);
  }
  return operations;
}

// Its lanes are as many as its narrowest array has in a vector.
Cycles UnstatedCycles(const Extern& callee) {
  int narrowest = ScalarBytes(Scalar::kF64);
  for (const Input& input : callee.definition.inputs) {
    if (!input.type.is_array()) continue;
    narrowest = std::min(narrowest, ScalarBytes(input.type.Below(input.type.rank()).scalar()));
  }
  return [body = ToIndexForm(callee.definition.body), narrowest](const SizeValues& sizes,
                                                                 const Machine& machine) {
    const double vectors = OperationsIn(body, sizes) * narrowest / machine.vector_bytes;
    return kCyclesToCall + vectors / kVectorOperationsPerCycle;
  };
}

Cycles NamedInCost(const syntax::Expr& name, const Program& definition) {
  if (std::ranges::count(definition.sizes, name.text) > 0) {
    return [size = name.text](const SizeValues& sizes, const Machine& /*machine*/) {
      return static_cast<double>(sizes.at(size));
    };
  }
  if (name.text != "vector_bytes" && name.text != "cores") {
    Fail(name.place, "unknown name " + Quoted(name.text) + " in a cost",
         "it may use the extern's sizes, `vector_bytes` and `cores`");
  }
  const auto field = name.text == "cores" ? &Machine::cores : &Machine::vector_bytes;
  return [field](const SizeValues& /*sizes*/, const Machine& machine) { return machine.*field; };
}

Cycles StatedCycles(const syntax::Expr& cost, const Program& definition) {
  using Kind = syntax::Expr::Kind;
  if (cost.kind == Kind::kName) return NamedInCost(cost, definition);
  if (double number = 0; cost.kind == Kind::kNumber && absl::SimpleAtod(cost.text, &number)) {
    return [number](const SizeValues& /*sizes*/, const Machine& /*machine*/) { return number; };
  }
  static const std::map<std::string, double (*)(double, double), std::less<>> kOperations = {
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return b == 0 ? 0 : a / b; }},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"max", [](double a, double b) { return std::max(a, b); }}};
  const bool is_call = cost.kind == Kind::kCall;
  const auto operands = std::span(cost.parts).subspan(is_call ? 1 : 0);
  const auto operation = kOperations.find(is_call ? cost.parts[0].text : cost.text);
  if (operation == kOperations.end() || operands.size() != 2) {
    Fail(cost.place, "a cost is made of numbers and names with + - * /, min and max",
         "write the cycles of one call, as in: cost 20 + m * n / 16");
  }
  return
      [apply = operation->second, a = StatedCycles(operands[0], definition),
       b = StatedCycles(operands[1], definition)](const SizeValues& sizes, const Machine& machine) {
        return apply(a(sizes, machine), b(sizes, machine));
      };
}

void CheckSignature(const syntax::Def& def, const Extern& callee) {
  constexpr std::string_view kFix = "write a parameter for each scalar and each array of scalars";
  const Program& definition = callee.definition;
  for (size_t i = 0; i < definition.inputs.size(); ++i) {
    const auto& [name, type] = definition.inputs[i];
    const Span& place = def.parameters[i].name.place;
    if (!HasOnlyScalars(type)) Fail(place, "an extern takes no pairs and no functions", kFix);
    const auto is_it = [&name = name](const Node& x) {
      return x.op == Op::kInput && x.name == name;
    };
    if (!Any(callee.pattern, is_it)) {
      Fail(place,
           "the body does not use " + Quoted(name) + ", so nothing tells what to pass for it",
           "leave it out, and call the function from a wrapper in the header");
    }
  }
  if (!HasOnlyScalars(definition.body->type)) {
    Fail(def.name.place, "an extern returns no pairs", "declare an extern for each result");
  }
}

}  // namespace

absl::StatusOr<ExternRef> LoadExtern(const syntax::Extern& written, const syntax::RulesFile& file,
                                     const HeaderReader& read) {
  const syntax::Def& def = file.defs[written.def];
  Extern callee = {.definition = {}, .place = def.name.place};
  SKETCHSAT_ASSIGN_OR_RETURN(callee.definition, LoadProgram(file.defs, def.name.text));

  const auto& [path, place] = written.header;
  absl::StatusOr<std::string> text =
      read ? read(place.source->name, path) : absl::NotFoundError("no header can be read here");
  if (!text.ok()) {
    return ErrorAt(place, std::string(text.status().message()),
                   "the header is looked for beside the rules file");
  }
  callee.header = {path, syntax::Decode(*std::move(text))};

  return Catching([&] {
    callee.pattern = calls::PatternOf(callee.definition.body);
    if (!callee.pattern) {
      Fail(def.name.place, "this body is too large to be matched, once its lets are written out",
           "declare externs for its parts");
    }
    CheckSignature(def, callee);
    const Cycles cycles =
        written.cost ? StatedCycles(*written.cost, callee.definition) : UnstatedCycles(callee);
    callee.cycles = [cycles](const SizeValues& sizes, const Machine& machine) {
      constexpr double kLongest = 1e30;
      return std::fmin(std::fmax(cycles(sizes, machine), 1), kLongest);
    };
    return std::make_shared<const Extern>(std::move(callee));
  });
}

TermRule CallRule(ExternRef callee) {
  TermRule rule = {.name = callee->name(), .ops = {Op::kLet, Op::kGenerate, Op::kFold, Op::kIf}};
  for (int op = 0; op < kOpCount && !callee->pattern->type.is_array(); ++op) {
    if (IsArithmetic(static_cast<Op>(op))) rule.ops.push_back(static_cast<Op>(op));
  }
  rule.gate = [](const Head& root) { return !root.loop.auxiliary; };
  rule.rewrite = [callee = std::move(callee)](const Term& term, Fresh& fresh) {
    absl::StatusOr<Term> call = calls::Call(term, callee, fresh);
    return call.ok() ? std::vector{*std::move(call)} : std::vector<Term>();
  };
  return rule;
}

}  // namespace sketchsat
