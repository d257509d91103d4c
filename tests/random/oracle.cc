#include "tests/random/oracle.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "absl/strings/str_join.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketches/satisfy.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

constexpr double kMostWork = 50'000;
constexpr std::array<uint32_t, 4> kLengths = {20, 5, 40, 10};

std::string SizesText(const SizeValues& sizes) {
  return absl::StrJoin(sizes, ",", absl::PairFormatter("="));
}

// Strides for every array, and the result in the place of any parameter of its type.
Passing AllThatCanBe(const Program& program) {
  Passing passing;
  if (program.body->type.HasArray()) passing.strided.emplace_back("out");
  for (const Input& input : program.inputs) {
    if (!input.type.HasArray()) continue;
    passing.strided.push_back(input.name);
    if (input.type == program.body->type) passing.in_place.push_back(input.name);
  }
  return passing;
}

double Elements(const Type& type, const SizeValues& sizes) {
  if (type.is_array())
    return static_cast<double>(ValueOf(type.length(), sizes).value_or(0)) *
           Elements(type.element(), sizes);
  return type.is_pair() ? Elements(type.first(), sizes) + Elements(type.second(), sizes) : 1;
}

double Work(const Term& term, const SizeValues& sizes) {
  double work = IsLoop(term->op) ? Elements(term->type, sizes) : 1;
  for (const Term& arg : term->args) {
    const bool repeats = IsLoop(term->op) && arg->op == Op::kLambda;
    const Size trips = !repeats ? 1
                                : (IsIndexLoop(term->op) ? UsualTrips(term->trips())
                                                         : term->args.back()->type.length());
    work += static_cast<double>(ValueOf(trips, sizes).value_or(0)) * Work(arg, sizes);
  }
  return work;
}

// With that of making the inputs and the result, of which a view may use little.
double Work(const Program& program, const SizeValues& sizes) {
  double work = Work(program.body, sizes) + Elements(program.body->type, sizes);
  for (const Input& input : program.inputs) work += Elements(input.type, sizes);
  return work;
}

// Whether a float has grown so large that its arithmetic may have rounded.
bool MayRound(const Tensors& tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) {
    for (int64_t i = 0; IsFloat(tensor.scalar) && i < tensor.count(); ++i) {
      if (!(std::abs(tensor.Real(i)) < 1e6)) return true;
    }
    return false;
  });
}

// The first warning that a compiler names, so that each kind is a step of its own.
std::string Warning(const std::string& output) {
  const size_t start = output.find("[-W");
  return start == std::string::npos ? ""
                                    : output.substr(start, output.find(']', start) + 1 - start);
}

// Each conversion to index form may drop more of it, with its loops.
bool HasDeadCode(const Term& term) {
  return Any(term, [](const Node& node) {
    if (node.op == Op::kLet) return !Mentions(node.body(), node.bound());
    return node.op == Op::kMap && !Mentions(node.args[0]->args[0], node.args[0]->var);
  });
}

}  // namespace

Oracle::Oracle(const Program& program, Choices& choices) {
  std::mt19937 random(choices.Below(256));
  for (int tries = 0; tries < 40 && runs_.size() < 5; ++tries) {
    SizeValues sizes;
    for (const std::string& name : program.sizes)
      sizes[name] =
          static_cast<int64_t>(random() % kLengths[(runs_.size() + tries / 8) % kLengths.size()]);
    if (!CheckSizes(program, sizes).ok() || Work(program, sizes) > kMostWork) continue;
    Arguments arguments =
        Must(RandomArguments(program.inputs, sizes, tries, Numbers::kExact), "arguments");
    Tensors results = Must(Interpret(program.body, arguments), "source", SizesText(sizes));
    if (!MayRound(results)) runs_.push_back({std::move(arguments), std::move(results)});
  }
}

void Oracle::KeepSizesOf(const Program& program) {
  std::erase_if(runs_,
                [&](const Run& run) { return !CheckSizes(program, run.arguments.sizes).ok(); });
}

void Oracle::CheckInterpreted(const Program& program, const std::string& step) const {
  for (const Run& run : runs_) {
    if (IsTooSlow(program, run)) continue;
    const absl::Status fits = CheckSizes(program, run.arguments.sizes);
    Compare(run, fits.ok() ? Interpret(program.body, run.arguments) : fits, step, program);
  }
}

void Oracle::CheckCompiled(const Program& program, const std::string& step) const {
  // The text decides the variant, so that a case is the same whenever it is run.
  const std::string text = PrintProgram(program);
  const size_t variant = text.size() % 10;
  CodegenOptions codegen = {.name = kKernelName};
  if (variant <= 1 && !runs_.empty()) codegen.sizes = runs_[0].arguments.sizes;
  if (text.size() / 10 % 2 == 0) codegen.passing = AllThatCanBe(program);
  const KernelCode code = {Must(SignatureOf(program, codegen), step),
                           Must(EmitC(program, codegen), step, text)};
  const std::vector<std::string> compiler =
      StrictCompiler({.compiler = variant == 2 ? "clang" : "gcc", .sanitize = variant == 3});
  const std::string context = absl::StrJoin(compiler, " ") +
                              (variant <= 1 ? ", with --size\n" : "\n") +
                              (codegen.passing.strided.empty() ? "" : "strided and in place\n");
  absl::StatusOr<CompiledKernel> compiled = CompiledKernel::Compile(code, compiler);
  const std::string problem = step + ": compiling " + Warning(compiled.status().ToString());
  const CompiledKernel kernel = Must(std::move(compiled), problem, context + text);
  const CallOptions options{
      .process = {.environment = {"OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive"},
                  .time_limit = 20}};
  for (const Run& run : runs_) {
    if (!codegen.sizes.empty() && codegen.sizes != run.arguments.sizes) continue;
    const absl::StatusOr<Call> call = kernel.Run(run.arguments, options);
    Compare(run, call.ok() ? absl::StatusOr<Tensors>(call->results) : call.status(), step, program);
  }
}

// A sketch may ask for the same array to be computed in every step of several loops.
bool Oracle::IsTooSlow(const Program& program, const Run& run) {
  return Work(program, run.arguments.sizes) > 100 * kMostWork;
}

void Oracle::Compare(const Run& run, const absl::StatusOr<Tensors>& got, const std::string& step,
                     const Program& program) {
  const auto fail = [&](const std::string& what) {
    throw Fault{
        step, "at " + SizesText(run.arguments.sizes) + ": " + what + "\n" + PrintProgram(program)};
  };
  if (!got.ok()) fail(std::string(got.status().message()));
  if (got->size() != run.results.size()) fail("the type changed");
  for (size_t t = 0; t < got->size(); ++t) {
    const Tensor& a = (*got)[t];
    const Tensor& b = run.results[t];
    if (a.shape != b.shape || a.scalar != b.scalar) fail("the type changed");
    for (int64_t i = 0; i < a.count(); ++i) {
      if (IsFloat(a.scalar) ? a.Real(i) == b.Real(i) : a.Integer(i) == b.Integer(i)) continue;
      fail("got " + a.ToString().substr(0, 200) + "\nfor " + b.ToString().substr(0, 200));
    }
  }
}

Program ReadBack(const Program& program, const std::string& step) {
  const std::string text = PrintProgram(program);
  return Must(LoadProgram({"printed.rise", text}), step + ", read back", text);
}

void Check(const Oracle& oracle, const Program& program, const std::string& step, bool compiles) {
  oracle.CheckInterpreted(program, step);
  const Program again = ReadBack(program, step);
  oracle.CheckInterpreted(again, step + ", read back");
  const std::string loops = Must(EmitLoops(program), step + ", loops", PrintProgram(program));
  const std::string loops_again = Must(EmitLoops(again), step + ", loops read back");
  const auto keywords = [](const std::string& nest) { return std::ranges::count(nest, ':'); };
  if (keywords(loops) != keywords(loops_again) && !HasDeadCode(program.body))
    throw Fault{step + ", loops read back", loops + loops_again + PrintProgram(program)};
  const std::vector<Source> printed = {{"printed.sketch", loops}};
  const Schedule schedule =
      Must(ParseSchedule(printed, program), step + ", loops as a sketch", loops);
  if (!Satisfies(FuseArrays(ToIndexForm(program.body)), schedule.stages[0].sketch)) {
    throw Fault{step + ", loops as a sketch", loops + PrintProgram(program)};
  }
  if (compiles) {
    oracle.CheckCompiled(program, step + ", C");
  } else {
    Must(EmitC(program), step + ", C", PrintProgram(program));  // for the verifier of the loop IR
  }
}

void CheckUnlessRefused(const Oracle& oracle, const Program& program, const std::string& step,
                        bool compiles) {
  oracle.CheckInterpreted(program, step);
  oracle.CheckInterpreted(ReadBack(program, step), step + ", read back");
  const absl::StatusOr<std::string> code = EmitC(program);
  if (absl::IsInvalidArgument(code.status())) return;
  Must(code, step + ", C", PrintProgram(program));
  if (compiles) oracle.CheckCompiled(program, step + ", C");
}

}  // namespace sketchsat
