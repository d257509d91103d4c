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
  std::vector<Op> ops;  // of the root
  std::function<bool(const Head& root)> gate{};
  // With this gate, the rule sees each node that passes it in the root's body: what lies below the
  // root's binders or, if it has none, its last argument. All else is a representative.
  std::function<bool(const Head& root, const Head& inner)> inner_gate{};
  // Terms equal to the one given. That may be open: an outer variable has a smaller number than an
  // inner one. It is called once for each distinct term.
  std::function<std::vector<Term>(const Term&, Fresh&)> rewrite{};
};

// The rule for egraph::Run on this graph, and no other.
egraph::Rule Bind(TermRule rule, TermGraph& graph);

// Beta and eta, for graphs of terms that are not in normal form. The rules of a RuleBook keep terms
// normal as they rewrite, and need neither.
egraph::Rule BetaRule(TermGraph& graph);
egraph::Rule EtaRule(TermGraph& graph);

}  // namespace sketchsat
