// Each loop rule, against the interpreter where it applies, and refused where it must not.

#include "sketchsat/schedule/loops/loop_rules.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/sharing.h"
#include "sketchsat/schedule/loops/staging.h"
#include "tests/search/searching.h"
#include "tests/support/dice.h"

namespace sketchsat::loops {
namespace {

using LoopRule = std::function<Term(const Term&, Fresh&)>;

Program Indexed(const std::string& body) {
  const absl::StatusOr<Program> loaded =
      LoadProgram({"test.rise", "def f[m, n](x: [m][n]i32, y: [n][m]i32) = " + body});
  EXPECT_TRUE(loaded.ok()) << loaded.status();
  Program program = loaded.value();
  program.body = ToIndexForm(program.body);
  return program;
}

Term AtRoot(const LoopRule& rule, const std::string& body) {
  const Term term = Indexed(body).body;
  Fresh fresh(term);
  return rule(term, fresh);
}

// Stages the first array that `scope` reads and does not define, in a random layout.
Term StageAnything(const Term& scope, Fresh& fresh, Dice& dice) {
  const auto is_outer = [&](const Term& path) {
    const Term& root = RootOf(path);
    return root->type.is_array() && (root->op != Op::kVar || Mentions(scope, root->var));
  };
  std::vector<Read> reads = FindReads(scope, is_outer);
  if (reads.empty()) return nullptr;
  const Term root = RootOf(reads[0].path);
  std::erase_if(reads, [&](const Read& read) { return !AlphaEqual(RootOf(read.path), root); });
  Staging staging;
  for (const std::vector<Window>& windows : WindowsOf(reads)) {
    const size_t dimension = staging.windows.size();
    staging.windows.push_back(windows[dice.Below(windows.size())]);
    if (dice.OneIn(2)) staging.loops.insert(staging.loops.begin(), {dimension, dice.Roll(2, 3)});
    staging.loops.push_back({dimension, 1});
  }
  return Stage(scope, reads, staging, fresh);
}

std::map<std::string, LoopRule> AllRules(Dice& dice) {
  const auto on_loops = [](const LoopRule& rule) -> LoopRule {
    return
        [=](const Term& x, Fresh& fresh) { return IsIndexLoop(x->op) ? rule(x, fresh) : nullptr; };
  };
  const auto is_loop = [](const Node& x) { return IsIndexLoop(x.op); };
  const auto is_array = [](const Node& x) {
    return x.op == Op::kLet && x.args[0]->type.is_array();
  };
  return {
      {"split",
       on_loops([&](auto& x, auto& fresh) { return Split(x, dice.Roll(1, 4), {}, fresh); })},
      {"groupTiles",
       on_loops([&](auto& x, auto& fresh) { return GroupTiles(x, dice.Roll(1, 3), {}, fresh); })},
      {"cut", on_loops([&](auto& x, auto& fresh) {
         const std::vector<Size> turns = TurningPoints(*x, {});
         const Size anywhere = Min(x->span(), dice.Roll(0, 3));
         return Cut(x, turns.empty() ? anywhere : turns[dice.Below(turns.size())], {}, fresh);
       })},
      {"lower", on_loops([](auto& x, auto&) { return Lower(x, {.kind = LoopKind::kPar}); })},
      {"swapMaps", [](auto& x, auto&) { return SwapMaps(x); }},
      {"liftFold", LiftFold},
      {"sinkFold", SinkFold},
      {"swapFolds", SwapFolds},
      {"merge", MergeReductions},
      {"partial", PartialResults},
      {"distribute", on_loops([=](auto& x, auto& fresh) { return Distribute(x, is_loop, fresh); })},
      {"hoist", on_loops([=](auto& x, auto& fresh) { return HoistArray(x, is_array, fresh); })},
      {"inline", InlineArray},
      {"stage", on_loops([&](auto& x, auto& fresh) { return StageAnything(x, fresh, dice); })},
  };
}

// The term with the rule applied at a random one of the places where it applies, or null.
Term ApplySomewhere(const Term& whole, const LoopRule& rule, Dice& dice) {
  Fresh fresh(whole);
  const Term term = Substitute(whole, {}, fresh);
  std::vector<Term> places;
  Walk(term, [&](const Term& node) {
    if (IsIndexLoop(node->op) || node->op == Op::kLet) places.push_back(node);
    return true;
  });
  dice.Shuffle(places);
  for (const Term& place : places) {
    const Term equal = rule(place, fresh);
    if (!equal) continue;
    EXPECT_EQ(equal->type, place->type) << PrintTerm(place);
    return ReplaceNode(term, place.get(), equal);
  }
  return nullptr;
}

TEST(LoopRules, KeepTheMeaningInAnyOrder) {
  const std::vector<std::string> bodies = {
      R"(x |> map(\r -> transpose(y) |> map(\c -> 2 * (zip(r, c) |> map(\(a, b) -> a * b) |> reduce(add, 5)))))",
      R"(x |> map(reduce(add, 0)) |> reduce(add, 3))",
      R"(x |> map(reduce(max, 2)) |> reduce(max, 2))",
      R"(x |> map(\r -> y |> map(\c -> map(\v -> v / reduce(add, 99, c), r)) |> transpose) |> map(join))",
      R"(x |> map(\r -> y |> map(\c -> map(\v -> v / reduce(add, 99, c), r)) |> join |> split(1)))",
      R"(x |> map(reduceSeq(\acc v -> acc * 3 - v, 1)))",
      R"(x |> reduce(\a r -> zip(a, r) |> map(\(p, q) -> max(p, q)), generate(n, \i -> -3)))",
      R"(x |> map(\r -> let top = reduce(max, 0, r) in let e = map(\v -> v / (top + 9), r) in
                        let s = reduce(add, 0, e) in map(\v -> v - s, e)))",
      R"(x |> map(map(\v -> (v, 1)) >> reduce(\(a, b) (c, d) -> (a * c, b * c + d), (2, 1))))",
      R"(x |> map(map(\v -> (v, -v)) >> reduce(\(a, b) (c, d) -> (a + c, min(b, d)), (2, 1))))",
      R"(x |> map(padCst(2, 1, 7) >> slide(3, 1)) |> padClamp(1, 1) |> map(map(reduce(add, 0))))",
      R"(generate(m, \i -> generate(n, \j -> if j < i then 2 * reduce(add, x[i - 1][j], y[j]) else -1)))",
      R"(generate(m, \i -> generate(n, \j -> fold(m |> upTo(i) |> associative, 3, \p a -> a + x[p][j] * y[j][i]))))",
      R"(generate(m, \i -> fold(m |> upTo(m - i), x[i], \p a -> generate(n, \j -> 2 * a[j] - x[i + p][j]))))",
      R"(generate(m, \i -> generate(m |> upTo(i + 1), \p -> reduce(add, 0, x[i - p]))))",
      R"(generate(m, \i -> if i == 0 then x[i] else let s = reduce(max, 1, x[i - 1]) in map(mul(s), x[i])))",
      R"(generate(m, \i -> if i > 0 && reduce(add, 0, x[i - 1]) > 0 || reduce(max, 0, x[i]) > 2 then 1 else 0))",
      R"(x |> map(\r -> let e = map(\v -> v / 3, r) in generate(n, \j -> e[mod(j - 1, n)] - e[mod(j + 2, n)])))",
      R"(generate(m, \i -> generate(n + 2, \j -> if j == 0 || j > n then i32(i) else x[i][j - 1])))",
      R"(x |> map(\r -> concat(map(neg, r), r) |> padCst(1, 2, 7) |> reduceSeq(\a v -> 3 * a - v, 1)))",
      R"((x |> map(\r -> (reduce(add, 1, r), reduce(min, 2, r))), transpose(y) |> map(map(abs))))",
      R"(x |> reduceSeq(\(a, b) r -> (zip(a, r) |> map(\(p, q) -> p + q), zip(a, b) |> map(\(p, q) -> p - q)),
                        (generate(n, \i -> 1), generate(n, \i -> i32(i)))))",
      R"(x |> map(scan(add, 2)) |> transpose |> map(scanSeq(\a v -> v - 2 * a, 1)))",
      R"(x |> map(map(\v -> (v, 1)) >> scan(\(a, b) (c, d) -> (a * c, b * c + d), (2, 1))))",
      R"(x |> map(\r -> gather(r, padCst(0, 1, 4, r)) |> reduce(commutative(\a b -> a + b + a * b), 0)))",
      R"(x |> map(\r -> reduceByIndex(add, r, map(abs, r), r)))",
      R"(x |> map(\r -> reduceByIndex(\a b -> b, scatter(r, r, reverse(r)), map(abs, r), r)))",
      R"(generate(m, \i -> generate(n, \j -> reduceRange(add, 1, i64(x[i][j]), i64(y[j][i]), \p -> lookup(x[i], p)))))",
      R"(generate(m, \i -> generate(n, \j -> reduceRange(max, 1, i + 1, m, \p -> x[p][j] * y[j][i]))))",
      R"(fold(m, x, \i s -> update(s, i, generate(n, \j -> s[i][j] - reduceRange(add, 0, 0, i, \p -> s[p][j])))))",
  };
  std::map<std::string, int> applied;
  for (int seed = 0; seed < Setting("SKETCHSAT_NESTS", 270) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const std::map<std::string, LoopRule> rules = AllRules(dice);
    const Program source = Indexed(bodies[seed % bodies.size()]);
    Program program = source;
    const std::vector<SizeValues> sizes = {{{"m", 5}, {"n", 7}}, {{"m", 1}, {"n", 0}}};
    for (int step = 0; step < 16 && !HasFailure(); ++step) {
      const auto& [name, rule] = *std::next(rules.begin(), dice.Roll(0, 13));
      const Term next = ApplySomewhere(program.body, rule, dice);
      if (!next) continue;
      ++applied[name];
      const std::string before = PrintProgram(program);
      program.body = next;
      EXPECT_EQ(InterpretsAlike(source, program, sizes), absl::OkStatus())
          << "seed " << seed << ", " << name << " on " << before;
    }
    for (const Term& body :
         {HoistFromStores(program.body, {}), ForgetSchedule(program.body),
          FuseSiblings(program.body, 1 + seed % 3), ReadComputedArrays(program.body),
          ShareArrays(program.body, [](const Node& x) { return x.op == Op::kDiv; })}) {
      Program whole = program;
      whole.body = body;
      EXPECT_EQ(InterpretsAlike(source, whole, sizes), absl::OkStatus())
          << "seed " << seed << " on " << PrintProgram(program);
    }
  }
  EXPECT_EQ(applied.size(), 14);
}

TEST(LoopRules, LanesAreWidenedIfTheyGoByPositionAlone) {
  const auto widened = [](const std::string& element) {
    const Program source =
        Indexed(R"(tiles(n |> by(2), \o -> generate(2 |> upTo(n-2*o) |> as(mapVec), \i -> )" +
                element + "))");
    Program result = source;
    result.body = WidenLanes(source.body, 32);
    if (!result.body) return Size();
    EXPECT_EQ(InterpretsAlike(source, result, {{{"m", 1}, {"n", 21}}}), absl::OkStatus());
    return result.body->step();
  };
  EXPECT_EQ(widened("x[0][2*o+i]"), 8);
  EXPECT_EQ(widened("x[0][o+i]"), 0);
}

TEST(LoopRules, ALoopIsCutOnlyWithinItsRange) {
  const Size n = Size::Name("n");
  const auto cut = [](const std::string& range, const Size& at, const Size& given = 0) {
    const Condition conditions[] = {{given, ""}};
    return AtRoot([&](const Term& x, Fresh& fresh) { return Cut(x, at, conditions, fresh); },
                  "generate(" + range + R"(, \i -> if i != 0 then 1 else 2))");
  };
  EXPECT_EQ(cut("n", 1), nullptr);
  EXPECT_EQ(cut("n", n - 1), nullptr);
  EXPECT_EQ(cut("n + 4 |> by(2)", 1), nullptr);
  EXPECT_EQ(cut("n + 4 |> upTo(n)", 1), nullptr);
  const Term parts = cut("n", 1, n - 1);
  ASSERT_NE(parts, nullptr);
  EXPECT_FALSE(Any(parts, [](const Node& x) { return x.op == Op::kIf; })) << PrintTerm(parts);
}

TEST(LoopRules, PiecesOfOneMapKeepTheirOrder) {
  const auto split_and_swap = [](const Term& term, Fresh& fresh) {
    return SwapMaps(Split(term, 4, {}, fresh));
  };
  EXPECT_EQ(AtRoot(split_and_swap, "x |> map(map(abs))"), nullptr);
}

TEST(LoopRules, ATriangleIsSquaredOffBeforeItsLoopsChangePlaces) {
  const std::string triangle = R"(generate(m, \i -> fold(m |> upTo(i), 0, \p a -> a + i32(p))))";
  const auto square_and_lift = [](const Term& term, Fresh& fresh) {
    return LiftFold(SquareOff(term, fresh), fresh);
  };
  EXPECT_EQ(AtRoot(LiftFold, triangle), nullptr);
  const Term lifted = AtRoot(square_and_lift, triangle);
  ASSERT_NE(lifted, nullptr);
  EXPECT_EQ(lifted->limit(), Size::Name("m") - 1);

  const auto split_and_square = [](const Term& term, Fresh& fresh) {
    return SquareOff(Split(term, 4, {}, fresh), fresh);
  };
  EXPECT_EQ(AtRoot(split_and_square, "x |> map(map(abs))"), nullptr);
  EXPECT_EQ(AtRoot(SquareOff, "x |> map(map(abs))"), nullptr);
}

TEST(LoopRules, AFoldRunsOnlyInSequence) {
  const auto lower = [](const Term& x, Fresh&) { return Lower(x, {.kind = LoopKind::kVec}); };
  EXPECT_EQ(AtRoot(lower, "join(x) |> reduce(add, 0)"), nullptr);
}

TEST(LoopRules, AFoldSinksOnlyIfElementsReadThemselves) {
  const std::string fold = R"(x |> reduceSeq(\a r -> generate(n, \i -> a[)";
  const std::string rest = R"(] + r[i]), generate(n, \i -> 1)))";
  EXPECT_NE(AtRoot(SinkFold, fold + "i" + rest), nullptr);
  EXPECT_EQ(AtRoot(SinkFold, fold + "n - 1 - i" + rest), nullptr);
}

Term SplitAndSwapFolds(const Term& fold, Fresh& fresh) {
  return SwapFolds(Split(fold, 4, {}, fresh), fresh);
}

TEST(LoopRules, OnlyPromisedReductionsAreRegrouped) {
  const std::string last = R"(join(x) |> reduce(\a b -> b, 0))";
  EXPECT_NE(AtRoot(SplitAndSwapFolds, R"(join(x) |> reduce(\a b -> if b < a then b else a, 0))"),
            nullptr);
  EXPECT_EQ(AtRoot(SplitAndSwapFolds, "join(x) |> reduceSeq(add, 0)"), nullptr);
  EXPECT_EQ(AtRoot(SplitAndSwapFolds, last), nullptr);
  EXPECT_NE(AtRoot(PartialResults, last), nullptr);
  EXPECT_EQ(AtRoot(PartialResults, "join(x) |> reduceSeq(add, 0)"), nullptr);
}

TEST(LoopRules, AnOperatorCommutesOnlyIfThatIsPromised) {
  EXPECT_EQ(AtRoot(SplitAndSwapFolds, R"(join(x) |> reduce(\a b -> a + b + a * b, 0))"), nullptr);
  EXPECT_NE(
      AtRoot(SplitAndSwapFolds, R"(join(x) |> reduce(commutative(\a b -> a + b + a * b), 0))"),
      nullptr);
  EXPECT_EQ(AtRoot(SplitAndSwapFolds, "join(x) |> reduceSeq(commutative(add), 0)"), nullptr);
  EXPECT_EQ(AtRoot(SplitAndSwapFolds, "join(x) |> scan(commutative(add), 0)"), nullptr);
}

TEST(LoopRules, ReductionsMergeOnlyOverANeutralStart) {
  EXPECT_NE(AtRoot(MergeReductions, "x |> map(reduce(add, 0)) |> reduce(add, 1)"), nullptr);
  EXPECT_EQ(AtRoot(MergeReductions, "x |> map(reduce(add, 1)) |> reduce(add, 1)"), nullptr);
  EXPECT_NE(AtRoot(MergeReductions, "x |> map(reduce(min, 1)) |> reduce(min, 1)"), nullptr);
  EXPECT_EQ(AtRoot(MergeReductions, "x |> map(reduce(min, 1)) |> reduce(min, 2)"), nullptr);
  EXPECT_EQ(AtRoot(MergeReductions, "x |> map(reduce(mul, 1)) |> reduce(add, 1)"), nullptr);
  EXPECT_EQ(AtRoot(MergeReductions, "x |> map(reduceSeq(add, 0)) |> reduce(add, 1)"), nullptr);
}

TEST(LoopRules, ALoopLeavesABranchOnlyWithItsTest) {
  const auto distribute = [](const Term& term, Fresh& fresh) {
    const auto is_sum = [](const Node& x) { return x.op == Op::kFold && x.body()->op == Op::kAdd; };
    return Distribute(term, is_sum, fresh);
  };
  const Term masked =
      AtRoot(distribute, R"(generate(m, \i -> if i > 0 then reduce(add, 0, x[i - 1]) else 0))");
  ASSERT_NE(masked, nullptr);
  EXPECT_EQ(masked->body()->args[0]->body()->op, Op::kIf) << PrintTerm(masked);
  // A test that has a loop is made once, and not at each step.
  const Term bound = AtRoot(
      distribute, R"(x |> map(\r -> if reduce(max, 0, r) > 1 then reduce(add, 0, r) else 0))");
  ASSERT_NE(bound, nullptr);
  EXPECT_EQ(bound->body()->args[0]->op, Op::kGt) << PrintTerm(bound);
}

TEST(LoopRules, ALoopThatLeavesABranchStaysWithinItsSpan) {
  const Program source = Indexed(
      R"(generate(m, \i -> if i < n then fold(n |> upTo(i), 0, \j a -> a + x[i][j]) else 1))");
  Fresh fresh(source.body);
  const auto is_fold = [](const Node& x) { return x.op == Op::kFold; };
  Program result = source;
  result.body = Distribute(source.body, is_fold, fresh);
  ASSERT_NE(result.body, nullptr);
  const Size i = Size::Index(result.body->bound());
  EXPECT_EQ(result.body->body()->args[0]->limit(), Min(i, Size::Name("n")));
  EXPECT_EQ(InterpretsAlike(source, result, {{{"m", 5}, {"n", 2}}}), absl::OkStatus());
}

TEST(LoopRules, ALoopThatLeavesAnEmptyLoopStaysWithinItsSpan) {
  const Term body =
      Indexed(R"(generate(n, \i -> fold(n |> upTo(min(n, 1)), 0, \j a -> a + i32(i * j))))").body;
  // As SimplifyIndices leaves it, which knows that the map around it has a step.
  Head fold = *body->body();
  fold.sizes[2] = 1;
  const Term simplified = WithBody(body, MakeTerm(fold, body->body()->args));
  Fresh fresh(simplified);
  EXPECT_EQ(LiftFold(simplified, fresh)->limit(), Min(1, Size::Name("n")));
}

TEST(LoopRules, OnlyIndependentLoopsOfOneRangeAreFused) {
  const auto fuses = [](const std::string& body) {
    const Term term = Indexed(body).body;
    return FuseSiblings(term, 4) != term;
  };
  EXPECT_TRUE(fuses("(map(map(abs), x), map(map(neg), x))"));
  EXPECT_FALSE(fuses("(map(map(abs), x), map(map(neg), y))"));
  EXPECT_FALSE(fuses("(mapPar(map(abs), x), map(map(neg), x))"));
  const std::string sum = R"(x |> map(\r -> let s = reduce(add, 0, r) in )";
  EXPECT_TRUE(fuses(sum + "s + reduce(max, 0, r))"));
  EXPECT_FALSE(fuses(sum + "s + reduce(max, s, r))"));
  EXPECT_FALSE(fuses(sum + "s + reduceSeq(max, 0, r))"));
  EXPECT_FALSE(fuses(sum + "if s > 0 then reduce(max, 0, r) else 0)"));
}

}  // namespace
}  // namespace sketchsat::loops
