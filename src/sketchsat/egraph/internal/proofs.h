#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/egraph/internal/compiled_rule.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

class Store;

// Why the classes of an e-graph were merged: a forest over the nodes, with an edge for each merge.
// The edge of a rule holds the very terms that the rule saw and made.
class Proofs {
 public:
  // A term, as an e-node and a term for each of its children. Equal terms have one id.
  using TermId = uint32_t;
  struct Term {
    NodeId node = kNoId;
    std::vector<TermId> children;
  };

  // A congruence has no terms.
  struct Edge {
    NodeId to = kNoId;
    uint32_t reason = 0;
    TermId from_term = kNoId;
    TermId to_term = kNoId;
    bool forward = true;

    Edge Reversed(NodeId from) const { return {from, reason, to_term, from_term, !forward}; }
  };

  explicit Proofs(const Store& store) : store_(store) {}

  // What the e-graph reports. It tells of a merge just before making it.
  void OnNewNode(const Node& node);
  void OnAdd(NodeId id, std::span<const ClassId> children);
  void OnCongruence(NodeId a, NodeId b);
  void OnMerge(ClassId a, ClassId b, std::string_view reason);
  // A rule with a right side is about to merge the two sides of a row.
  void OnRewrite(const CompiledRule& rule, const uint32_t* row);
  // Additions and merges between these two are the work of a native rule on a row.
  void BeginNative(const CompiledRule& rule, const uint32_t* row);
  void EndNative();

  // For callers whose rules rewrite terms of their own choosing, rather than those that a match
  // and the additions show. The next merge, which must be news, is of just these two terms.
  TermId Intern(NodeId node, std::vector<TermId> children);
  void Announce(TermId from, TermId to) { announced_ = {from, to}; }
  // The node that the last EGraph::Add made or found.
  NodeId last_added() const { return last_added_; }

  // The edges that lead from one node to another of its class.
  std::vector<Edge> Path(NodeId from, NodeId to) const;

  const Term& term(TermId id) const { return terms_[id]; }
  size_t term_count() const { return terms_.size(); }
  const std::string& reason(const Edge& edge) const { return reasons_[edge.reason]; }

 private:
  // A node that a native rule added or found, and the additions that made its children, if any.
  struct Addition {
    NodeId node;
    std::vector<std::pair<ClassId, uint32_t>> children;
  };

  TermId Representative(ClassId id);
  TermId LeftSide(const CompiledRule& rule, const uint32_t* row);
  TermId Made(ClassId id, uint32_t addition);
  uint32_t AdditionOf(ClassId id) const;
  void Connect(TermId from, TermId to, std::string_view reason);
  void Connect(NodeId from, Edge edge);

  const Store& store_;
  std::vector<Node> originals_;  // as they were added
  std::vector<Edge> edges_;      // from each node towards the root of its tree
  std::vector<Term> terms_;
  absl::flat_hash_map<std::pair<NodeId, std::vector<TermId>>, TermId> term_ids_;
  std::vector<std::string> reasons_;
  absl::flat_hash_map<std::string, uint32_t> reason_ids_;

  NodeId last_added_ = kNoId;

  // Of the merge at hand.
  std::optional<std::pair<TermId, TermId>> announced_;
  absl::flat_hash_map<ClassId, TermId> class_terms_;
  absl::flat_hash_map<uint32_t, TermId> addition_terms_;

  // Of the native rule at work.
  const CompiledRule* rule_ = nullptr;
  const uint32_t* row_ = nullptr;
  std::vector<Addition> additions_;
  absl::flat_hash_map<ClassId, uint32_t> last_additions_;
};

}  // namespace sketchsat::egraph
