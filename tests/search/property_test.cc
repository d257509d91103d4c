// Random programs and legal nests. SKETCHSAT_NESTS sets how many are searched and interpreted,
// SKETCHSAT_COMPILED how many of them are also compiled and run, and SKETCHSAT_SEED the first.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/codegen/lower/lower.h"
#include "sketchsat/frontend/print.h"
#include "tests/search/random_nest.h"
#include "tests/search/searching.h"
#include "tests/support/agrees.h"

namespace sketchsat {
namespace {

using Accesses = std::map<std::string, RandomNest::Access>;

// Sizes that differ from each other and that tiles rarely divide, and then a 0 or a 1 among them.
std::vector<SizeValues> DrawSizes(const Program& program, Dice& dice) {
  std::vector<SizeValues> draws(2);
  const int most = program.sizes.size() > 3 ? 9 : program.sizes.size() == 3 ? 19 : 53;
  for (const std::string& name : program.sizes) {
    draws[0][name] = dice.Roll(most / 2, most);
    draws[1][name] = dice.Roll(0, 4);
  }
  return draws;
}

std::vector<int64_t> Strides(const ir::Access& access, const std::vector<VarId>& loops,
                             const SizeValues& sizes) {
  const Size offset = access.buffer->Offset(access.indices);
  const auto at = [&](VarId moved) {
    return offset.Evaluate([&](const Atom& leaf) -> std::optional<int64_t> {
      return leaf.kind == Atom::Kind::kIndex ? int64_t{leaf.id == moved} : sizes.at(leaf.name);
    });
  };
  std::vector<int64_t> strides;
  strides.reserve(loops.size());
  for (const VarId loop : loops) strides.push_back(at(loop).value_or(0) - at(-1).value_or(0));
  return strides;
}

// How the lowered code reads the inputs or their buffers, other than to fill one.
void FindAccesses(const ir::Block& block, const SizeValues& sizes, std::vector<VarId>& loops,
                  Accesses& found) {
  using Role = ir::Buffer::Role;
  for (const ir::Stmt& stmt : block) {
    if (stmt.is_simple() && stmt.buffer->role != Role::kStored) {
      ir::ForEachAccess({&stmt, 1}, [&](const ir::Access& access) {
        const Role role = access.buffer->role;
        if (role != Role::kInput && role != Role::kStored) return;
        found[access.buffer->name.substr(0, 1)] = {role == Role::kStored,
                                                   Strides(access, loops, sizes)};
      });
    }
    const bool is_loop = stmt.is(ir::Stmt::Kind::kLoop);
    if (is_loop) loops.push_back(stmt.loop.trips == 1 ? -1 : stmt.loop.var);
    FindAccesses(stmt.body, sizes, loops, found);
    if (is_loop) loops.pop_back();
  }
}

void ExpectAccesses(const Program& result, const Contraction& program, const RandomNest& nest) {
  const absl::StatusOr<ir::Function> function = ir::Lower(result, {});
  ASSERT_TRUE(function.ok()) << function.status();
  Accesses found;
  std::vector<VarId> loops;
  FindAccesses(function->body, LargeSizes(program), loops, found);
  for (const auto& [input, wanted] : nest.accesses) {
    EXPECT_EQ(found[input].is_stored, wanted.is_stored) << input;
    EXPECT_EQ(found[input].strides, wanted.strides) << input << " in " << PrintProgram(result);
  }
}

void ExpectSameValues(const Optimized& optimized, const std::vector<SizeValues>& sizes, int seed) {
  const auto& [source, result, stages] = optimized;
  EXPECT_EQ(InterpretsAlike(source, result, sizes), absl::OkStatus());
  EXPECT_EQ(CCode(result).status(), absl::OkStatus());  // for the verifier of the loop IR
  if (seed - Setting("SKETCHSAT_SEED", 0) >= Setting("SKETCHSAT_COMPILED", 50)) return;
  EXPECT_EQ(AgreesWithInterpreter(source, result, sizes, {.sanitize = seed % 25 == 0}),
            absl::OkStatus());
}

void ForEachSeed(int share, absl::FunctionRef<void(Dice&, int seed)> check) {
  const int first = Setting("SKETCHSAT_SEED", 0);
  const int count = std::max(1, Setting("SKETCHSAT_NESTS", 200) / share);
  for (int seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    Dice dice(seed * 16 + share);
    check(dice, seed);
  }
}

void ExpectNest(const absl::StatusOr<Optimized>& optimized, const Contraction& program,
                const RandomNest& nest) {
  ASSERT_TRUE(optimized.ok()) << optimized.status();
  EXPECT_EQ(LoopsOf(optimized->result), LoopsIn(nest.loops));
  ExpectAccesses(optimized->result, program, nest);
}

TEST(RandomNests, AreFoundFromOneSketch) {
  ForEachSeed(1, [](Dice& dice, int seed) {
    const Contraction program = DrawContraction(dice);
    const RandomNest nest = DrawNest(program, dice);
    SCOPED_TRACE(program.text + nest.sketch);
    const absl::StatusOr<Optimized> optimized = OptimizeText(program.text, {nest.sketch});
    ASSERT_NO_FATAL_FAILURE(ExpectNest(optimized, program, nest));
    ExpectSameValues(*optimized, DrawSizes(optimized->source, dice), seed);
    const absl::StatusOr<Program> again = ReadBack(optimized->result);
    ASSERT_TRUE(again.ok()) << again.status();
    EXPECT_EQ(LoopsOf(*again), LoopsIn(nest.loops));
  });
}

TEST(RandomNests, AreFoundWithoutGuides) {
  ForEachSeed(5, [](Dice& dice, int /*seed*/) {
    const Contraction program = DrawContraction(dice);
    const RandomNest nest = DrawNest(program, dice, 6);
    SCOPED_TRACE(program.text + nest.sketch);
    const absl::StatusOr<Optimized> optimized =
        OptimizeText(program.text, {nest.sketch}, {.guides = false});
    ASSERT_NO_FATAL_FAILURE(ExpectNest(optimized, program, nest));
    EXPECT_EQ(
        InterpretsAlike(optimized->source, optimized->result, DrawSizes(optimized->source, dice)),
        absl::OkStatus());
  });
}

TEST(RandomNests, AreFoundFromAnOptimisedProgram) {
  ForEachSeed(3, [](Dice& dice, int /*seed*/) {
    const Contraction program = DrawContraction(dice);
    const RandomNest first = DrawNest(program, dice);
    const RandomNest second = DrawNest(program, dice);
    SCOPED_TRACE(absl::StrCat(program.text, first.sketch, "\n", second.sketch));
    const absl::StatusOr<Optimized> start = OptimizeText(program.text, {first.sketch});
    ASSERT_TRUE(start.ok()) << start.status();
    // The text of a program does not tell which of its maps were once a reduction.
    const absl::StatusOr<Optimized> next =
        first.regroups || dice.OneIn(3)
            ? OptimizeText(program.text, {first.loops, second.sketch})
            : OptimizeText(PrintProgram(start->result), {second.sketch});
    ASSERT_TRUE(next.ok()) << next.status() << "\n" << PrintProgram(start->result);
    EXPECT_EQ(InterpretsAlike(start->source, next->result, DrawSizes(start->source, dice)),
              absl::OkStatus());
  });
}

// Stages of windows over a grid. Each reads the one before it, and maybe the input too.
struct Pipeline {
  std::string text;
  std::string sketch;
};

std::string DrawStage(const std::string& from, int rows, int columns, Dice& dice) {
  const std::string windows = absl::StrCat(from, " |> map(slide(", columns, ", 1)) |> slide(", rows,
                                           ", 1) |> map(transpose)");
  const std::string corners = absl::StrCat("v[0][0] - 2 * v[", rows - 1, "][", columns - 1, "]");
  return absl::StrCat(
      windows, " |> map(map(\\v -> ",
      dice.OneIn(3) ? "max(v[0][0], join(v) |> reduce(add, 1))" : "abs(" + corners + ") + 1", "))");
}

Pipeline DrawPipeline(Dice& dice) {
  const int stages = dice.Roll(2, 4);
  const int tile_rows = dice.Pick({4, 5, 8});
  const int tile_columns = dice.Pick({0, 12, 16});
  Pipeline pipeline;
  int halo_rows = 0;  // what a tile of the stage needs beyond the result's
  int halo_columns = 0;
  int extra_rows = 0;  // by how much the stage is larger than the result
  int extra_columns = 0;
  std::string inlined;
  std::string whole;
  std::string tiled;
  bool is_whole = false;
  for (int stage = stages; stage > 0; --stage) {
    const std::string name = absl::StrCat("s", stage);
    const int placement = dice.Roll(0, 4);
    if (stage < stages) {
      is_whole |= placement == 0;
      const std::string columns = tile_columns == 0 || is_whole
                                      ? absl::StrCat("(w+", extra_columns, ")")
                                      : absl::StrCat(tile_columns + halo_columns);
      const std::string row = dice.OneIn(2) ? absl::StrCat("map ", columns, "/4: mapVec 4: ")
                                            : absl::StrCat("map ", columns, ": ");
      if (placement == 1) {
        absl::StrAppend(&inlined, "inline ", name, ": ");
      } else if (is_whole) {
        whole = absl::StrCat("store { map h+", extra_rows, ": ", row, name, " } ", whole);
      } else if (placement != 2) {
        tiled = absl::StrCat("store { map ", tile_rows + halo_rows, ": ", row, name, " } ", tiled);
      }
    }
    const int rows = dice.Roll(1, 3);
    const int columns = dice.Roll(1, 3);
    std::string from = stage == 1 ? "x" : absl::StrCat("s", stage - 1);
    halo_rows += rows - 1;
    halo_columns += columns - 1;
    extra_columns += columns - 1;
    if (rows == 3 && dice.OneIn(2)) {
      from += " |> padClamp(1, 1)";
    } else {
      extra_rows += rows - 1;
    }
    const std::string value = DrawStage(from, rows, columns, dice);
    pipeline.text = stage == stages
                        ? value
                        : absl::StrCat("let ", name, " = ", value, " in\n  ", pipeline.text);
  }
  pipeline.text = absl::StrCat("def f[h, w](x: [h+", extra_rows, "][w+", extra_columns,
                               "]i32) =\n  ", pipeline.text, "\n");
  pipeline.sketch = absl::StrCat(
      inlined, whole, dice.Pick({"map", "mapPar"}), " h/", tile_rows, ": ",
      tile_columns == 0 ? "" : absl::StrCat("map w/", tile_columns, ": "), tiled, "map ", tile_rows,
      ": map ", tile_columns == 0 ? "w" : absl::StrCat(tile_columns), "/4: mapVec 4: ?");
  return pipeline;
}

TEST(RandomPipelines, AreStoredWhereTheSketchSays) {
  ForEachSeed(2, [](Dice& dice, int seed) {
    const Pipeline pipeline = DrawPipeline(dice);
    SCOPED_TRACE(pipeline.text + pipeline.sketch);
    const absl::StatusOr<Optimized> optimized = OptimizeText(pipeline.text, {pipeline.sketch});
    ASSERT_TRUE(optimized.ok()) << optimized.status();
    ExpectSameValues(*optimized, {{{"h", 11}, {"w", 19}}, {{"h", 1}, {"w", 2}}}, seed);
    const absl::StatusOr<Program> again = ReadBack(optimized->result);
    ASSERT_TRUE(again.ok()) << again.status();
    EXPECT_EQ(LoopsOf(*again), LoopsOf(optimized->result));
  });
}

}  // namespace
}  // namespace sketchsat
