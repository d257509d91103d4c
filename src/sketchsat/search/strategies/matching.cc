#include "sketchsat/search/strategies/matching.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/rewrite/normalize.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/rewrite/sharing.h"
#include "sketchsat/rewrite/text/element_holes.h"
#include "sketchsat/rewrite/text/index_form.h"
#include "sketchsat/rewrite/text/matcher.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/sketches/compile.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::strategies {
namespace {

// A traversal tries a rule everywhere, and this spares most places their e-graph.
bool HasOpsOf(const Term& pattern, const Term& term) {
  return IsHoleCall(*pattern) ||
         (pattern->op == term->op && std::ranges::equal(pattern->args, term->args, HasOpsOf));
}

// The variables of the binders around a part that it mentions, outermost first.
std::vector<Term> VariablesAround(const Term& whole, Path path) {
  const Term part = PartAt(whole, path);
  std::vector<Term> variables;
  const Node* node = whole.get();
  for (const uint32_t i : path) {
    if (node->op == Op::kLambda && Mentions(part, node->var))
      variables.push_back(MakeVar(node->var, node->type.argument()));
    node = node->args[i].get();
  }
  return variables;
}

Term Closed(Term part, std::span<const Term> variables) {
  for (size_t i = variables.size(); i-- > 0;)
    part = MakeLambda(variables[i]->var, variables[i]->type, std::move(part));
  return part;
}

// An e-graph of one part of a program.
struct PartGraph {
  PartGraph(const Term& whole, Path path)
      : variables(VariablesAround(whole, path)),
        graph(Closed(PartAt(whole, path), variables)),
        part(graph.representative(graph.root())) {
    for (size_t i = 0; i < variables.size(); ++i) part = graph.pool().child(part, 0);
  }

  // A term of the graph, as it is to stand in the place of that part.
  Term Read(TermId term, Fresh& fresh) const {
    const auto depth = static_cast<int32_t>(variables.size());
    Substitution outer;
    for (int32_t i = 0; i < depth; ++i) outer.values[i] = variables[i];
    return Substitute(Normalize(graph.pool().ToTerm(term, depth), depth), std::move(outer), fresh);
  }

  std::vector<Term> variables;
  TermGraph graph;
  TermId part;
};

// A loop that takes the place of another keeps its name.
Term InPlaceOf(const Node& old, const Term& result) {
  if (!IsLoop(old.op) || !IsLoop(result->op) || IdOf(*result) != LoopId::kNone) return result;
  Head head = *result;
  SetId(head.loop, IdOf(old));
  return MakeTerm(std::move(head), result->args);
}

// kNoTerm if the rule does not match at the root of the part.
TermId ResultOf(StageContext& context, const RuleInstance& rule, PartGraph& at) {
  // The engine heeds the budget itself, and its callbacks must not throw.
  const InterruptScope uninterrupted(nullptr);
  egraph::Budget& budget = context.search.budget;
  Matcher matcher(rule, at.graph, budget);
  TermId result = kNoTerm;
  const egraph::Rule bound = matcher.Bind(NameOf(rule), [&](egraph::ClassId eclass) {
    if (result == kNoTerm && eclass == at.graph.ClassOf(at.part)) result = matcher.Result();
  });
  const egraph::StopReason stop = egraph::Run(at.graph.egraph(), {&bound, 1}, budget, {}).stop;
  if (stop > egraph::StopReason::kIterationLimit) context.Stop(stop);
  return result;
}

}  // namespace

RuleStep::RuleStep(std::span<const RuleInstance> written) : rules_(written.begin(), written.end()) {
  for (const RuleInstance& rule : written) {
    if (std::optional<RuleInstance> indexed = InIndexForm(rule))
      rules_.push_back(*std::move(indexed));
  }
}

std::optional<TermRule> NativeRule(const RuleBook& book, const std::string& name) {
  if (const ExternRef callee = FindExtern(book.Externs(), name)) return CallRule(callee);
  for (const TermRule& rule : {InlineSharedRule(), ShareInvariantRule()}) {
    if (rule.name == name && !book.IsUsersName(name)) return rule;
  }
  return std::nullopt;
}

std::pair<Term, std::string> RuleStep::Rewritten(StageContext& context, const Subject& subject,
                                                 Path path) const {
  const Term& whole = subject.program.body;
  const Term part = PartAt(whole, path);
  if (part->type.is_function()) return {};
  Fresh fresh(whole);
  if (native_) {
    if (FindExtern(context.search.book.Externs(), native_->name) &&
        subject.form == Subject::Form::kWritten)
      Miss("an extern matches only in index form", "start with `toIndexForm`");
    if (std::ranges::count(native_->ops, part->op) == 0 || (native_->gate && !native_->gate(*part)))
      return {};
    const std::vector<Term> results = native_->rewrite(part, fresh);
    return {results.empty() ? nullptr : results[0], native_->name};
  }
  std::optional<PartGraph> at;
  for (const RuleInstance& rule : rules_) {
    if (!HasOpsOf(rule.rule->typed.left, part)) continue;
    if (!at) at.emplace(whole, path);
    const TermId result = ResultOf(context, rule, *at);
    if (result == kNoTerm) continue;
    // The pool's sizes count a node up to three times.
    if (at->graph.pool().size(result) > 3 * limits::kTermNodes)
      throw Failure(absl::OutOfRangeError(absl::StrCat(limits::kTermNodes, " nodes")));
    return {InPlaceOf(*part, at->Read(result, fresh)), NameOf(rule)};
  }
  return {};
}

std::optional<Change> RuleStep::Apply(StageContext& context, const Subject& subject,
                                      Path path) const {
  const auto [part, rule] = Rewritten(context, subject, path);
  if (!part) return std::nullopt;
  const Term whole = WithPartAt(subject.program.body, path, part);
  VerifyStep(whole, rule, /*in_index_form=*/false);
  // Later steps may hide what this one needs of the sizes.
  absl::StatusOr<std::vector<Condition>> needs = context.ConditionsOf(whole, subject.program);
  if (!needs.ok()) Refuse("`" + rule + "` would give a program that holds for no sizes");
  Change change = {subject, {rule}};
  change.subject.program.conditions = *std::move(needs);
  change.subject.program.body = whole;
  if (subject.form == Subject::Form::kIndexed) change.subject.form = Subject::Form::kRewritten;
  if (context.search.options.explain) change.derivation = {{rule, true, whole}};
  return change;
}

bool HoldsAt(StageContext& context, const Subject& subject, Path path, const Sketch& sketch) {
  egraph::Budget& budget = context.search.budget;
  const Term& whole = subject.program.body;
  bool holds = false;
  if (!path.empty()) {
    const PartGraph at(whole, path);
    holds = egraph::Satisfies(at.graph.egraph(), at.graph.ClassOf(at.part),
                              CompileSketch(sketch, at.graph, false), &budget);
  } else if (planner::IsLoopSketch(sketch)) {
    // It speaks of the loops that the code will have.
    const Term indexed = Indexed(subject, context.search.loops).program.body;
    const SketchOptions options = {.index_loops_only = true, .budget = &budget};
    holds = Satisfies(indexed, sketch, options) || Satisfies(FuseArrays(indexed), sketch, options);
  } else {
    holds = Satisfies(whole, sketch, {.budget = &budget});
  }
  if (budget.exhausted()) context.Stop(*budget.exhausted());
  return holds;
}

}  // namespace sketchsat::strategies
