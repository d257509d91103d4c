#include "tests/random/differential.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/text/open_lets.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/saturate/spellings.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketches/satisfy.h"
#include "tests/random/oracle.h"
#include "tests/random/random_program.h"
#include "tests/random/random_step.h"

namespace sketchsat {
namespace {

// The first bytes choose the rewriting and the sizes, so that they stay as the program shrinks.
constexpr size_t kPlanBytes = 128;
// Some draws of rules change nothing, and some of sketches are illegal. They are then drawn again.
constexpr size_t kMostDraws = 16;
constexpr int kMostSteps = 5;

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
    return SpreadsOverDevice(node.loop.kind) || node.space != Space::kMemory;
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
  // A drawn step may name one loop twice.
  if (absl::IsNotFound(result.status) ||
      absl::StrContains(result.status.message(), "is named twice")) {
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

// Adds steps to a strategy, and keeps those that succeed.
bool TryMoves(const Program& program, const Oracle& oracle, Choices& choices, bool compiles,
              absl::FunctionRef<void(const std::string&)> announce) {
  std::mt19937 random(choices.Below(256) * 256 + choices.Below(256));
  const auto below = [&](size_t count) { return random() % count; };
  std::string stage = "stage s by id";
  std::optional<Program> last;
  StepNames names = NamesAfter(program, stage);
  for (int taken = 0, tries = 0; taken < kMostSteps && tries < 6 * kMostSteps; ++tries) {
    if (names.loops.empty()) break;
    const std::string longer = stage + " ; " + RandomStep(names, below);
    announce("# " + longer + "\n");
    const std::optional<Program> next =
        Searched(program, {{"drawn.sketch", longer}}, [](const std::string&) {});
    if (!next) continue;
    CheckUnlessRefused(oracle, *next, "moves", false);
    ++taken;
    last = next;
    stage = longer;
    names = NamesAfter(program, stage);
  }
  if (last && compiles) CheckUnlessRefused(oracle, *last, "moves", true);
  return last.has_value();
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
      const auto change = treatment.rewriting == Rewriting::kMoves ? TryMoves : TrySketches;
      if (by_rules ? TryRules(program, oracle, again, treatment.compiles)
                   : change(program, oracle, again, treatment.compiles, announce)) {
        return {};
      }
    }
    return {.skipped = by_rules ? "no rules changed the program" : "no loops could be changed"};
  } catch (const Fault& fault) {
    return {.step = fault.step, .details = fault.details};
  }
}

}  // namespace sketchsat
