#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/rules/term_graph.h"
#include "sketchsat/rules/text/pattern.h"

namespace sketchsat {

// Finds the left side of a rule in a graph, and builds its right side.
//
// A hole whose arguments are bound variables matches any class whose representative mentions no
// other binder of the rule. A hole with a pattern among its arguments, as in `?f(?g(x))`, matches
// a context: at least one node, around the outermost match of that pattern that takes in every use
// of the binders that the hole must not mention.
class Matcher {
 public:
  Matcher(RuleInstance instance, TermGraph& graph);

  // The operator at the root of the left side, unless that is a hole.
  std::optional<Op> root_op() const;

  // Calls `found` with the right side of each match at this node whose premises hold.
  void ForEachRewrite(const egraph::Node& node, egraph::ClassId eclass,
                      absl::FunctionRef<void(TermId)> found);

 private:
  using Ref = RulePattern::Ref;
  using Part = RulePattern::Part;
  using Next = absl::FunctionRef<void()>;

  // What a hole matched: a term and, if it is a context, the way down to each subpattern.
  struct Occurrence {
    TermId term = kNoTerm;
    std::vector<TermId> path{};  // for one subpattern: the terms below `term`, outermost first
  };

  void MatchClass(Ref part, egraph::ClassId eclass, Next next);
  void MatchNode(Ref part, const egraph::Node& node, Next next);
  void MatchEach(std::span<const Ref> parts, const egraph::ClassId* classes, Next next);
  void MatchContext(Ref part, const egraph::Node& node, Next next);
  void MatchBelow(Ref part, TermId term, Next next);
  TermId OnlyChildWith(TermId term, uint64_t variables) const;

  TermId Rewrite();
  const std::vector<HeadId>* RightHeads();
  bool BindHoles();
  TermId Abstract(Ref part);
  bool PremisesHold(const std::vector<HeadId>& heads);
  TermId Build(Ref part, const std::vector<HeadId>& heads);

  TermGraph& graph_;
  TermPool& pool_;
  RulePattern pattern_;
  std::vector<HeadId> matched_;          // by part of the left side
  std::vector<Occurrence> occurrences_;  // likewise
  // By hole: its body, in which the last argument is variable 0.
  std::vector<TermId> bodies_;
  // Types are worked out once for all the matches that have the same heads.
  std::vector<uint32_t> key_;
  absl::flat_hash_map<std::vector<uint32_t>, std::optional<std::vector<HeadId>>> instances_;
};

}  // namespace sketchsat
