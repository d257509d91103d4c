#include "tests/random/differential.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "sketchsat/codegen/codegen.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/text/open_lets.h"
#include "sketchsat/runtime/kernel.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/saturate/spellings.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketches/satisfy.h"
#include "tests/random/random_program.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

// The first bytes choose the rewriting and the sizes, so that they stay as the program shrinks.
constexpr size_t kPlanBytes = 128;
// Some draws of rules change nothing, and some of sketches are illegal. They are then drawn again.
constexpr size_t kMostDraws = 16;
constexpr double kMostWork = 50'000;
constexpr std::array<uint32_t, 4> kLengths = {20, 5, 40, 10};

struct Fault {
  std::string step;
  std::string details;
};

template <typename T>
T Must(absl::StatusOr<T> result, const std::string& step, const std::string& context = "") {
  if (!result.ok()) throw Fault{step, std::string(result.status().message()) + "\n" + context};
  return *std::move(result);
}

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

// A source program with its results at several sizes.
class Oracle {
 public:
  Oracle(const Program& program, Choices& choices) {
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

  bool empty() const { return runs_.empty(); }

  // Drops the sizes that `program` is allowed to refuse.
  void KeepSizesOf(const Program& program) {
    std::erase_if(runs_,
                  [&](const Run& run) { return !CheckSizes(program, run.arguments.sizes).ok(); });
  }

  void CheckInterpreted(const Program& program, const std::string& step) const {
    for (const Run& run : runs_) {
      if (IsTooSlow(program, run)) continue;
      const absl::Status fits = CheckSizes(program, run.arguments.sizes);
      Compare(run, fits.ok() ? Interpret(program.body, run.arguments) : fits, step, program);
    }
  }

  void CheckCompiled(const Program& program, const std::string& step) const {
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
      Compare(run, call.ok() ? absl::StatusOr<Tensors>(call->results) : call.status(), step,
              program);
    }
  }

 private:
  struct Run {
    Arguments arguments;
    Tensors results;
  };

  // A sketch may ask for the same array to be computed in every step of several loops.
  static bool IsTooSlow(const Program& program, const Run& run) {
    return Work(program, run.arguments.sizes) > 100 * kMostWork;
  }

  static void Compare(const Run& run, const absl::StatusOr<Tensors>& got, const std::string& step,
                      const Program& program) {
    const auto fail = [&](const std::string& what) {
      throw Fault{step, "at " + SizesText(run.arguments.sizes) + ": " + what + "\n" +
                            PrintProgram(program)};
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

  std::vector<Run> runs_;
};

// Each conversion to index form may drop more of it, with its loops.
bool HasDeadCode(const Term& term) {
  return Any(term, [](const Node& node) {
    if (node.op == Op::kLet) return !Mentions(node.body(), node.bound());
    return node.op == Op::kMap && !Mentions(node.args[0]->args[0], node.args[0]->var);
  });
}

Program ReadBack(const Program& program, const std::string& step) {
  const std::string text = PrintProgram(program);
  return Must(LoadProgram({"printed.rise", text}), step + ", read back", text);
}

// Checks `program`, and that it reads back with the same meaning and the same loops.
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

Program WithBody(Program program, Term body) {
  program.body = std::move(body);
  return program;
}

bool TryRules(const Program& program, Oracle oracle, Choices& choices, bool compiles) {
  static const RuleBook kBook;
  std::mt19937 random(choices.Below(256) * 256 + choices.Below(256));
  std::vector<RuleInstance> rules;
  std::string names;
  for (const RuleBook::Entry& entry : kBook.LibraryEntries()) {
    if (entry.rule == nullptr || random() % 3 != 0) continue;
    const std::vector<Size> sizes = {static_cast<int64_t>(1 + random() % 2)};
    for (RuleInstance& rule : ChooseSizes(Must(kBook.RulesOf(entry), "library"), sizes))
      rules.push_back(std::move(rule));
  }
  TermGraph graph(program.body);
  egraph::Budget budget;
  Saturation saturation(graph, {.max_size = 3 * program.body->nodes + 40, .max_rank = 7}, budget,
                        {});
  saturation.Add(rules);
  // Half of the time, the rules run in index form too.
  if (random() % 2 == 0) {
    const std::vector<RuleInstance> indexed = IndexRules(rules);
    graph.MergeIntoRoot(OpenLets(ToIndexForm(program.body), indexed).term, "toIndexForm");
    saturation.Add(indexed);
  }
  saturation.Run(1000, 1 + choices.Below(4));
  for (const egraph::RuleReport& rule : saturation.report().rules)
    names += rule.applications > 0 ? " " + rule.name : "";

  // Weights so unlike each other that the cheapest term is seldom the smallest.
  std::vector<double> weights(1024);
  for (double& weight : weights) weight = std::pow(8.0, random() % 8);
  const TermCost cost = [&](const Head& head, std::span<const double> arguments) {
    const size_t kind = static_cast<size_t>(head.op) * 16 +
                        static_cast<size_t>(head.loop.kind) * 5 + head.type.rank() * 3 + head.var;
    return std::accumulate(
        arguments.begin(), arguments.end(),
        weights[kind % weights.size()] * (arguments.empty() ? 1 : 1 + arguments[0] * 1e-9));
  };
  const Term body = Extract(graph, std::make_shared<SketchNode>(), cost);
  if (!body) throw Fault{"rules", "nothing was extracted"};
  const absl::StatusOr<std::vector<Condition>> conditions =
      SizeConditions(body, program.conditions);
  if (!conditions.ok() || AlphaEqual(body, program.body)) return false;
  Program rewritten = WithBody(program, body);
  rewritten.conditions = *conditions;
  oracle.KeepSizesOf(rewritten);
  const bool for_opencl = Any(body, [](const Node& node) {
    return node.loop.kind >= LoopKind::kGlobal || node.space != Space::kMemory;
  });
  try {
    if (for_opencl) {
      oracle.CheckInterpreted(rewritten, "rules");
    } else {
      Check(oracle, rewritten, "rules", compiles);
    }
  } catch (Fault& fault) {
    fault.details += "rules applied:" + names + "\n";
    throw;
  }
  return !oracle.empty();
}

// The program that the search finds, if the sketches are ones that it can reach.
std::optional<Program> Searched(const Program& program, const std::vector<Source>& sketches,
                                absl::FunctionRef<void(const std::string&)> announce) {
  const absl::StatusOr<Schedule> schedule = ParseSchedule(sketches, program);
  if (!schedule.ok()) return std::nullopt;
  const SearchResult result =
      Search(program, *schedule, {.limits = {.seconds = 2, .nodes = 20'000}});
  if (absl::IsNotFound(result.status)) {
    announce("# not reached: " + result.status.ToString() + "\n");
    return std::nullopt;
  }
  if (!result.status.ok()) throw Fault{"search", result.status.ToString()};
  return Specialize(result.program, schedule->ParamValues());
}

// A second sketch starts from the result of the first: as a stage, or from its printed form.
bool TrySketches(const Program& program, const Oracle& oracle, Choices& choices, bool compiles,
                 absl::FunctionRef<void(const std::string&)> announce) {
  const auto draw = [&] {
    Source sketch = {"drawn.sketch", RandomSketch(program, choices)};
    announce("# sketch: " + sketch.text);
    return sketch;
  };
  const int again = choices.Below(5);
  const Source first = draw();
  std::optional<Program> result = Searched(program, {first}, announce);
  if (result && again == 3) result = Searched(program, {first, draw()}, announce);
  if (result && again == 4) {
    announce("# and then, on the printed result\n");
    result = Searched(ReadBack(*result, "sketch"), {draw()}, announce);
  }
  if (result) Check(oracle, *result, "sketch", compiles);
  return result.has_value();
}

std::string LoopsOf(const Program& program) {
  return NestText(FuseArrays(ToIndexForm(program.body)));
}

// It chooses for large sizes, and the result is run at small ones.
void TryAuto(const Program& program, const Oracle& oracle, Choices& choices, bool compiles,
             absl::FunctionRef<void(const std::string&)> announce) {
  constexpr const char* kMachines[] = {"avx512", "avx2", "neon"};
  constexpr int64_t kEstimates[] = {1024, 100, 17, 3000};
  const char* const name = kMachines[choices.Below(std::size(kMachines))];
  SearchOptions options = {.machine = *MachineNamed(name), .cores = 1 + 3 * choices.Below(2)};
  std::string flags = absl::StrCat("# --auto --machine ", name, " --cores ", *options.cores);
  for (const std::string& size : program.sizes) {
    options.estimates[size] = kEstimates[choices.Below(std::size(kEstimates))];
    absl::StrAppend(&flags, " --estimate ", size, "=", options.estimates[size]);
  }
  announce(flags + "\n");
  const Source sketch = {"auto.sketch", "auto"};
  const SearchResult chosen =
      Search(program, Must(ParseSchedule({&sketch, 1}, program), "auto"), options);
  if (!chosen.status.ok()) throw Fault{"auto", chosen.status.ToString()};
  Check(oracle, chosen.program, "auto", compiles);

  if (!chosen.loops.written) return;
  const Source written = {"written.sketch", chosen.loops.written->Text()};
  announce(written.text);
  const std::optional<Program> again = Searched(program, {written}, announce);
  if (!again || LoopsOf(*again) != LoopsOf(chosen.program)) {
    throw Fault{"auto's sketch", "it had " + LoopsOf(chosen.program) + "\nand now " +
                                     (again ? LoopsOf(*again) : "none") + "\n"};
  }
}

// Sketches need a loop to change, and the library's rules one over an array.
bool CanBeChanged(const Program& program, Rewriting rewriting) {
  return rewriting == Rewriting::kNone || Any(program.body, [&](const Node& node) {
           return IsLoop(node.op) && (rewriting != Rewriting::kRules || !IsIndexLoop(node.op));
         });
}

absl::StatusOr<Program> DrawProgram(Choices& choices, Rewriting rewriting,
                                    absl::FunctionRef<void(const std::string&)> announce) {
  for (size_t draw = 1;; ++draw) {
    const std::string text = RandomProgram(choices);
    announce(text);
    absl::StatusOr<Program> program = LoadProgram({"drawn.rise", text});
    if (!program.ok() || draw == kMostDraws || CanBeChanged(*program, rewriting)) return program;
    announce("# which has no loop to change, so instead\n");
  }
}

}  // namespace

Outcome RunTrial(std::span<const uint8_t> bytes, const Treatment& treatment,
                 absl::FunctionRef<void(const std::string&)> announce) {
  const size_t plan_bytes = std::min(bytes.size(), kPlanBytes);
  Choices plan(bytes.first(plan_bytes));
  Choices choices(bytes.subspan(plan_bytes));
  try {
    const absl::StatusOr<Program> loaded = DrawProgram(choices, treatment.rewriting, announce);
    // The generator sees to the types, but not that the conditions on the sizes agree.
    if (!loaded.ok() && loaded.status().message().find(" can meet") != std::string::npos) {
      return {.skipped = "no sizes meet the program's conditions"};
    }
    const Program program = Must(loaded, "load");
    const Oracle oracle(program, plan);
    if (oracle.empty()) return {.skipped = "no small sizes give exact results"};
    if (treatment.rewriting == Rewriting::kNone) {
      const Term indexed = ToIndexForm(program.body);
      Check(oracle, WithBody(program, indexed), "index form", false);
      Check(oracle, WithBody(program, FuseArrays(indexed)), "fused", false);
      Check(oracle, program, "source", treatment.compiles);
      return {};
    }
    if (treatment.rewriting == Rewriting::kAuto) {
      TryAuto(program, oracle, plan, treatment.compiles, announce);
      return {};
    }
    const bool by_rules = treatment.rewriting == Rewriting::kRules;
    for (size_t draw = 0; draw < kMostDraws; ++draw) {
      // Each draw starts at another of the bytes, and goes round.
      std::vector<uint8_t> turned(bytes.begin(),
                                  bytes.begin() + static_cast<ptrdiff_t>(plan_bytes));
      const auto first = static_cast<ptrdiff_t>(draw * plan_bytes / kMostDraws);
      std::rotate(turned.begin(), turned.begin() + first, turned.end());
      Choices again(turned);
      if (by_rules ? TryRules(program, oracle, again, treatment.compiles)
                   : TrySketches(program, oracle, again, treatment.compiles, announce)) {
        return {};
      }
    }
    return {.skipped = by_rules ? "no rules changed the program" : "no sketch could be reached"};
  } catch (const Fault& fault) {
    return {.step = fault.step, .details = fault.details};
  }
}

}  // namespace sketchsat
