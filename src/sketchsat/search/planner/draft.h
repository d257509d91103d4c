#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/rewrite/term_rule.h"
#include "sketchsat/search/stage_context.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat::planner {

// A program on its way to a nest. Each move loads it into a fresh e-graph, runs rules there, and
// extracts the next. A rule with no `ops` is one for the root alone.
class Draft {
 public:
  Draft(const StageContext& context, const Program& program)
      : context_(&context), conditions_(program.conditions), term_(program.body) {}

  // Saturates until the guide is satisfied, and takes its cheapest term; the cost also picks the
  // representatives. False, with nothing changed, if the guide is not reached.
  bool Reach(const Sketch& guide, std::span<const TermRule> rules, const TermCost& cost = {});
  // Runs the rule for one iteration, and takes what it added. False if that is nothing.
  bool Apply(const TermRule& rule);
  // The same for a rule that rewrites the whole program to a normal form.
  bool Normalize(std::string name, std::function<Term(const Term&)> form);
  void SimplifyIndices();
  // Takes a term that differs only in its names and origins.
  void Relabel(Term term) { term_ = std::move(term); }

  const Term& term() const { return term_; }
  const StageContext& context() const { return *context_; }
  std::span<const Condition> conditions() const { return conditions_; }
  // How it came about: the guides that were derived, and the rewrites if they were asked for.
  std::vector<std::string> Guides() const;
  const std::vector<RewriteStep>& derivation() const { return derivation_; }

 private:
  egraph::RunReport Saturate(TermGraph& graph, std::span<const TermRule> rules,
                             const egraph::RunOptions& options) const;
  void Take(const TermGraph& graph, Term next);

  const StageContext* context_;
  std::span<const Condition> conditions_;
  Term term_;
  std::vector<Term> guided_;
  std::vector<RewriteStep> derivation_;
};

}  // namespace sketchsat::planner
