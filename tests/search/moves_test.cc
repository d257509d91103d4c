// Moves are values that anybody may make up, so each gives an equal term or an obstacle.

#include "sketchsat/schedule/moves.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "sketchsat/frontend/load.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form.h"
#include "tests/search/searching.h"
#include "tests/support/dice.h"

namespace sketchsat::moves {
namespace {

Program WithIds(const std::string& body, LoopTable& table) {
  Program program =
      LoadProgram({"test.rise", "def f[m, n](x: [m][n]i32, y: [n]i32) = " + body}).value();
  program.body = IdentifyLoops(ToIndexForm(LabelLoops(program.body, table)), table);
  return program;
}

std::vector<LoopId> IdsIn(const Term& term) {
  std::vector<LoopId> ids;
  Walk(term, [&](const Term& node) {
    if (IsVisible(*node)) ids.push_back(IdOf(*node));
    return true;
  });
  return ids;
}

Move RandomMove(const Term& term, LoopTable& table, Dice& dice) {
  const std::vector<LoopId> ids = IdsIn(term);
  const size_t at = dice.Below(ids.size());
  const LoopId loop = ids[at];
  const LoopId next = ids[(at + 1) % ids.size()];
  const Size tile = dice.Roll(1, 3);
  const std::vector<Size> extents = {1, 2, 3, 4, Size::Name("n"), Size::Name("m")};
  Stage stage = {.anchor = {dice.OneIn(3) ? LoopId::kNone : loop},
                 .array = dice.OneIn(2) ? ArrayName{"y", true} : ArrayName{"e"}};
  for (size_t dimension = 0; dimension < 1 + dice.Below(2); ++dimension) {
    stage.extents.push_back(extents[dice.Below(extents.size())]);
    stage.loops.push_back({dimension, dice.OneIn(4) ? 2 : 1});
  }
  const std::vector<Move> moves = {Split{loop, tile, table.PiecesOf(loop, tile)},
                                   Lower{loop, LoopKind::kUnroll},
                                   Swap{loop, next},
                                   Swap{next, loop},
                                   Distribute{loop, next},
                                   MergeReductions{loop},
                                   PartialResults{loop},
                                   Hoist{loop, "e"},
                                   stage,
                                   stage,
                                   stage,
                                   Inline{"e", static_cast<Inline::Where>(dice.Below(3))},
                                   FuseArrays{{"e"}},
                                   RecomputeArrays{{"e"}},
                                   FuseSiblings{2, {"e"}},
                                   KeepLoops{},
                                   SimplifyIndices{},
                                   HoistFromStores{},
                                   ForgetSchedule{}};
  return moves[dice.Below(moves.size())];
}

TEST(Moves, KeepTheMeaningOrAreRefused) {
  const std::vector<std::string> bodies = {
      R"(x |> map(\r -> zip(r, y) |> map(\(a, b) -> a * b) |> reduce(add, 0)) |> reduce(add, 1))",
      R"(x |> map(\r -> let e = map(\v -> v / 3, r) in generate(n, \j -> e[j] * y[mod(j + 1, n)] + reduce(max, 0, e))))",
      R"(let e = map(\v -> v / 3, y) in (e, generate(n, \j -> e[max(j - 1, 0)] + reduce(add, 0, transpose(x)[j]))))",
      R"(x |> reduceSeq(\a r -> generate(n, \j -> a[j] * 2 + r[j] - y[j]), y))"};
  std::set<std::string_view> made;
  int refused = 0;
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    Dice dice(seed);
    LoopTable table;
    const Program source = WithIds(bodies[seed % bodies.size()], table);
    Program program = source;
    for (int step = 0; step < 20 && !HasFailure() && !IdsIn(program.body).empty(); ++step) {
      const absl::StatusOr<Moved> moved =
          Apply(program.body, RandomMove(program.body, table, dice));
      refused += moved.ok() ? 0 : 1;
      EXPECT_TRUE(moved.ok() || absl::IsFailedPrecondition(moved.status()));
      if (!moved.ok() || moved->term == program.body) continue;
      made.insert(moved->rule);
      program.body = IdentifyLoops(moved->term, table);
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << moved->rule);
      EXPECT_EQ(VerifyIndexForm(program.body), absl::OkStatus());
      EXPECT_EQ(InterpretsAlike(source, program, {{{"m", 4}, {"n", 5}}, {{"m", 0}, {"n", 1}}}),
                absl::OkStatus());
    }
  }
  EXPECT_THAT(made, testing::IsSupersetOf({"splitLoop", "lowerLoop", "swapMaps", "liftFold",
                                           "sinkFold", "swapFolds", "distributeLoop",
                                           "mergeReductions", "partialResults", "hoistArray",
                                           "stageArray", "inlineArray", "fuseSiblings"}));
  EXPECT_GT(refused, 0);
}

TEST(LoopIds, CarryTheUsersNamesAndTheSourcesOrder) {
  LoopTable table;
  const Program program =
      WithIds(R"(x |> map(\row -> generate(n, \k -> row[k] * 2) |> reduce(add, 0)))", table);
  const std::vector<LoopId> ids = IdsIn(program.body);
  ASSERT_EQ(ids.size(), 2);
  EXPECT_EQ(table.NameOf(ids[0]), "row");
  EXPECT_EQ(ArgumentsOf(Swap{ids[0], ids[1]}, table), "(row, k)");
  const Pieces pieces = table.PiecesOf(ids[0], 4);
  EXPECT_EQ(table.PiecesOf(ids[0], 4).inner, pieces.inner);
  EXPECT_NE(table.PiecesOf(ids[0], 8).inner, pieces.inner);
  EXPECT_EQ(table.NameOf(pieces.inner), "row_inner");
  EXPECT_TRUE(table.Precedes(pieces.outer, pieces.inner));
  EXPECT_TRUE(table.Precedes(pieces.inner, ids[1]));
}

}  // namespace
}  // namespace sketchsat::moves
