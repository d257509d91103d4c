#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sketchsat/egraph/rule.h"
#include "sketchsat/rewrite/term_graph.h"

namespace sketchsat {

// A rewrite rule written in C++ on Terms. The gates see heads as TermPool keeps them, so the loop
// indices in their sizes are De Bruijn indices.
struct TermRule {
  std::string name;
  std::vector<Op> ops;  // of the root; with none, it rewrites whole programs only
  std::function<bool(const Head& root)> gate{};
  // With these, the root is a loop or a let, and the rule sees each node in its body that has one
  // of them and passes the gate. All else in the term is a representative.
  std::vector<Op> inner_ops{};
  std::function<bool(const Head& root, const Head& inner)> inner_gate{};
  // Terms equal to the one given. That may be open: an outer variable has a smaller number than an
  // inner one. It is called once for each distinct term.
  std::function<std::vector<Term>(const Term&, Fresh&)> rewrite{};
};

// The rules for egraph::Run on this graph, and no other: one for each op and inner op.
std::vector<egraph::Rule> Bind(TermRule rule, TermGraph& graph);

// Beta and eta, for graphs of terms that are not in normal form. The rules of a RuleBook keep terms
// normal as they rewrite, and need neither.
egraph::Rule BetaRule(TermGraph& graph);
egraph::Rule EtaRule(TermGraph& graph);

}  // namespace sketchsat
