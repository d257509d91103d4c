#pragma once

#include <deque>
#include <utility>

#include "sketchsat/egraph/egraph.h"

namespace sketchsat::egraph {

// Facts about each e-class, kept up to date as the e-graph grows. Derive from AnalysisOf.
class Analysis {
 public:
  virtual ~Analysis() = default;

  // Called in a rebuild for each class that is new or whose data changed. It may add and merge, as
  // constant folding does.
  virtual void Modify(EGraph& /*graph*/, ClassId /*id*/) {}

  // The root of the term that rules take to stand for a class, if they do. Explanations then show
  // those terms. Following representatives must never lead in a circle.
  virtual NodeId Representative(ClassId /*canonical*/) const { return kNoId; }

  // What the e-graph reports. The last two return whether the data of `into` changed.
  virtual void OnAdd(const EGraph& graph, NodeId id, const Node& node) = 0;
  virtual bool OnMerge(ClassId into, ClassId from) = 0;
  virtual bool OnChildChange(const EGraph& graph, ClassId into, NodeId id, const Node& node) = 0;
};

// An analysis that keeps one `Data` for each class. It serves one e-graph.
template <typename Data>
class AnalysisOf : public Analysis {
 public:
  // The data of a canonical class. The reference stays valid while nodes are added.
  const Data& operator[](ClassId canonical) const { return data_[canonical]; }

 protected:
  // The data that one node implies. Its children are canonical, and have their data.
  virtual Data Make(const EGraph& graph, NodeId id, const Node& node) = 0;
  // Joins `from` into `into`, and returns whether that changed. It may do so only finitely often.
  virtual bool Join(Data& into, const Data& from) = 0;

 private:
  void OnAdd(const EGraph& graph, NodeId id, const Node& node) final {
    data_.push_back(Make(graph, id, node));
  }
  bool OnMerge(ClassId into, ClassId from) final { return Join(data_[into], data_[from]); }
  bool OnChildChange(const EGraph& graph, ClassId into, NodeId id, const Node& node) final {
    return Join(data_[into], Make(graph, id, node));
  }

  std::deque<Data> data_;
};

}  // namespace sketchsat::egraph
