// Random nests and programs with GPU loops, under Oclgrind. SKETCHSAT_NESTS sets how many, and
// SKETCHSAT_SEED the first. SKETCHSAT_COMPILED sets how many of them also run on PoCL, and
// SKETCHSAT_EMULATED how many as CUDA under ThreadSanitizer.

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
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/runtime/cuda/code.h"
#include "sketchsat/runtime/opencl/code.h"
#include "tests/opencl/on_device.h"
#include "tests/random/random_program.h"
#include "tests/search/random_nest.h"
#include "tests/search/searching.h"

namespace sketchsat {
namespace {

enum class Levels : uint8_t { kGlobal, kGroups, kWarps };

// The GPU loops around a place. It draws further ones that may stand inside them.
class Around {
 public:
  LoopInfo Draw(Levels levels, Dice& dice) {
    if (levels == Levels::kWarps && InGroup() && !Has(LoopKind::kLocal)) {
      const bool is_first = !Has(LoopKind::kWarp) && !Has(LoopKind::kLane);
      if (!is_first || !dice.OneIn(4)) {
        const bool lanes = Has(LoopKind::kLane) || dice.OneIn(is_first ? 4 : 2);
        return loops_.emplace_back(LoopInfo{.kind = lanes ? LoopKind::kLane : LoopKind::kWarp});
      }
    }
    const auto dimension = static_cast<uint8_t>(dice.Pick({0, 0, 0, 1, 1, 2}));
    const LoopKind kind = levels == Levels::kGlobal     ? LoopKind::kGlobal
                          : InGroup() && !dice.OneIn(4) ? LoopKind::kLocal
                                                        : LoopKind::kWorkGroup;
    const LoopInfo loop{.kind = kind, .dimension = dimension};
    if (std::ranges::count(loops_, loop) != 0) return {};
    return loops_.emplace_back(loop);
  }

  bool InGroup() const { return Has(LoopKind::kWorkGroup); }

 private:
  bool Has(LoopKind kind) const { return std::ranges::count(loops_, kind, &LoopInfo::kind) != 0; }

  std::vector<LoopInfo> loops_;
};

Levels WithoutWarps(Dice& dice) { return dice.OneIn(4) ? Levels::kGlobal : Levels::kGroups; }
Levels WithWarps(Dice& /*dice*/) { return Levels::kWarps; }

// A sketch for the CPU with most of its maps spread, and most of its stores moved.
std::string ForOpenCl(const std::string& sketch, Levels levels, Dice& dice) {
  std::vector<Around> scopes(1);
  std::string text;
  for (std::string word : std::vector<std::string>(absl::StrSplit(sketch, ' '))) {
    if (word == "{") scopes.push_back(scopes.back());
    if (word == "}") scopes.pop_back();
    if (word == "map" || word == "mapPar") {
      word = dice.OneIn(5) ? "map" : LoopKeyword(true, scopes.back().Draw(levels, dice));
    } else if (word == "store" && scopes.back().InGroup()) {
      word += dice.Pick({" local", " local", " local", "", " private"});
    }
    absl::StrAppend(&text, word, " ");
  }
  return text;
}

// The same for a term.
Term ForOpenCl(const Term& term, Levels levels, Around around, Dice& dice) {
  Head head = *term;
  const Around outside = around;
  if (term->op == Op::kMap || term->op == Op::kGenerate) {
    const LoopInfo loop = dice.OneIn(3)
                              ? LoopInfo{.kind = dice.Pick({LoopKind::kPlain, LoopKind::kVec})}
                              : around.Draw(levels, dice);
    head.loop.kind = loop.kind;
    head.loop.dimension = loop.dimension;
  } else if (term->op == Op::kStore) {
    head.space = around.InGroup() && dice.OneIn(2) ? Space::kLocal : Space::kMemory;
  } else if (head.loop.kind == LoopKind::kPar) {
    head.loop.kind = LoopKind::kPlain;
  }
  std::vector<Term> args;
  for (const Term& arg : term->args) {
    args.push_back(ForOpenCl(arg, levels, arg->op == Op::kLambda ? around : outside, dice));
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
    const std::vector<SizeValues> sizes = DrawSizes(drawn->source, dice);
    EXPECT_EQ(AgreesOnDevices(drawn->source, *code, sizes, devices), absl::OkStatus());
    if (accepted > Setting("SKETCHSAT_EMULATED", 4)) continue;
    const absl::StatusOr<KernelCode> cuda = CudaOnCpuCode(drawn->result);
    ASSERT_TRUE(cuda.ok()) << cuda.status();
    EXPECT_EQ(AgreesOnDevices(drawn->source, *cuda, sizes, {OnEmulator()}), absl::OkStatus());
  }
  EXPECT_GE(accepted, count * 2 / 3);
}

void CheckNests(Levels (*draw_levels)(Dice&)) {
  Check([&](Dice& dice) {
    const Contraction program = DrawContraction(dice);
    const std::string nest = DrawNest(program, dice, 7).loops;
    const std::string sketch = ForOpenCl(nest, draw_levels(dice), dice);
    absl::StatusOr<Optimized> optimized = OptimizeText(program.text, {sketch});
    if (optimized.ok()) {
      EXPECT_EQ(LoopsOf(optimized->result), LoopsIn(sketch));
    }
    return optimized;
  });
}

std::string DrawProgram(Dice& dice) {
  std::vector<uint8_t> bytes(500);
  for (uint8_t& byte : bytes) byte = dice.Below(256);
  Choices choices(bytes);
  return RandomProgram(choices);
}

void CheckPrograms(Levels (*draw_levels)(Dice&)) {
  Check([&](Dice& dice) -> absl::StatusOr<Optimized> {
    const absl::StatusOr<Program> source = LoadProgram({"random.rise", DrawProgram(dice)});
    if (!source.ok()) return source.status();
    Program result = *source;
    result.body = ForOpenCl(result.body, draw_levels(dice), {}, dice);
    return Optimized{*source, std::move(result)};
  });
}

TEST(RandomNests, RunWithoutRaces) { CheckNests(WithoutWarps); }
TEST(RandomNests, RunInWarpsWithoutRaces) { CheckNests(WithWarps); }
TEST(RandomPrograms, RunWithoutRaces) { CheckPrograms(WithoutWarps); }
TEST(RandomPrograms, RunInWarpsWithoutRaces) { CheckPrograms(WithWarps); }

TEST(RandomPrograms, RunWithTheLoopsOfAuto) {
  Check([](Dice& dice) {
    const std::string program = dice.OneIn(4) ? DrawContraction(dice).text : DrawProgram(dice);
    return OptimizeText(program, {"auto"}, {.gpu = dice.OneIn(2) ? Gpu::kCuda : Gpu::kOpenCl});
  });
}

// Small tiles that need not divide each other meet every pass on data movement.
TEST(RandomTiles, RunWithoutRaces) {
  Check([](Dice& dice) {
    const auto side = [&] { return dice.Pick({4, 4, 5, 6, 8}); };
    const int rows = side();
    const int columns = side();
    const int steps = dice.Pick({2, 3, 4});
    const auto fill = [&](int length, const char* name) {
      const int lanes = dice.Pick({1, 2, 2, 4});
      const int fast = dice.Below(2);
      const std::string vector =
          lanes == 1 ? "" : absl::StrCat("/", lanes, " ", name, ": mapVec ", lanes);
      const std::string steps_loop = absl::StrCat("mapLocal(", fast, ") ", steps, " @p: ");
      const std::string side_loop =
          absl::StrCat("mapLocal(", 1 - fast, ") ", length, vector, " ", name, ": ");
      return dice.OneIn(2) ? steps_loop + side_loop : side_loop + steps_loop;
    };
    const bool warps = dice.OneIn(2);
    const int height = dice.Pick({2, 3});
    const std::string type = dice.Pick({"f32", "i8", "i16", "f64"});
    std::string sketch =
        absl::StrCat(dice.OneIn(3) ? "map" : "mapWorkGroup(1)", " m/", rows,
                     " @i: mapWorkGroup(0) n/", columns, " @j: reduceSeq k/", steps, " @p: ");
    absl::StrAppend(&sketch, "store local { ", fill(rows, "@i"), "a } ");
    absl::StrAppend(
        &sketch, "store local { ", fill(columns, "@j"), "b } ", warps ? "mapWarp " : "mapLocal(1) ",
        rows, "/", height, " @i: ", warps ? "mapLane " : "mapLocal(0) ", columns,
        "/2 @j: reduceSeqUnroll ", steps, " @p: mapUnroll ", height, " @i: mapVec 2 @j: ?");
    return OptimizeText(absl::StrCat("def f[m, n, k](a: [m][k]", type, ", b: [k][n]", type,
                                     ") = generate(m, \\i -> generate(n, \\j -> reduce(add, ", type,
                                     "(0), generate(k, \\p -> a[i][p] * b[p][j]))))"),
                        {sketch});
  });
}

}  // namespace
}  // namespace sketchsat
