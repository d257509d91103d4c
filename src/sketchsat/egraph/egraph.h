#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

class Analysis;
class Store;

// The nodes of one e-class.
class NodeRange {
 public:
  explicit NodeRange(std::span<const IndexedNode> nodes) : nodes_(nodes) {}
  explicit NodeRange(const IndexedNode& only) : only_(only) {}

  const IndexedNode* begin() const { return only_.id == kNoId ? nodes_.data() : &only_; }
  const IndexedNode* end() const { return begin() + size(); }
  size_t size() const { return only_.id == kNoId ? nodes_.size() : 1; }

 private:
  std::span<const IndexedNode> nodes_;
  IndexedNode only_;
};

// A set of terms, closed under congruence, over any language. Add and Merge take effect at once for
// Find and Lookup; congruence, the analysis and the index catch up in Rebuild.
class EGraph {
 public:
  struct Options {
    Analysis* analysis = nullptr;  // must outlive the e-graph
    bool explain = false;          // record why each merge happened: see explain.h
  };

  EGraph() : EGraph(Options{}) {}
  explicit EGraph(const Options& options);
  EGraph(EGraph&& other) noexcept;
  EGraph& operator=(EGraph&& other) noexcept;
  ~EGraph();

  // The canonical class of a node or a term, which is added if it is new. Ids that are passed to
  // an e-graph need never be canonical. A node has at most kMaxArity children.
  ClassId Add(Operator op, Payload payload, std::span<const ClassId> children);
  ClassId Add(Operator op, Payload payload = 0, std::initializer_list<ClassId> children = {}) {
    return Add(op, payload, std::span(children.begin(), children.size()));
  }
  ClassId Add(const Expr& term);

  // A class with no node yet, for loading a graph that has cycles. Merge a node into it before the
  // next rebuild. Not for use with an analysis or with explanations.
  ClassId AddEmptyClass();

  std::optional<ClassId> Lookup(Operator op, Payload payload,
                                std::span<const ClassId> children) const;
  std::optional<ClassId> Lookup(const Expr& term) const;

  // Makes two classes one, under the older id, and says whether they were two. Explanations give
  // `reason` for it or, if that is empty, the name of the rule that is being applied.
  bool Merge(ClassId a, ClassId b, std::string_view reason = {});

  // Restores congruence, the analysis and the index. The runner does so after each iteration; a
  // rule must not. Costs nothing if nothing has changed.
  void Rebuild();

  // The canonical id of a class, or of a node's class.
  ClassId Find(ClassId id) const;
  // Any node that was ever added. Its children may have been merged into other classes since.
  Node node(NodeId id) const;

  // The index shows the e-graph as of the last rebuild, and holds still until the next: rules may
  // add and merge while they walk it.

  // The nodes of a class, ordered by operator. A class that is newer than the index shows its
  // first.
  NodeRange Nodes(ClassId id) const;
  // Those of them that have this operator.
  NodeRange Nodes(ClassId id, Operator op) const;
  // All nodes, class by class.
  std::span<const IndexedNode> AllNodes() const;
  // The positions in AllNodes() of the nodes that have this operator.
  std::span<const uint32_t> PositionsOf(Operator op) const;
  // The canonical classes, ascending.
  std::span<const ClassId> Classes() const;

  // Exact after a rebuild, and upper bounds before it.
  size_t node_count() const;
  size_t class_count() const;
  // Every id is less than this.
  size_t id_bound() const;

  // For the engine's own use.
  Store& store() { return *store_; }
  const Store& store() const { return *store_; }

 private:
  std::unique_ptr<Store> store_;
};

}  // namespace sketchsat::egraph
