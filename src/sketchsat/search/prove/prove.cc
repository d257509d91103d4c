#include "sketchsat/search/prove/prove.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/cost/cost.h"
#include "sketchsat/interpret/compare.h"
#include "sketchsat/interpret/random_arguments.h"
#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/moves.h"
#include "sketchsat/search/saturate/rule_choice.h"
#include "sketchsat/search/saturate/spellings.h"

namespace sketchsat {
namespace {

// How far the search goes before it is worth asking whether there is anything to find.
constexpr size_t kNodesBeforeTesting = 20'000;
constexpr size_t kNodesBeforeSplitting = 200'000;
constexpr int kTrials = 40;
constexpr int kDraws = 2000;
// The estimated work of all trials together.
constexpr double kTrialWork = 2e7;

using Renaming = std::map<std::string, std::string>;

Renaming Correspondence(const std::vector<std::string>& from, const std::vector<std::string>& to) {
  const bool by_name = std::ranges::is_permutation(from, to);
  Renaming renaming;
  for (size_t i = 0; i < from.size(); ++i) renaming[from[i]] = by_name ? from[i] : to[i];
  return renaming;
}

std::vector<std::string> InputNames(const Program& program) {
  std::vector<std::string> names(program.inputs.size());
  std::ranges::transform(program.inputs, names.begin(), &Input::name);
  return names;
}

std::string HeadingOf(const Program& program) {
  const auto show = [](std::string* out, const Input& input) {
    absl::StrAppend(out, input.name, ": ", input.type.ToString());
  };
  return absl::StrCat(program.name, "[", absl::StrJoin(program.sizes, ", "), "](",
                      absl::StrJoin(program.inputs, ", ", show), ")");
}

Term RenameInputs(const Term& term, const Renaming& names) {
  if (term->op != Op::kInput) {
    return MapArgs(term, [&](const Term& arg) { return RenameInputs(arg, names); });
  }
  return MakeTerm({.op = Op::kInput, .type = term->type, .name = names.at(term->name)});
}

// `program` with the sizes and parameters of `model`.
absl::StatusOr<Program> WithSignature(const Program& program, const Program& model) {
  const absl::Status mismatch = absl::InvalidArgumentError(absl::StrCat(
      "the programs take different parameters:\n  ", HeadingOf(model), "\n  ", HeadingOf(program)));
  if (program.sizes.size() != model.sizes.size() || program.inputs.size() != model.inputs.size()) {
    return mismatch;
  }
  const Renaming sizes = Correspondence(program.sizes, model.sizes);
  const Renaming inputs = Correspondence(InputNames(program), InputNames(model));
  const auto rename = [&](const Size& size) {
    return size.Substitute([&](const Atom& leaf) -> std::optional<Size> {
      if (leaf.kind != Atom::Kind::kName) return std::nullopt;
      return Size::Name(sizes.at(leaf.name));
    });
  };
  for (const Input& input : program.inputs) {
    const Input& twin = *std::ranges::find(model.inputs, inputs.at(input.name), &Input::name);
    if (input.type.MapSizes(rename) != twin.type) return mismatch;
  }
  Program renamed = model;
  renamed.body = RenameInputs(MapSizes(program.body, rename), inputs);
  renamed.conditions = program.conditions;
  for (Condition& condition : renamed.conditions) condition.size = rename(condition.size);
  return renamed;
}

std::vector<Size> ChunkSizes(const Term& a, const Term& b) {
  std::vector<Size> sizes;
  for (const Term& body : {a, b}) {
    Walk(body, [&](const Term& term) {
      if (term->op == Op::kSplit && std::ranges::count(sizes, term->sizes[0]) == 0) {
        sizes.push_back(term->sizes[0]);
      }
      return true;
    });
  }
  return sizes;
}

// Runs both programs on random inputs, the smallest first.
void Test(const Program& a, const Program& b, egraph::Budget& budget, Proof& proof) {
  std::vector<int64_t> factors = {1};
  for (const Size& size : ChunkSizes(a.body, b.body)) {
    const int64_t chunk = std::clamp<int64_t>(size.constant().value_or(1), 1, 1024);
    factors.insert(factors.end(), {chunk, std::min<int64_t>(chunk * factors.back(), 1024)});
  }
  const auto is_function = [](const Input& input) { return input.type.is_function(); };
  const bool has_functions = std::ranges::any_of(a.inputs, is_function);
  std::mt19937_64 random(1);  // NOLINT(cert-msc*): the same inputs in every run
  double work = 0;
  for (int draw = 0; draw < kDraws && proof.agreements < kTrials; ++draw) {
    if (budget.Check() == egraph::StopReason::kCancelled) return;
    SizeValues sizes;
    for (const std::string& name : a.sizes) {
      const auto size = static_cast<int64_t>(random() % (2 + proof.agreements / 4 + draw / 20));
      sizes[name] = size * (random() % 2 == 0 ? factors[random() % factors.size()] : 1);
    }
    if (!CheckSizes(a, sizes).ok() || !CheckSizes(b, sizes).ok()) continue;
    const double cost = CostOf(a.body, WorkCost(sizes)) + CostOf(b.body, WorkCost(sizes));
    if (work + cost > kTrialWork) continue;
    work += cost;
    const Numbers numbers = has_functions || draw % 2 == 0 ? Numbers::kExact : Numbers::kAny;
    const absl::StatusOr<Arguments> arguments = RandomArguments(a.inputs, sizes, random(), numbers);
    if (!arguments.ok()) continue;
    const absl::StatusOr<Tensors> x = Interpret(a.body, *arguments);
    const absl::StatusOr<Tensors> y = Interpret(b.body, *arguments);
    if (!x.ok() || !y.ok()) continue;
    if (!NearlyEqual(*x, *y)) {
      proof.verdict = Proof::Verdict::kDifferent;
      proof.counterexample =
          DescribeDifference(a.inputs, *arguments, "the first", *x, "the second", *y);
      return;
    }
    ++proof.agreements;
  }
}

// The rewrites that take a program towards a normal form. Index form resolves all views at once,
// and sees through the choice between maps and indices.
std::vector<RewriteStep> Normalized(const Term& body) {
  const Term indexed = FuseArrays(ToIndexForm(body));
  return {{.rule = "toIndexForm", .result = indexed},
          {.rule = "forgetSchedule",
           .result = FuseArrays(ToIndexForm(loops::ForgetSchedule(indexed)))}};
}

void MeetInIndexForm(TermGraph& graph, const Term& a, const Term& b) {
  const std::array sides = {std::pair(a, Normalized(a)), std::pair(b, Normalized(b))};
  const Term& meeting = sides[0].second.back().result;
  if (!AlphaEqual(meeting, sides[1].second.back().result)) return;
  for (auto [from, steps] : sides) {
    // The two may differ in their labels.
    steps.back().result = meeting;
    for (const RewriteStep& step : steps) {
      graph.Merge(graph.Add(from), graph.pool().FromTerm(from), graph.pool().FromTerm(step.result),
                  step.rule);
      from = step.result;
    }
  }
}

Term WithoutLabels(const Term& term) {
  const Term inner = MapArgs(term, WithoutLabels);
  return inner->op == Op::kInput || inner->name.empty() ? inner : WithLabel(inner, "");
}

// Adds the spelling that rules in index form match and make: the one with no arrays.
void AddInlined(TermGraph& graph, const Term& body) {
  const auto inlined = moves::Apply(ToIndexForm(body), moves::RecomputeArrays{});
  if (!inlined.ok()) return;
  TermPool& pool = graph.pool();
  graph.Merge(graph.Add(body), pool.FromTerm(body),
              pool.FromTerm(WithoutLabels(SimplifyIndices(inlined->term))), "toIndexForm");
}

// Brings rules in by rounds, and tests the programs once the first has not done it.
void Search(const Program& a, const Program& b, const RuleBook& book, TermGraph& graph,
            Saturation& saturation, egraph::Budget& budget, Proof& proof) {
  if (!saturation.Run()) return;
  const std::vector<Size> chunks = ChunkSizes(a.body, b.body);
  const std::vector<RuleInstance> own = ChooseSizes(book.UserRules(), chunks);
  saturation.Add(own);
  saturation.Add(book.Library("algebra"));
  saturation.Add(book.Library("inlineLet"));
  if (HasLowering(a.body) || HasLowering(b.body)) saturation.Add(book.Library("erasure"));
  const bool may_go_on = saturation.Run(kNodesBeforeTesting);
  if (saturation.found()) return;
  Test(a, b, budget, proof);
  if (!may_go_on || proof.verdict == Proof::Verdict::kDifferent) return;

  MeetInIndexForm(graph, a.body, b.body);
  if (const std::vector<RuleInstance> indexed = IndexRules(own); !indexed.empty()) {
    AddInlined(graph, a.body);
    AddInlined(graph, b.body);
    saturation.Add(indexed);
  }
  saturation.Add(book.Library("toReduceSeq"));
  saturation.Add(book.Library("arithmetic"));
  if (!saturation.Run(chunks.empty() ? kNodesBeforeSplitting : kNodesBeforeTesting)) return;
  saturation.Add(ChooseSizes(book.Library("splitting"), chunks));
  saturation.Add(book.Library("interchange"));
  saturation.Run();
}

}  // namespace

absl::StatusOr<Proof> Prove(const Program& first, const Program& second, const RuleBook& book,
                            egraph::Budget& budget, const ProofOptions& options) {
  SKETCHSAT_ASSIGN_OR_RETURN(const Program other, WithSignature(second, first));
  Proof proof;
  if (first.body->type != other.body->type) {
    proof.verdict = Proof::Verdict::kDifferent;
    proof.report.stop = egraph::StopReason::kImpossible;
    proof.counterexample =
        absl::StrCat("  the first gives a ", first.body->type.ToString(), "\n  the second gives a ",
                     other.body->type.ToString(), "\n");
    return proof;
  }

  TermGraph graph(first.body, {.explain = options.explain});
  const egraph::ClassId goal = graph.Add(other.body);
  const TermPool& pool = graph.pool();
  const TermId a = graph.representative(graph.root());
  const TermId b = graph.representative(goal);
  const Bounds bounds = {2 * int64_t{std::max(pool.size(a), pool.size(b))} + 100,
                         std::max(pool.rank(a), pool.rank(b)) + 1};
  egraph::RunOptions run = options.run;
  run.goal = [&](const egraph::EGraph& egraph) { return egraph.Find(goal) == graph.root(); };
  Saturation saturation(graph, bounds, budget, run, goal);
  Search(first, other, book, graph, saturation, budget, proof);
  if (options.inspect) options.inspect(graph);

  proof.report = saturation.report();
  if (proof.verdict == Proof::Verdict::kDifferent) {
    proof.report.stop = egraph::StopReason::kImpossible;
  } else if (saturation.found()) {
    proof.verdict = Proof::Verdict::kEqual;
    if (options.explain) {
      proof.steps = Explain(graph, first.body, other.body).value_or(std::vector<RewriteStep>());
    }
  }
  return proof;
}

}  // namespace sketchsat
