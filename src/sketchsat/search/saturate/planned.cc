#include "sketchsat/search/saturate/planned.h"

#include <algorithm>
#include <iterator>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/sharing.h"
#include "sketchsat/rewrite/text/index_form.h"
#include "sketchsat/schedule/loops/sharing.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/saturate/rule_choice.h"

namespace sketchsat {
namespace {

// Rules need not saturate, so each run ends when it has added this many e-nodes more than the
// e-graph had, or after this many iterations.
constexpr size_t kBriefNodes = 1'000;
constexpr size_t kBriefIterations = 16;

constexpr char kCutShort[] =
    "the rules were stopped while they still added terms; a stage with `using` runs them further";

}  // namespace

StageRules::StageRules(StageContext& context, const Program& source)
    : context_(context),
      source_(source),
      written_(UserRulesFor(context)),
      indexed_(IndexRules(written_)) {
  rewrites_.spellings = {context.from.program.body};
}

Saturation StageRules::NewSaturation() {
  // Nests are larger than their programs, so the size has no bound unless the user gives one.
  Bounds bounds = BoundsFor(context_.stage, context_.graph);
  bounds.max_size = context_.stage.max_size;
  return {context_.graph, bounds, context_.search.budget, context_.RunOptions()};
}

// A rule is meant for `2.0 * x` as much as for `x * 2.0`. At equal cost the older term is
// extracted, so these two change no result by themselves.
void StageRules::AddCommutativity(Saturation& saturation) const {
  saturation.Add(context_.search.book.Library("addCommutes"));
  saturation.Add(context_.search.book.Library("mulCommutes"));
}

bool StageRules::RunBriefly(Saturation& saturation) {
  saturation.RunFor(kBriefNodes + context_.graph.egraph().node_count(), kBriefIterations);
  return saturation.report().stop == egraph::StopReason::kSaturated;
}

void StageRules::RunUserRules(bool with_algebra) {
  const RuleBook& book = context_.search.book;
  const Term& body = context_.from.program.body;
  std::vector<RuleInstance> rules = written_;
  rules.insert(rules.end(), indexed_.begin(), indexed_.end());
  Saturation saturation = NewSaturation();
  saturation.Add(rules);
  std::erase_if(rules, [](const RuleInstance& rule) { return IsScalarRule(rule.rule->typed); });
  saturation.Watch(rules);
  AddCommutativity(saturation);
  if (Any(body, IsShared)) saturation.Add(InlineSharedRule());
  if (with_algebra) {
    saturation.Add(book.Library("inlineLet"));
    saturation.Add(book.Library("algebra"));
  }
  if (!RunBriefly(saturation)) context_.NoteCap(kCutShort, /*warning=*/!with_algebra);
  context_.Record(saturation.report());
  std::ranges::copy(saturation.watched_results(), std::back_inserter(rewrites_.results));
  has_used_algebra_ |= with_algebra;
  has_applied_ |= HasApplied(written_, saturation.report());
}

std::vector<Program> StageRules::RewriteProgram(Round round) {
  const Term& body = context_.from.program.body;
  if (round == Round::kUserRules) {
    if (const Term opened = LoadOpened(context_, indexed_)) rewrites_.spellings.push_back(opened);
    const auto may_match = [&](const RuleInstance& rule) { return MayMatch(rule, body); };
    if (rewrites_.spellings.size() > 1 || std::ranges::any_of(written_, may_match)) {
      RunUserRules(/*with_algebra=*/false);
    }
  }
  const auto needs_algebra = [&](const RuleInstance& rule) {
    return !MatchesIndexForm(rule.rule->typed) && MayMatch(rule, body);
  };
  if (!has_used_algebra_ && (round == Round::kWithLibrary || !has_applied_) &&
      std::ranges::any_of(written_, needs_algebra)) {
    RunUserRules(/*with_algebra=*/true);
  }

  const bool adds_arrays =
      round == Round::kWithLibrary && planner::HasUnnamedProducer(context_.stage.sketch);
  const std::vector<Op> producers =
      adds_arrays ? planner::UnnamedProducers(context_.stage.sketch) : std::vector<Op>();
  const auto stored = [&](const Node& node) { return std::ranges::count(producers, node.op) > 0; };
  std::vector<Program> programs;
  if (has_applied_) programs = RewrittenPrograms(context_, rewrites_, stored);
  if (adds_arrays) {
    Program shared = source_;
    shared.body = WithSharedArrays(context_, source_, stored);
    context_.Join(source_.body, shared.body, {{"shareArrays", true, shared.body}});
    programs.push_back(std::move(shared));
  }
  return programs;
}

void StageRules::RewriteNests(Round round, Nests& nests) {
  // The planner has made the calls that it can tell by their loops.
  const std::vector<ExternRef> externs =
      nests.HasSketch() ? std::vector<ExternRef>() : ExternsIn(*context_.stage.sketch);
  bool may_match = !externs.empty();
  if (!indexed_.empty()) {
    nests.AddSpellings([&](const Term& nest) {
      const Term opened = OpenForRules(context_, nest, indexed_);
      may_match |= opened != nullptr;
      return !opened || opened == nest ? nest : loops::DropUnreadLets(opened);
    });
  }
  if (nests.empty() || (round == Round::kUserRules && !may_match)) return;
  nests.Grow([&] {
    Saturation saturation = NewSaturation();
    saturation.Add(indexed_);
    for (const ExternRef& callee : externs) saturation.Add(CallRule(callee));
    AddCommutativity(saturation);
    if (round == Round::kWithLibrary) saturation.Add(context_.search.book.Library("arithmetic"));
    if (!RunBriefly(saturation)) context_.NoteCap(kCutShort, round == Round::kUserRules);
    context_.Record(saturation.report());
  });
}

}  // namespace sketchsat
