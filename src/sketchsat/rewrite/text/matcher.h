#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/rewrite/text/pattern.h"

namespace sketchsat {

// Finds the left side of a rule in a graph, and builds its right side.
//
// A hole whose arguments are bound variables matches any class whose representative mentions no
// other binder of the rule. A hole with a pattern among its arguments, as in `?f(?g(x))`, matches
// a context: at least one node, around the outermost match of that pattern that takes in every use
// of the binders that the hole must not mention.
class Matcher {
 public:
  // One node may have more matches than the budget allows, so the matcher watches it too.
  Matcher(RuleInstance instance, TermGraph& graph, egraph::Budget& budget);

  const RulePattern& pattern() const { return pattern_; }
  // The operator at the root of the left side, unless that is a hole.
  std::optional<Op> root_op() const;

  // Calls `found` with the right side of each match at this node whose premises hold, the first
  // time that it meets the match.
  void ForEachRewrite(const egraph::Node& node, egraph::ClassId eclass,
                      absl::FunctionRef<void(TermId)> found);
  // During that call, the term that the left side matched.
  TermId Matched() { return Matched(pattern_.left()); }
  // Likewise, whether the right side splits an array into a single chunk.
  bool MakesOneChunk();

 private:
  using Ref = RulePattern::Ref;
  using Part = RulePattern::Part;
  using Next = absl::FunctionRef<void()>;

  using Terms = absl::InlinedVector<TermId, 4>;

  // What a hole matched.
  struct Occurrence {
    // One term or, for a context, the arguments of its outermost node.
    Terms terms{};
    // For a context with one subpattern, the terms on the way down to it.
    Terms path{};
  };

  void MatchClass(Ref part, egraph::ClassId eclass, Next next);
  void MatchNode(Ref part, const egraph::Node& node, Next next);
  bool MustStop();
  bool Fits(Ref part, HeadId head);
  void MatchEach(std::span<const Ref> parts, const egraph::ClassId* classes, Next next);
  void MatchContext(Ref part, const egraph::Node& node, Next next);
  void MatchBelow(Ref part, Next next);
  Terms ChildrenOf(TermId term) const;
  TermId OnlyChildWith(HeadId head, const Terms& children, uint64_t variables) const;

  TermId Rewrite();
  TermId Matched(Ref part);
  bool IsNew();
  const std::vector<HeadId>* RightHeads();
  bool BindHoles();
  TermId Abstract(Ref part);
  bool PremisesHold(const std::vector<HeadId>& heads);
  TermId Build(Ref part, const std::vector<HeadId>& heads);

  TermGraph& graph_;
  TermPool& pool_;
  egraph::Budget& budget_;
  uint32_t steps_ = 0;
  bool stopped_ = false;
  RulePattern pattern_;
  std::vector<HeadId> matched_;          // by part of the left side
  std::vector<Occurrence> occurrences_;  // likewise
  // By head and part of the left side, whether the two have the same form.
  enum class Fit : uint8_t { kUnknown, kNo, kYes };
  std::vector<Fit> fits_;
  // By hole: its body, in which the last argument is variable 0.
  std::vector<TermId> bodies_;
  // The hashes of the matches so far. A collision would only lose a rewrite.
  absl::flat_hash_set<uint64_t> seen_;
  // Types are worked out once for all the matches that have the same heads.
  std::vector<uint32_t> key_;
  absl::flat_hash_map<std::vector<uint32_t>, std::optional<std::vector<HeadId>>> instances_;
};

}  // namespace sketchsat
