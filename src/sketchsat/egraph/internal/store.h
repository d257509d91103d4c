#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/internal/index.h"
#include "sketchsat/egraph/internal/node_table.h"
#include "sketchsat/egraph/internal/union_find.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::egraph {

class Proofs;

// What an EGraph is made of.
//
// Classes keep no lists of their parents. Congruence and the analysis are restored by sweeps over
// the nodes in order of age, which read memory in order and mostly meet children first. Only when
// a change keeps running against that order are the parents listed, to chase it to its end.
class Store {
 public:
  Store(EGraph& graph, const EGraph::Options& options);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  void MoveTo(EGraph& graph) { graph_ = &graph; }

  // The id of a node with canonical children, which is added if it is new.
  NodeId Add(Node node, uint64_t hash) {
    const NodeId id = nodes_.FindOrAdd(node, hash, epoch_);
    if (id == classes_.size()) {
      classes_.Add();
      if (observed_) ReportAdded(id);
    }
    return id;
  }
  ClassId AddEmptyClass();

  ClassId Find(ClassId id) const { return classes_.Find(id); }

  // Merges two different canonical classes.
  void Unite(ClassId a, ClassId b) {
    const auto [into, from] = std::minmax(a, b);
    classes_.Link(into, from);
    oldest_absorbed_ = std::min(oldest_absorbed_, from);
    if (analysis_ != nullptr) ReportMerged(into, from);
  }

  // Restores congruence alone, as far as the budget allows, if there is one.
  void Repair(Workers& workers, Budget* budget);
  // The same, and the analysis. The index is built in any case.
  void Rebuild(Workers& workers, Budget* budget);

  // Rises with each addition and each merge.
  size_t changes() const { return 2 * classes_.size() - classes_.sets(); }
  // What the next rebuild will call the nodes that have changed.
  uint32_t epoch() const { return epoch_; }

  const UnionFind& classes() const { return classes_; }
  NodeTable& nodes() { return nodes_; }
  const NodeTable& nodes() const { return nodes_; }
  const Index& index() const { return index_; }
  const Analysis* analysis() const { return analysis_; }
  Proofs* proofs() const { return proofs_.get(); }

 private:
  // Counts the changes to the analysis's data.
  using Tick = uint64_t;

  void ReportAdded(NodeId id);
  void ReportMerged(ClassId into, ClassId from);
  void NoteDataChange(ClassId id);

  bool IsStale(const Entry& entry) const;
  void RepairRange(NodeId from, NodeId to);
  // These two return the class whose parents must be looked at in turn, or kNoId.
  ClassId RepairNode(NodeId id);
  ClassId AnalyzeNode(NodeId id);
  void Analyze(Budget* budget);
  void ModifyClasses();
  bool Settled() const;

  Index index_;
  NodeTable nodes_;
  UnionFind classes_;
  NodeBuilder builder_;
  uint32_t epoch_ = Entry::kDead + 1;
  size_t rebuilt_at_ = 0;            // a value of changes()
  ClassId oldest_absorbed_ = kNoId;  // no older node has a child that is not canonical

  EGraph* graph_;
  Analysis* analysis_;
  std::unique_ptr<Proofs> proofs_;
  bool observed_;  // by either of those

  struct Ticks {
    Tick data_changed = 0;  // of the class
    Tick made = 0;          // when the analysis last saw the node; 0 if it has changed since
  };
  Buffer<Ticks> ticks_;
  Tick now_ = 1;
  Tick indexed_at_ = 0;
  NodeId oldest_unanalyzed_ = kNoId;
  std::vector<ClassId> to_modify_;
};

}  // namespace sketchsat::egraph
