#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/egraph/rule.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/rewrite/text/pattern.h"

namespace sketchsat {

// Binds a text rule to the engine's matcher, and builds its right side. The engine finds the nodes
// of the left side; this class checks their types and sizes, and works out what the holes stand
// for.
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

  // The engine's rule, which this must outlive. It calls `found` with the class of each match whose
  // types and sizes fit, the first time that it meets the match.
  egraph::Rule Bind(std::string name, std::function<void(egraph::ClassId)> found);

  // The rest is about the match at hand.

  // The right side; kNoTerm if the holes or the premises do not allow it.
  TermId Result();
  // The term that the left side matched.
  TermId Matched() { return Matched(pattern_.left()); }
  // About the size of the result, without the work of building it.
  int64_t EstimatedSize() const;
  // Whether the right side splits an array into a single chunk.
  bool MakesOneChunk() const;

  // Keeps the match, so that Resume can make it the one at hand again.
  size_t Save();
  void Resume(size_t saved);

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

  egraph::Pattern::Ref AddToPattern(Ref part, egraph::Pattern& pattern);
  void Visit(const egraph::Match& match, Next next);
  void MatchNewContexts(Ref part, egraph::ClassId eclass, Next next);
  bool MatchHole(Ref part, egraph::ClassId eclass);
  void MatchClass(Ref part, egraph::ClassId eclass, Next next);
  void MatchNode(Ref part, const egraph::IndexedNode& node, Next next);
  bool MustStop();
  bool Fits(Ref part, HeadId head);
  void MatchEach(std::span<const Ref> parts, const egraph::ClassId* classes, Next next);
  void MatchContext(Ref part, const egraph::IndexedNode& node, Next next);
  void MatchBelow(Ref part, Next next);
  Terms ChildrenOf(TermId term) const;
  TermId OnlyChildWith(HeadId head, const Terms& children, uint64_t variables) const;

  TermId Matched(Ref part);
  uint64_t Hash(std::span<const Ref> parts) const;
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
  // The parts of the left side: all; those that the engine matches, with their places in its
  // pattern; and the holes below those, which are its variables.
  std::vector<Ref> left_;
  std::vector<std::pair<Ref, egraph::Pattern::Ref>> rigid_;
  std::vector<Ref> variables_;
  std::vector<Ref> contexts_;  // those of the holes that have subpatterns
  std::vector<Ref> settled_;   // the rigid parts and the other holes

  std::vector<HeadId> matched_;          // by part of the left side
  std::vector<egraph::NodeId> nodes_;    // likewise
  std::vector<Occurrence> occurrences_;  // likewise
  const std::vector<HeadId>* right_heads_ = nullptr;
  std::vector<uint32_t> saved_;
  // By head and part of the left side, whether the two have the same form.
  enum class Fit : uint8_t { kUnknown, kNo, kYes };
  std::vector<Fit> fits_;
  // By hole: its body, in which the last argument is variable 0.
  std::vector<TermId> bodies_;
  // The hashes of the matches so far. A collision would only lose a rewrite.
  absl::flat_hash_set<uint64_t> seen_;
  // By the hash of all but the context, the first epoch whose nodes have not been tried for it.
  absl::flat_hash_map<uint64_t, uint32_t> contexts_since_;
  // Types are worked out once for all the matches that have the same heads.
  using Key = std::vector<uint32_t>;
  Key key_;
  absl::flat_hash_map<Key, std::optional<std::vector<HeadId>>> instances_;
};

}  // namespace sketchsat
