// The moves that change the steps of loops: each keeps the values, and each condition is needed.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/lang/verify.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/constraints.h"
#include "sketchsat/schedule/moves.h"
#include "tests/search/searching.h"
#include "tests/support/agrees.h"
#include "tests/support/dice.h"

namespace sketchsat::moves::reshaping {
namespace {

using testing::HasSubstr;

std::vector<SizeValues> SomeSizes() {
  return {{{"t", 3}, {"m", 5}, {"n", 7}},
          {{"t", 1}, {"m", 2}, {"n", 1}},
          {{"t", 2}, {"m", 3}, {"n", 0}},
          {{"t", 0}, {"m", 0}, {"n", 2}}};
}

// A program on its way through moves, whose loops go by the names of their indices.
class Moving {
 public:
  explicit Moving(const std::string& body)
      : source(LoadProgram({"test.rise",
                            "def set(a, i, j, v) = update(a, i, update(a[i], j, v))\n"
                            "def f[t, m, n](x: [m][n]i32, y: [n]i32) = " +
                                body})
                   .value()),
        program(source) {
    program.body = IdentifyLoops(ToIndexForm(LabelLoops(source.body, table)), table);
  }

  std::vector<LoopId> Loops() const {
    std::vector<LoopId> ids;
    Walk(program.body, [&](const Term& node) {
      if (IsVisible(*node)) ids.push_back(IdOf(*node));
      return !node->loop.auxiliary;
    });
    return ids;
  }

  LoopId operator[](const std::string& name) const {
    for (const LoopId id : Loops()) {
      if (table.NameOf(id) == name) return id;
    }
    ADD_FAILURE() << "no loop is called " << name;
    return LoopId::kNone;
  }

  Split Tiles(LoopId loop, const Size& tile) { return {loop, tile, table.PiecesOf(loop, tile)}; }

  // The name of the rule if the move can be made, and else why not.
  std::string Try(const Move& move) {
    const absl::StatusOr<Moved> moved = Apply(program.body, move, program.conditions);
    if (!moved.ok()) return std::string(moved.status().message());
    program.body = IdentifyLoops(moved->term, table);
    EXPECT_EQ(VerifyIndexForm(program.body), absl::OkStatus()) << moved->rule;
    EXPECT_EQ(InterpretsAlike(source, program, SomeSizes()), absl::OkStatus()) << moved->rule;
    return std::string(moved->rule);
  }

  // The nest that the moves lead to, which must read back.
  std::string After(const std::vector<Move>& moves) {
    for (const Move& move : moves) {
      const Term before = program.body;
      const std::string outcome = Try(move);
      EXPECT_NE(program.body, before) << outcome;
    }
    EXPECT_EQ(ReadBack(program).status(), absl::OkStatus());
    return NestText(program.body);
  }

  LoopTable table;
  Program source;
  Program program;
};

constexpr LoopId kAny = LoopId::kNone;
constexpr char kGrid[] = R"(generate(m, \i -> generate(n, \j -> x[i][j] * 3 + i32(i))))";
constexpr char kOrderedSums[] = R"(fold(m, 1, \i a -> fold(n, a, \j b -> 3 * b + x[i][j])))";
constexpr char kAhead[] = R"(let a = generate(n, \i -> y[i] / 3) in
    generate(n, \j -> a[min(j + 2, n - 1)] - a[max(j - 1, 0)]))";
constexpr char kBicg[] = R"((fold(m, y, \i s -> generate(n, \j -> 2 * s[j] + x[i][j])),
    generate(m, \k -> fold(n, 0, \l s -> s + x[k][l] * y[l]))))";
constexpr char kThree[] = R"((generate(m, \i -> generate(n, \p -> x[i][p] / 3)),
    (generate(n, \j -> y[j] + 1), generate(m, \k -> generate(n, \q -> x[k][q] * y[q])))))";
constexpr char kChain[] = R"(let a = generate(m, \i -> generate(n, \p -> x[i][p] / 3)) in
    let b = generate(m, \j -> generate(n, \q -> a[j][q] / 2 - a[j][n - 1 - q])) in
    (a, generate(m, \k -> generate(n, \r -> b[max(k - 1, 0)][r] * b[k][r]))))";
constexpr char kSeidel[] = R"(fold(t, x, \k a -> fold(m, a, \i a -> fold(n, a, \j a ->
    if i < 1 || i >= m - 1 || j < 1 || j >= n - 1 then a
    else set(a, i, j, a[i - 1][j + 1] - a[i][j - 1] + 3 * a[i + 1][j])))))";
constexpr char kJacobi[] = R"(fold(t, x, \k s -> generate(m, \i -> generate(n, \j ->
    s[max(i - 1, 0)][j] - 2 * s[i][mod(j + 1, n)] + i32(k)))))";
constexpr char kScanned[] = R"(let sums = scan(add, 0, generate(n, \i -> y[i])) in
    (generate(n, \j -> sums[j] * y[j]), fold(n, 0, \k a -> 2 * a + sums[k])))";
constexpr char kTriangle[] = R"(fold(n, y, \i a -> fold(n |> upTo(i), a, \j b ->
    update(b, i, b[i] - 2 * b[j]))))";

TEST(Constraints, KnowIntegersCasesAndTiles) {
  const Size i = Size::Index(0);
  const Size j = Size::Index(1);
  loops::Constraints halves;
  halves.AddEqual(2 * i, 2 * j + 1);
  EXPECT_FALSE(halves.MayHold());

  loops::Constraints row;
  row.AddRange(i, 1, Size::Name("n"));
  EXPECT_EQ(row.Most(i - Max(i - 5, 0)), 5);
  EXPECT_EQ(row.Most(i), std::nullopt);

  const Size tile = Size::Param("tile");
  loops::Constraints tiles;
  tiles.Add(j - i - 1);
  EXPECT_TRUE(tiles.MayHoldWith(tile * i + tile - tile * j));
  EXPECT_FALSE(tiles.MayHoldWith(tile * i + tile - 1 - tile * j));
}

TEST(Collapse, JoinsTwoMapsOrTwoFolds) {
  for (const auto& [body, nest] :
       {std::pair(kGrid, "map m*n: ?"), std::pair(kOrderedSums, "reduceSeq m*n: ?")}) {
    Moving p(body);
    EXPECT_EQ(p.After({Collapse{p["i"], p["j"], kAny}}), nest);
  }
  Moving p(kGrid);
  EXPECT_EQ(p.After({Swap{p["i"], p["j"]}, Collapse{p["j"], p["i"], kAny}}), "map m*n: ?");
}

TEST(Collapse, NeedsARectangleOfLoopsOfOneKind) {
  Moving triangle(kTriangle);
  EXPECT_THAT(triangle.Try(Collapse{triangle["i"], triangle["j"], kAny}), HasSubstr("differs"));
  Moving mixed(kBicg);
  EXPECT_THAT(mixed.Try(Collapse{mixed["k"], mixed["l"], kAny}), HasSubstr("only two maps"));
  Moving p(kGrid);
  p.After({p.Tiles(p["j"], 2)});
  EXPECT_THAT(p.Try(Collapse{p["i"], p["j_outer"], kAny}), HasSubstr("tiles"));
  EXPECT_THAT(p.Try(Collapse{p["i"], p["j_inner"], kAny}), HasSubstr("between"));
}

TEST(Peel, TakesAsManyStepsAsThereAre) {
  Moving p(kOrderedSums);
  EXPECT_EQ(p.After({Peel{p["j"], 2, kAny}}),
            "reduceSeq m: { reduceSeq min(2, n): ?; reduceSeq n-min(2, n): ? }");
  Moving q(kGrid);
  q.After({q.Tiles(q["j"], 2)});
  q.After({Peel{q["j_outer"], 1, kAny, /*from_end=*/true}, Peel{q["i"], 1, kAny, true}});
  EXPECT_THAT(q.Try(Peel{q["j_inner"], 0, kAny}), HasSubstr("at least one"));
  Moving triangle(kTriangle);
  EXPECT_THAT(triangle.Try(Peel{triangle["j"], 1, kAny, true}), HasSubstr("last step"));
}

TEST(Fuse, TakesMapsAndFoldsOfAnyLength) {
  Moving bicg(kBicg);
  EXPECT_EQ(bicg.After({Fuse{bicg["i"], bicg["k"]}}), "reduceSeq m: { map n: ?; reduceSeq n: ? }");
  Moving three(kThree);
  EXPECT_EQ(three.After({Fuse{three["i"], three["k"]}, Fuse{three["p"], three["q"]},
                         Fuse{three["i"], three["j"]}}),
            "map max(m, n): map n: ?");
  Moving chain(kChain);
  EXPECT_THAT(chain.After({Fuse{chain["i"], chain["j"]}}), testing::StartsWith("{ map m: {"));
  EXPECT_EQ(chain.After({Fuse{chain["i"], chain["k"]}}),
            "reduceSeq m: { map n: ?; map n: ?; map n: ? }");
}

TEST(Fuse, NeedsAShiftWhereTheSecondReadsAhead) {
  Moving p(kAhead);
  const Fuse fuse = {p["i"], p["j"]};
  EXPECT_THAT(p.Try(fuse),
              HasSubstr("reads `a` ahead of the step that writes it, at the distance 2"));
  p.After({Shift{p["j"], 1}});
  EXPECT_THAT(p.Try(fuse), HasSubstr("at the distance 1"));
  EXPECT_EQ(p.After({Shift{p["j"], 1}, fuse}), "reduceSeq n+2: ?");
}

TEST(Fuse, NamesWhatIsInTheWay) {
  const auto refusal = [](const std::string& body) {
    Moving p(body);
    return p.Try(Fuse{p["i"], p["j"]});
  };
  const std::string a = R"(let a = generate(n, \i -> y[i] / 3) in )";
  EXPECT_THAT(refusal(a + R"(generate(n, \j -> a[n - 1 - j]))"), HasSubstr("`a` at any distance"));
  EXPECT_THAT(refusal(a + R"(let s = reduce(add, 0, a) in generate(n, \j -> a[j] - s))"),
              HasSubstr("reads `s`, which is computed from `a`"));
  EXPECT_THAT(refusal(a + R"(fold(n, a, \j b -> update(b, j, 1)))"), HasSubstr("starts from `a`"));
  EXPECT_THAT(refusal(R"(let s = fold(n, 0, \i s -> s + y[i]) in generate(n, \j -> y[j] - s))"),
              HasSubstr("`s` at any distance"));
  EXPECT_THAT(refusal(R"(let a = generate(n, \j -> y[j] / 3) in generate(n, \i -> a[i] + 1))"),
              HasSubstr("the other way round"));
  EXPECT_THAT(refusal(kGrid), HasSubstr("side by side"));
  EXPECT_THAT(
      refusal(R"((generate(n, \i -> y[i] / 3), if t > 1 then generate(n, \j -> 1) else y))"),
      HasSubstr("side by side"));
}

TEST(Shift, DelaysOnlyLoopsThatRunInOrder) {
  Moving p(kGrid);
  EXPECT_THAT(p.Try(Shift{p["i"], -1}), HasSubstr("later"));
  p.After({Lower{p["j"], LoopKind::kVec}});
  EXPECT_THAT(p.Try(Shift{p["j"], 1}), HasSubstr("lanes"));
  EXPECT_EQ(p.After({Shift{p["i"], 2}, Lower{p["i"], LoopKind::kPar}}), "mapPar m+2: mapVec n: ?");
}

TEST(Fission, UndoesFusion) {
  for (const char* body : {kBicg, kThree}) {
    Moving p(body);
    const std::string apart = NestText(p.program.body);
    EXPECT_EQ(p.After({Fuse{p["i"], p["k"]}, Fission{p["i"], kAny}}), apart);
  }
  Moving p(kAhead);
  EXPECT_EQ(p.After({Shift{p["j"], 2}, Fuse{p["i"], p["j"]}, Fission{p["i"], kAny}}),
            "{ reduceSeq n+2: ?; reduceSeq n+2: ? }");
  Moving rows(R"(generate(m, \i -> let s = fold(n, 0, \k s -> s + x[i][k]) in
      generate(n, \j -> x[i][j] - s)))");
  EXPECT_EQ(rows.After({Fission{rows["i"], kAny}}), "{ map m: reduceSeq n: ?; map m: map n: ? }");
}

TEST(Fission, NamesWhatIsInTheWay) {
  const auto refusal = [](const std::string& body) {
    Moving p(body);
    return p.Try(Fission{p["i"], kAny});
  };
  EXPECT_THAT(refusal(kGrid), HasSubstr("no two parts"));
  EXPECT_THAT(refusal(kOrderedSums), HasSubstr("which the next one reads"));
  EXPECT_THAT(refusal(R"(fold(n, (0, 1), \i (a, b) -> (a + b, b + y[i])))"),
              HasSubstr("first half of each step reads the other"));
  EXPECT_THAT(refusal(R"(fold(n, (y, 0), \i (a, b) ->
      let c = update(a, i, 2 * a[i]) in (c, b + c[min(i + 1, n - 1)])))"),
              HasSubstr("overwrites at the distance 1"));
}

TEST(Skew, AllowsAWavefrontOnlyIfItIsSteepEnough) {
  Moving p(kSeidel);
  const Swap swap = {p["i"], p["j"]};
  const Lower threads = {p["i"], LoopKind::kPar};
  const Skew skew = {p["j"], p["i"], 1};
  EXPECT_THAT(p.Try(swap), HasSubstr("`a` that an earlier one writes, at the distance (1, -1)"));
  Moving shallow = p;
  shallow.After({skew, swap});
  EXPECT_THAT(shallow.Try(threads), HasSubstr("at the distance 1"));
  EXPECT_EQ(p.After({skew, skew, swap, threads}), "reduceSeq t: reduceSeq 2*m+n: mapPar m: ?");
}

TEST(Swap, SeesEachKindOfDependence) {
  const auto outcome = [](const std::string& step) {
    Moving p(R"(fold(m, x, \i a -> fold(n, a, \j a -> )" + step + "))");
    return p.Try(Swap{p["i"], p["j"]});
  };
  EXPECT_EQ(outcome("set(a, i, j, a[max(i - 1, 0)][max(j - 1, 0)] + 1)"), "swapUpdates");
  EXPECT_THAT(outcome("set(a, i, j, a[min(i + 1, m - 1)][max(j - 1, 0)])"),
              HasSubstr("overwrites an element of `a` that an earlier one reads"));
  EXPECT_THAT(outcome("set(a, 0, min(i + j, n - 1), i32(i))"),
              HasSubstr("overwrites an element of `a` that an earlier one writes"));
  EXPECT_THAT(outcome("set(a, i, j, lookup(a[0], y[j]))"), HasSubstr("at the distance"));
  Moving triangle(kTriangle);
  EXPECT_EQ(triangle.Try(Swap{triangle["i"], triangle["j"]}), "swapUpdates");
}

TEST(OverlapTiles, NeedsAReachAndPlainTiles) {
  Moving p(kJacobi);
  p.After({p.Tiles(p["k"], 2), p.Tiles(p["i"], 3)});
  Moving finer = p;
  EXPECT_EQ(p.After({Swap{p["k_inner"], p["i_outer"]}}),
            "reduceSeq t/2: map m/3: reduceSeq 2: map 5: map n: ?");
  finer.After({finer.Tiles(finer["i_inner"], 2)});
  EXPECT_THAT(finer.Try(Swap{finer["k_inner"], finer["i_outer"]}), HasSubstr("one plain map"));

  const auto refusal = [](const std::string& element) {
    Moving q(R"(fold(t, y, \k s -> generate(n, \j -> )" + element + "))");
    q.After({q.Tiles(q["j"], 2)});
    return q.Try(Swap{q["k"], q["j_outer"]});
  };
  for (const char* element : {"s[0]", "s[j / 2]", "reduce(add, 0, s)", "lookup(s, y[j])"})
    EXPECT_THAT(refusal(element), HasSubstr("reads `s` at any distance")) << element;
  EXPECT_THAT(refusal("s[j] + 1"), HasSubstr("no tile reads another"));
}

Move RandomReshaping(Moving& p, Dice& dice) {
  const std::vector<LoopId> ids = p.Loops();
  const size_t at = dice.Below(ids.size());
  const LoopId loop = ids[at];
  const LoopId next = ids[(at + 1) % ids.size()];
  const LoopId other = ids[dice.Below(ids.size())];
  const int64_t few = dice.Roll(1, 3);
  const std::vector<Move> moves = {p.Tiles(loop, few + 1),
                                   Swap{loop, next},
                                   Swap{loop, next},
                                   Swap{loop, next},
                                   Lower{loop, LoopKind::kPar},
                                   Collapse{loop, next, kAny},
                                   Fuse{loop, other},
                                   Fuse{loop, other},
                                   Fuse{loop, other},
                                   Fission{loop, kAny},
                                   Shift{loop, few},
                                   Peel{loop, few, kAny, dice.OneIn(2)},
                                   Skew{next, loop, dice.OneIn(4) ? -1 : few}};
  return moves[dice.Below(moves.size())];
}

TEST(Reshaping, InAnyOrderKeepsTheMeaning) {
  const std::vector<std::string> bodies = {kGrid,  kOrderedSums, kAhead,  kBicg,    kThree,
                                           kChain, kSeidel,      kJacobi, kScanned, kTriangle};
  std::set<std::string> outcomes;
  for (int seed = 0; seed < Setting("SKETCHSAT_SEEDS", 150); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    Moving p(bodies[seed % bodies.size()]);
    for (int step = 0; step < 8 && !p.Loops().empty(); ++step)
      outcomes.insert(p.Try(RandomReshaping(p, dice)));
    // It may gain a condition that always holds, where the proof of that is too long.
    const absl::StatusOr<Program> again = LoadProgram({"printed.rise", PrintProgram(p.program)});
    EXPECT_EQ(again.ok() ? InterpretsAlike(p.source, *again, SomeSizes()) : again.status(),
              absl::OkStatus());
    for (const SizeValues& sizes : again.ok() ? SomeSizes() : std::vector<SizeValues>())
      EXPECT_EQ(CheckSizes(*again, sizes), absl::OkStatus()) << PrintProgram(p.program);
    if (seed % 13 != 0) continue;
    EXPECT_EQ(AgreesWithInterpreter(p.source, p.program, SomeSizes(), {.flags = {"-O1"}}),
              absl::OkStatus())
        << PrintProgram(p.program);
  }
  EXPECT_THAT(outcomes,
              testing::IsSupersetOf({"collapseLoops", "fuseLoops", "divideLoop", "shiftLoop",
                                     "peelLoop", "skewLoop", "swapUpdates"}));
}

}  // namespace
}  // namespace sketchsat::moves::reshaping
