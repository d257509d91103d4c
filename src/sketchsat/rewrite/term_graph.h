#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sketchsat/cost/cost.h"
#include "sketchsat/egraph/analysis.h"
#include "sketchsat/egraph/egraph.h"
#include "sketchsat/rewrite/term_pool.h"

namespace sketchsat {

constexpr egraph::Operator OperatorOf(Op op) { return static_cast<egraph::Operator>(op); }

// An e-graph of the typed De Bruijn calculus. A node's operator is its Op, and its payload a
// HeadId. Each class has one type, and a representative: its cheapest term. Substitution, shifting
// and "not free in" act on that term alone.
class TermGraph : private egraph::Analysis {
 public:
  struct Options {
    // Graphs that follow each other are much cheaper if they share a pool, which must outlive
    // them. Without one, the graph makes its own.
    TermPool* pool = nullptr;
    // Picks the representatives; the number of nodes if there is none. Ties go to the older term.
    TermCost cost{};
    bool explain = false;  // see explanation.h
  };

  // A graph that holds a closed term.
  explicit TermGraph(const Term& term) : TermGraph(term, Options{}) {}
  TermGraph(const Term& term, Options options);
  TermGraph(const TermGraph&) = delete;
  TermGraph& operator=(const TermGraph&) = delete;

  // The class of the term that the graph began with.
  egraph::ClassId root() const { return graph_.Find(root_); }

  // The class of a closed term, or of any term of the pool.
  egraph::ClassId Add(const Term& term) { return Add(pool_->FromTerm(term)); }
  egraph::ClassId Add(TermId term);
  // The class of a term of the pool that was added or has been a representative; else kNoId.
  egraph::ClassId ClassOf(TermId term) const;
  // Records that `rule` rewrites `from`, a term of the class, to `to`, and says whether that is
  // news. `from` matters only to explanations; it must be a term that NodeOf knows.
  bool Merge(egraph::ClassId eclass, TermId from, TermId to, std::string_view rule);
  // Records that `rule` rewrites the term that the graph began with to this one, and rebuilds.
  void MergeIntoRoot(const Term& term, std::string_view rule);

  // From now on the representatives are picked by this cost.
  void SetCost(TermCost cost);
  bool explains() const { return explains_; }

  const Head& head(const egraph::Node& node) const { return pool_->head(node.payload()); }
  const Type& type(egraph::ClassId id) const { return pool_->type_of(representative(id)); }
  TermId representative(egraph::ClassId id) const { return best_[graph_.Find(id)].term; }
  // The node over the representatives of its children.
  TermId TermOf(const egraph::Node& node) const;
  TermId TermOf(const egraph::Expr& expr) const;
  // The node over other terms of its children: what a rule has matched.
  TermId TermAt(egraph::NodeId node, std::span<const TermId> children);
  // With Options::explain, the outermost node of a term that was added, matched or a
  // representative.
  egraph::NodeId NodeOf(TermId term) const { return proven_[term].node; }

  // A term of a class that is equal to a closed term, as a closed, beta-normal, eta-long Term.
  Term Read(TermId term) const;
  Term Read(const egraph::Expr& expr) const { return Read(TermOf(expr)); }
  // A term of any class, below as many binders as its free variables need: see TermPool::ToTerm.
  Term ReadOpen(TermId term) const;

  // What to call a node in a drawing or a dump.
  std::string Label(const egraph::Node& node) const;

  // To run rules on, and to walk. Nodes are added through Add above.
  egraph::EGraph& egraph() { return graph_; }
  const egraph::EGraph& egraph() const { return graph_; }
  TermPool& pool() const { return *pool_; }

 private:
  struct Best {
    double cost;
    TermId term;
  };

  // How the engine's proofs know a term of the pool.
  struct Proven {
    egraph::NodeId node = egraph::kNoId;
    uint32_t term = egraph::kNoId;
  };

  double CostOf(const egraph::Node& node) const;
  double CostOf(TermId term, std::vector<double>& known) const;
  void Remember(TermId term, egraph::NodeId node);
  Proven& ProvenOf(TermId term);
  uint32_t ProofTerm(TermId term);
  void OnAdd(const egraph::EGraph& graph, egraph::NodeId id, const egraph::Node& node) override;
  bool OnMerge(egraph::ClassId into, egraph::ClassId from) override;
  bool OnChildChange(const egraph::EGraph& graph, egraph::ClassId into, egraph::NodeId id,
                     const egraph::Node& node) override;

  std::unique_ptr<TermPool> own_pool_;
  TermPool* pool_;
  TermCost cost_;
  std::vector<Best> best_;                // by class
  std::vector<egraph::ClassId> classes_;  // by term
  bool drops_variables_ = false;          // whether terms of one class differ in their free ones
  bool has_applications_ = false;
  TermId adding_ = kNoTerm;
  bool explains_;
  std::vector<Proven> proven_;  // by term, if it explains
  egraph::EGraph graph_;
  TermId start_;
  egraph::ClassId root_;
};

}  // namespace sketchsat
