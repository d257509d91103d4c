// Random nests and programs with OpenCL loops, under Oclgrind. SKETCHSAT_NESTS sets how many,
// SKETCHSAT_COMPILED how many of them also run on PoCL, and SKETCHSAT_SEED the first.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sketchsat/codegen/opencl/opencl.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/runtime/opencl/code.h"
#include "tests/opencl/on_device.h"
#include "tests/random/random_program.h"
#include "tests/search/random_nest.h"
#include "tests/search/searching.h"

namespace sketchsat {
namespace {

// The OpenCL loops around a place. It draws further ones that may stand inside them.
class Around {
 public:
  LoopInfo Draw(bool with_groups, Dice& dice) {
    const auto dimension = static_cast<uint8_t>(dice.Pick({0, 0, 0, 1, 1, 2}));
    const LoopKind kind = !with_groups                  ? LoopKind::kGlobal
                          : InGroup() && !dice.OneIn(4) ? LoopKind::kLocal
                                                        : LoopKind::kWorkGroup;
    const LoopInfo loop{.kind = kind, .dimension = dimension};
    if (std::ranges::count(loops_, loop) != 0) return {};
    return loops_.emplace_back(loop);
  }

  bool InGroup() const {
    return std::ranges::count(loops_, LoopKind::kWorkGroup, &LoopInfo::kind) != 0;
  }

 private:
  std::vector<LoopInfo> loops_;
};

std::string Keyword(const LoopInfo& loop) {
  if (loop.kind == LoopKind::kPlain) return "map";
  const char* name = loop.kind == LoopKind::kGlobal  ? "Global"
                     : loop.kind == LoopKind::kLocal ? "Local"
                                                     : "WorkGroup";
  return absl::StrCat("map", name, "(", int{loop.dimension}, ")");
}

// A sketch for the CPU with most of its maps spread, and most of its stores moved.
std::string ForOpenCl(const std::string& sketch, Dice& dice) {
  const bool with_groups = !dice.OneIn(4);
  std::vector<Around> scopes(1);
  std::string text;
  for (std::string word : std::vector<std::string>(absl::StrSplit(sketch, ' '))) {
    if (word == "{") scopes.push_back(scopes.back());
    if (word == "}") scopes.pop_back();
    if (word == "map" || word == "mapPar") {
      word = dice.OneIn(5) ? "map" : Keyword(scopes.back().Draw(with_groups, dice));
    } else if (word == "store" && scopes.back().InGroup()) {
      word += dice.Pick({" local", " local", " local", "", " private"});
    }
    absl::StrAppend(&text, word, " ");
  }
  return text;
}

// The same for a term.
Term ForOpenCl(const Term& term, bool with_groups, Around around, Dice& dice) {
  Head head = *term;
  const Around outside = around;
  if (term->op == Op::kMap || term->op == Op::kGenerate) {
    const LoopInfo loop = dice.OneIn(3)
                              ? LoopInfo{.kind = dice.Pick({LoopKind::kPlain, LoopKind::kVec})}
                              : around.Draw(with_groups, dice);
    head.loop.kind = loop.kind;
    head.loop.dimension = loop.dimension;
  } else if (term->op == Op::kStore) {
    head.space = around.InGroup() && dice.OneIn(2) ? Space::kLocal : Space::kMemory;
  } else if (head.loop.kind == LoopKind::kPar) {
    head.loop.kind = LoopKind::kPlain;
  }
  std::vector<Term> args;
  for (const Term& arg : term->args) {
    args.push_back(ForOpenCl(arg, with_groups, arg->op == Op::kLambda ? around : outside, dice));
  }
  return MakeTerm(std::move(head), std::move(args), term->place);
}

std::vector<SizeValues> DrawSizes(const Program& program, Dice& dice) {
  std::vector<SizeValues> draws;
  const int largest = program.sizes.size() > 3 ? 5 : program.sizes.size() == 3 ? 11 : 19;
  for (int tries = 0; tries < 40 && draws.size() < 2; ++tries) {
    SizeValues sizes;
    for (const std::string& name : program.sizes) {
      sizes[name] = draws.empty() ? dice.Roll(2, largest) : dice.Roll(0, 3);
    }
    if (CheckSizes(program, sizes).ok()) draws.push_back(std::move(sizes));
  }
  return draws;
}

// Runs each result that `draw` gives. The back end rightly refuses a few, which could race.
void Check(absl::FunctionRef<absl::StatusOr<Optimized>(Dice&)> draw) {
  const int first = Setting("SKETCHSAT_SEED", 0);
  const int count = Setting("SKETCHSAT_NESTS", 12);
  int accepted = 0;
  for (int seed = first; seed < first + count; ++seed) {
    Dice dice(seed);
    const absl::StatusOr<Optimized> drawn = draw(dice);
    ASSERT_TRUE(drawn.ok()) << "seed " << seed << ": " << drawn.status();
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", PrintProgram(drawn->result)));
    const absl::StatusOr<KernelCode> code = OpenClCode(drawn->result);
    if (!code.ok()) {
      EXPECT_TRUE(absl::IsInvalidArgument(code.status())) << code.status();
      if (Setting("SKETCHSAT_REFUSALS", 0) != 0) std::cout << code.status() << "\n";
      continue;
    }
    std::vector<CallOptions> devices = {OnOclgrind(dice.Pick({3, 16, 1024}))};
    if (accepted++ < Setting("SKETCHSAT_COMPILED", 1)) devices.push_back(OnPocl());
    EXPECT_EQ(AgreesOnDevices(drawn->source, *code, DrawSizes(drawn->source, dice), devices),
              absl::OkStatus());
  }
  EXPECT_GE(accepted, count * 2 / 3);
}

TEST(RandomNests, RunWithoutRaces) {
  Check([](Dice& dice) {
    const Contraction program = DrawContraction(dice);
    const std::string sketch = ForOpenCl(DrawNest(program, dice, 7).loops, dice);
    absl::StatusOr<Optimized> optimized = OptimizeText(program.text, {sketch});
    if (optimized.ok()) {
      EXPECT_EQ(LoopsOf(optimized->result), LoopsIn(sketch));
    }
    return optimized;
  });
}

TEST(RandomPrograms, RunWithoutRaces) {
  Check([](Dice& dice) -> absl::StatusOr<Optimized> {
    std::vector<uint8_t> bytes(500);
    for (uint8_t& byte : bytes) byte = dice.Below(256);
    Choices choices(bytes);
    const absl::StatusOr<Program> source = LoadProgram({"random.rise", RandomProgram(choices)});
    if (!source.ok()) return source.status();
    Program result = *source;
    result.body = ForOpenCl(result.body, !dice.OneIn(4), {}, dice);
    return Optimized{*source, std::move(result)};
  });
}

}  // namespace
}  // namespace sketchsat
