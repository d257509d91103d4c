// The calculus in an e-graph, and text rules on it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "sketchsat/frontend/load.h"
#include "sketchsat/frontend/print.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/check.h"
#include "sketchsat/rewrite/explanation.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/sharing.h"
#include "tests/support/dice.h"

namespace sketchsat {
namespace {

using ::testing::HasSubstr;

constexpr char kEntry[] =
    "def entry[n, m](f: i32 -> i32, g: i32 -> i32, c: i32, xs: [4*n]i32, ys: [4*n]i32, "
    "a: [4*n][m]i32, r: [n]f32) = ";

Program Load(const std::string& body) {
  absl::StatusOr<Program> program = LoadProgram({"test.rise", kEntry + body});
  EXPECT_TRUE(program.ok()) << program.status();
  return *std::move(program);
}

absl::StatusOr<RuleBook> Book(const std::string& text) {
  const Source file = {"test.rules", text};
  return RuleBook::Load({&file, 1});
}

// A graph that the rules of a file have grown for a few iterations.
struct Grown {
  Grown(const std::string& body, const std::string& rules, size_t iterations = 1,
        const Bounds& bounds = {})
      : program(Load(body)), graph(program.body, {.explain = true}) {
    const absl::StatusOr<RuleBook> book = Book(rules);
    EXPECT_TRUE(book.ok()) << book.status();
    egraph::Budget budget;
    Saturation saturation(graph, bounds, budget, {});
    saturation.RunInLockstep();
    saturation.Add(ChooseSizes(book->UserRules(), std::vector<Size>{2}));
    saturation.Run(3000, iterations);
    report = saturation.report();
  }

  bool Holds(const std::string& body) { return graph.Add(Load(body).body) == graph.root(); }

  Program program;
  TermGraph graph;
  egraph::RunReport report;
};

struct Case {
  std::string rule;
  std::string from;
  std::string to;  // empty if the rule must not apply
};

void Expect(const Case& test, const std::string& rules) {
  SCOPED_TRACE(test.rule + " on " + test.from);
  Grown grown(test.from, rules);
  if (test.to.empty()) {
    EXPECT_EQ(grown.report.applications, 0);
  } else {
    EXPECT_TRUE(grown.Holds(test.to));
  }
}

TEST(TermPool, GivesBackTheTermWithItsNames) {
  TermPool pool;
  const Term term =
      Load("let t = map(f, xs) in generate(n, \\i -> generate(3, \\j -> t[4*i+j] + i32(i)))").body;
  const TermId id = pool.FromTerm(term);
  EXPECT_TRUE(AlphaEqual(pool.ToTerm(id), term));
  EXPECT_EQ(pool.ToTerm(id)->name, "t");
  Fresh fresh(50);
  EXPECT_EQ(pool.FromTerm(Substitute(term, {}, fresh)), id);
}

TEST(TermPool, ForgetsItsConversionsButNotItsTerms) {
  TermPool pool;
  const TermId id = pool.FromTerm(Load("map(\\x -> f(x) + c, xs)").body);
  const Term before = pool.ToTerm(id);
  pool.TrimConversions(1000);
  EXPECT_EQ(pool.ToTerm(id), before);
  pool.TrimConversions(0);
  EXPECT_NE(pool.ToTerm(id), before);
  EXPECT_TRUE(AlphaEqual(pool.ToTerm(id), before));
  EXPECT_EQ(pool.FromTerm(before), id);
}

TEST(TermPool, KeepsTrackOfVariablesBeyondItsMask) {
  TermPool pool;
  const Type function = Type::Function(Scalar::kI32, Scalar::kI32);
  TermId term = pool.Variable(70, pool.Intern({.type = Scalar::kI32}));
  for (int i = 0; i < 70; ++i) {
    term = pool.Make(pool.Intern({.op = Op::kLambda, .type = function}), {&term, 1});
  }
  EXPECT_TRUE(pool.free(term).MayHave(0));
  EXPECT_EQ(pool.Substitute(term, {.entries = {{}}}), kNoTerm);
  EXPECT_EQ(pool.free(pool.Shift(term, 3)).bound, 4);
}

TEST(TermGraph, ReducesByBetaAndEtaUnderFurtherBinders) {
  // map(\x -> (\y -> map(\z -> f(y), xs))(g(x)), ys), with f wrapped in another lambda.
  const Term normal = Load("map(\\x -> map(\\z -> f(g(x)), xs), ys)").body;
  const Term inner = normal->args[0]->args[0];
  const Term call = inner->args[0]->args[0];
  const Term y = MakeVar(10, Scalar::kI32);
  const Term w = MakeVar(11, Scalar::kI32);
  const Term wrapped = MakeLambda(11, Scalar::kI32, MakeOp(Op::kApply, {call->args[0], w}));
  const Term body = WithArgs(
      inner, {WithArgs(inner->args[0], {MakeOp(Op::kApply, {wrapped, y})}), inner->args[1]});
  const Term redex = MakeOp(Op::kApply, {MakeLambda(10, Scalar::kI32, body), call->args[1]});
  TermGraph graph(WithArgs(normal, {WithArgs(normal->args[0], {redex}), normal->args[1]}));
  EXPECT_TRUE(AlphaEqual(graph.Read(graph.representative(graph.root())), normal));

  egraph::Budget budget;
  egraph::Run(graph.egraph(), std::vector{BetaRule(graph), EtaRule(graph)}, budget);
  EXPECT_EQ(graph.Add(normal), graph.root());
  EXPECT_EQ(graph.Add(wrapped), graph.Add(call->args[0]));
}

TEST(TermRule, SeesEachNodeOfTheBodyAsAnOpenTerm) {
  Grown grown("map(\\x -> map(\\y -> x + y, ys), xs)", "rule commute: ?a + ?b => ?b + ?a");
  std::vector<std::string> seen;
  const TermRule rule = {.name = "look",
                         .ops = {Op::kMap},
                         .inner_ops = {Op::kAdd},
                         .rewrite = [&](const Term& term, Fresh&) {
                           seen.push_back(PrintTerm(term));
                           return std::vector<Term>();
                         }};
  egraph::Budget budget;
  egraph::Run(grown.graph.egraph(), Bind(rule, grown.graph), budget);
  EXPECT_THAT(seen, testing::UnorderedElementsAre(HasSubstr("v0 + x"), HasSubstr("x + v0")));
}

TEST(Sharing, HoistsWhatNoStepChangesButNotOutOfABranch) {
  const auto shared = [](const std::string& body) {
    const Term term = Load(body).body;
    Fresh fresh(term);
    const std::vector<Term> results = ShareInvariantRule().rewrite(term, fresh);
    if (results.empty()) return false;
    EXPECT_TRUE(AlphaEqual(InlineSharedRule().rewrite(results[0], fresh).at(0), term));
    return true;
  };
  EXPECT_TRUE(shared("map(\\x -> x + reduce(add, 0, ys), xs)"));
  EXPECT_FALSE(shared("map(\\x -> reduce(add, x, ys), xs)"));
  EXPECT_FALSE(shared("map(\\x -> if x > 0 then reduce(add, 0, ys) else x, xs)"));
}

TEST(TextRules, MatchByScopeTypeAndCondition) {
  const std::string hoist = "map(\\x -> ?e + x, ?xs) => let t = ?e in map(\\y -> t + y, ?xs)";
  const std::string same_name = "map(\\x -> ?e + 1, ?xs) => map(\\x -> 1 + ?e, ?xs)";
  const std::vector<Case> cases = {
      {hoist, "map(\\x -> f(x) + x, xs)", ""},
      {same_name, "map(\\x -> f(x) + 1, xs)", "map(\\x -> 1 + f(x), xs)"},
      {"map(\\x -> ?e + 1, ?xs) => map(\\y -> 1 + ?e, ?xs)", "map(\\x -> f(x) + 1, xs)", ""},
      {"map(\\x -> map(\\x -> ?e, ?ys), ?xs) => map(\\y -> map(\\x -> ?e, ?ys), ?xs)",
       "map(\\u -> map(\\v -> u, ys), xs)", ""},
      {"?a - ?a => 0", "f(c) - f(c)", "0"},
      {"?a - ?a => 0", "f(c) - g(c)", ""},
      {"(?a :: f32) + ?b => ?b + ?a", "c + 1", ""},
      {"?a / ?b * ?b => ?a if ?b != 0", "c / 2 * 2", "c"},
      {"?a / ?b * ?b => ?a if ?b != 0", "c / c * c", ""},
      {"take(?k, ?xs) => take(?k, take(?k + 1, ?xs)) if ?k < 2", "take(1, xs)",
       "take(1, take(2, xs))"},
      {"take(?k, ?xs) => take(?k, take(?k + 1, ?xs)) if ?k < 2", "take(2, xs)", ""},
      {"(?xs :: [2*?k]i32) => join(split(2, ?xs))", "xs", "join(split(2, xs))"},
      {"(?xs :: [2*?k]f32) => join(split(2, ?xs))", "r", ""},
      {"map(?f, ?xs) => join(map(map(?f), split(2, ?xs)))", "map(f, [1, 2, 3])", ""},
      {"generate(?n, ?f) => map(?f, generate(?n, \\i -> i))", "generate(n, \\i -> xs[i])", ""},
      {"map(?f, generate(?n, \\i -> i)) => generate(?n, ?f)",
       "generate(n, \\i -> i) |> map(\\x -> i32(x))", "generate(n, \\i -> i32(i))"},
      {"?f(?x + 0) => ?f(?x)", "max(c + 0, 1)", "max(c, 1)"},
      {"map(\\p -> ?op(fst(p), snd(p)), zip(?xs, ?xs)) => map(\\x -> ?op(x, x), ?xs)",
       "zip(xs, xs) |> map(\\(x, y) -> x * y)", "map(\\x -> x * x, xs)"},
  };
  for (const Case& test : cases) Expect(test, "rule r: " + test.rule);
  EXPECT_EQ(Grown("map(\\x -> c + x, xs)", "rule r: " + hoist).report.applications, 1);
}

TEST(Library, RewritesAtAnyDepthAndKeepsItsConditions) {
  const std::vector<Case> cases = {
      {"mapFusion", "a |> map(\\row -> row |> map(\\x -> x + c) |> map(f))",
       "a |> map(map(\\x -> f(x + c)))"},
      {"mapFusion", "xs |> map(\\x -> ys |> map(\\y -> x + y) |> map(\\x2 -> x2 * x))",
       "xs |> map(\\x -> ys |> map(\\y -> (x + y) * x))"},
      {"mapFission", "map(\\x -> c - f(x), xs)", "xs |> map(f) |> map(\\y -> c - y)"},
      {"mapFission", "map(\\x -> x - f(x), xs)", ""},
      {"mapFission", "map(\\x -> if c > 0 then f(x) else 0, xs)", ""},
      {"reduceSeqFission", "reduceSeq(\\s x -> f(s + g(x)), 0, xs)",
       "reduceSeq(\\s y -> f(s + y), 0, map(g, xs))"},
      {"generateFusion", "map(f, generate(n, \\i -> xs[2*i]))", "generate(n, \\i -> f(xs[2*i]))"},
      {"readGenerate", "generate(n, \\i -> generate(4*n, \\j -> f(xs[j]))[i+1])",
       "generate(n, \\i -> f(xs[i+1]))"},
      {"transposeMap", "transpose(map(map(f), a))", "map(map(f), transpose(a))"},
      {"transposeMap", "transpose(map(\\row -> map(\\x -> x + row[0], row), a))", ""},
      {"splitOfJoin", "split(2, join(split(2, xs)))", "split(2, xs)"},
      {"splitOfJoin", "split(4, join(split(2, xs)))", ""},
      {"partialReduce", "reduce(add, 0, xs)",
       "split(2, xs) |> map(reduce(add, 0)) |> reduce(add, 0)"},
      {"partialReduce", "reduce(add, 1, xs)", ""},
      {"partialReduce", "reduceSeq(add, 0, xs)", ""},
      {"reduceInterchange", "reduce(\\p q -> q, 0, join(a))", ""},
      {"mulZero", "map(\\x -> x * 0.0, r)", ""},
      {"inlineLet", "let t = toMem(map(f, xs)) in zip(t, t)", ""},
      {"floatLet", "map(g, let t = map(f, xs) in t)", "let t = map(f, xs) in map(g, t)"},
  };
  for (const Case& test : cases) Expect(test, "ruleset s = " + test.rule);
}

TEST(Library, HoldsOnRandomInstances) {
  const RuleBook book;
  for (const RuleBook::Entry& entry : book.LibraryEntries()) {
    SCOPED_TRACE(entry.name().text);
    const absl::StatusOr<std::vector<RuleInstance>> rules = book.RulesOf(entry);
    ASSERT_TRUE(rules.ok()) << rules.status();
    for (const RuleInstance& rule : entry.rule != nullptr ? *rules : std::vector<RuleInstance>()) {
      const RuleCheck check = CheckRule(*rule.rule, 200, 2);
      EXPECT_EQ(check.counterexample, "");
      EXPECT_EQ(check.instances, 200);
    }
  }
}

TEST(RuleTester, FindsTheMissingCondition) {
  for (const char* rule : {
           "reduce(?op, ?z, ?xs) => ?op(?z, reduce(?op, ?z, ?xs))",
           "reduce(?op, ?z, join(?xs)) => reduce(?op, ?z, join(transpose(?xs)))",
           "reduceSeq(\\s x -> s - x, ?z, ?xs) => reduce(sub, ?z, ?xs)",
           "map(?f, map(?g, ?xs)) => map(?g, map(?f, ?xs))",
           "map(\\x -> ?e + x, ?xs) => map(\\x -> ?e + ?e, ?xs)",
           "floor(?x) => ?x",
           "(?x :: f32) / ?x => 1.0",
           "take(?k, drop(1, ?xs)) => take(?k, ?xs)",
           "map(?f, split(32, ?xs)) => map(\\c -> ?f(padClamp(1, 0, drop(1, c))), split(32, ?xs))",
       }) {
    const absl::StatusOr<RuleBook> book = Book(std::string("rule r: ") + rule);
    ASSERT_TRUE(book.ok()) << book.status();
    EXPECT_NE(CheckRule(*book->UserRules()[0].rule).counterexample, "") << rule;
  }
}

TEST(RuleBook, RefusesBadRulesByNameAndPlace) {
  const auto refusal = [](const std::string& text) {
    return std::string(Book(text).status().message());
  };
  EXPECT_THAT(refusal("rule odd: ?a => ?b"), AllOf(HasSubstr("test.rules:1:"), HasSubstr("odd")));
  EXPECT_THAT(refusal("rule odd: join(?a) => ?a"), HasSubstr("odd"));
  EXPECT_THAT(refusal("rule odd: ?a + 0 => ?a if pretty(?a)"),
              HasSubstr("no condition called 'pretty'"));
  EXPECT_THAT(refusal("rule odd: ?a + 0 => ?a if neutral(?a)"), HasSubstr("takes two"));
  EXPECT_THAT(refusal("rule a: ?a + 0 => ?a\nrule a: ?a * 1 => ?a"), HasSubstr("test.rules:2:6"));
  EXPECT_THAT(refusal("ruleset a = b\nruleset b = a"), HasSubstr("holds itself"));
  EXPECT_THAT(refusal("ruleset a = mapFuson"), HasSubstr("mapFusion"));
  EXPECT_THAT(refusal("ruleset a = mapFusion(4)"), HasSubstr("does not take 1 size"));
}

TEST(RuleBook, AsksTheCallersPredicates) {
  const Source file = {"test.rules", "rule r: ?a * ?b => ?b * ?a if never(?a)"};
  int asked = 0;
  const absl::StatusOr<RuleBook> book =
      RuleBook::Load({&file, 1}, {{"never", [&](std::span<const Term>) { return ++asked < 0; }}});
  ASSERT_TRUE(book.ok()) << book.status();
  TermGraph graph(Load("c * 2").body);
  egraph::Budget budget;
  Saturation saturation(graph, {}, budget, {});
  saturation.Add(book->UserRules());
  saturation.Run();
  EXPECT_EQ(asked, 1);
  EXPECT_EQ(saturation.report().applications, 0);
}

TEST(Saturation, EndsWithinItsBounds) {
  const std::string splitting = "ruleset s = splitJoin";
  EXPECT_EQ(Grown("map(f, xs)", splitting, 50, {.max_rank = 3}).report.stop,
            egraph::StopReason::kSaturated);
  EXPECT_EQ(Grown("map(f, xs)", splitting, 50, {.max_size = 30}).report.stop,
            egraph::StopReason::kSaturated);
  EXPECT_NE(Grown("map(f, xs)", splitting, 50).report.stop, egraph::StopReason::kSaturated);
}

// A term of a class, by random choices near its root.
TermId Draw(const TermGraph& graph, egraph::ClassId id, int depth, Dice& dice) {
  if (depth == 0) return graph.representative(id);
  const egraph::NodeRange nodes = graph.egraph().Nodes(id);
  const egraph::Node node = nodes.begin()[dice.Below(nodes.size())];
  std::vector<TermId> children;
  for (const egraph::ClassId child : node) children.push_back(Draw(graph, child, depth - 1, dice));
  return graph.pool().Make(node.payload(), children);
}

// The term, printed and typed again, gives what the program gives.
void ExpectSameValue(const Program& program, const Term& term) {
  Program other = program;
  other.body = term;
  const std::string text = PrintProgram(other);
  const absl::StatusOr<Program> again = LoadProgram({"drawn.rise", text});
  ASSERT_TRUE(again.ok()) << again.status() << "\n" << text;
  const Arguments arguments =
      *RandomArguments(program.inputs, {{"n", 2}, {"m", 3}}, 1, Numbers::kExact);
  const absl::StatusOr<Tensors> value = Interpret(again->body, arguments);
  ASSERT_TRUE(value.ok()) << value.status() << "\n" << text;
  EXPECT_EQ(*value, *Interpret(program.body, arguments)) << text;
}

constexpr const char* kTangled[] = {
    // One name for different variables, and one index for variables of different types.
    "a |> map(\\x -> x |> map(\\x -> x + 1) |> map(\\x -> x * x) |> reduce(add, 0)) |> map(f)",
    "zip(xs, a) |> map(\\(x, row) -> row |> map(\\y -> g(x) + y) |> map(\\y -> x * y))",
    // Classes that lose a variable, and then stand where it is missing or has another type.
    "(xs |> map(\\x -> f(x) * 0), (a |> map(\\row -> reduce(add, 0, row)), c * 0))",
    "a |> map(\\row -> row |> map(\\x -> fst((c, x)) + fst((c, row)) + x * 0)) |> map(map(g))",
    "generate(n, \\i -> fst((c, xs[i])) + reduce(add, 0, map(\\x -> fst((c, x)), ys)))",
    // Cycles.
    "xs |> map(\\x -> x * 1 + 0) |> map(\\x -> ys |> map(\\y -> y * 1) |> reduce(add, x))",
    "a |> transpose |> transpose |> map(map(\\x -> x)) |> map(\\row -> map(\\x -> f(g(x)), row))",
};

TEST(Soundness, EveryTermOfTheRootHasItsValue) {
  Dice dice(1);
  for (const char* body : kTangled) {
    SCOPED_TRACE(body);
    const Grown grown(body, "ruleset s = algebra, arithmetic, interchange, staging", 4);
    EXPECT_GT(grown.report.applications, 3);
    for (int i = 0; i < Setting("SKETCHSAT_TERMS", 60); ++i) {
      ExpectSameValue(grown.program,
                      grown.graph.Read(Draw(grown.graph, grown.graph.root(), 7, dice)));
    }
  }
}

TEST(Explanation, IsOneRuleToAStepAndReplays) {
  Dice dice(2);
  for (const char* body : {kTangled[0], kTangled[1], kTangled[5], kTangled[6]}) {
    SCOPED_TRACE(body);
    const Grown grown(body, "ruleset s = algebra, mulOne, addZero", 4);
    const Term end = grown.graph.Read(Draw(grown.graph, grown.graph.root(), 4, dice));
    const std::optional<std::vector<RewriteStep>> steps =
        Explain(grown.graph, grown.program.body, end);
    ASSERT_TRUE(steps && !steps->empty());
    EXPECT_TRUE(AlphaEqual(steps->back().result, end));
    Term before = grown.program.body;
    for (const RewriteStep& step : *steps) {
      ExpectSameValue(grown.program, step.result);
      TermGraph alone(step.forward ? before : step.result);
      egraph::Budget budget;
      Saturation saturation(alone, {}, budget, {});
      saturation.Add(RuleBook().Library(step.rule));
      saturation.Run(SIZE_MAX, 1);
      EXPECT_EQ(alone.Add(step.forward ? step.result : before), alone.root())
          << step.rule << "\n"
          << PrintTerm(before) << "\n"
          << PrintTerm(step.result);
      before = step.result;
    }
  }
}

}  // namespace
}  // namespace sketchsat
