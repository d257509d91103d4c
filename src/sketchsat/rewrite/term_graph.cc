#include "sketchsat/rewrite/term_graph.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/egraph/internal/proofs.h"
#include "sketchsat/egraph/internal/store.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/rewrite/normalize.h"

namespace sketchsat {

using egraph::ClassId;
using egraph::kNoId;
using egraph::NodeId;

TermGraph::TermGraph(const Term& term, Options options)
    : own_pool_(options.pool == nullptr ? std::make_unique<TermPool>() : nullptr),
      pool_(options.pool == nullptr ? own_pool_.get() : options.pool),
      cost_(std::move(options.cost)),
      explains_(options.explain),
      graph_({.analysis = this, .explain = options.explain}),
      start_(pool_->FromTerm(term)),
      root_(Add(start_)) {
  graph_.Rebuild();
  // Room for a few versions of the program, and for all the versions of a small one.
  pool_->TrimConversions(4 * graph_.node_count() + 8192);
}

ClassId TermGraph::ClassOf(TermId term) const {
  return term < classes_.size() && classes_[term] != kNoId ? graph_.Find(classes_[term]) : kNoId;
}

ClassId TermGraph::Add(TermId term) {
  if (const ClassId known = ClassOf(term); known != kNoId) return known;
  absl::InlinedVector<ClassId, 4> children(pool_->arity(term));
  for (size_t i = 0; i < children.size(); ++i) children[i] = Add(pool_->child(term, i));
  adding_ = term;
  const HeadId head = pool_->head_of(term);
  const ClassId id =
      graph_.Add(OperatorOf(pool_->op(head)), head, std::span<const ClassId>(children));
  adding_ = kNoTerm;
  Remember(term, explains_ ? graph_.store().proofs()->last_added() : id);
  return id;
}

bool TermGraph::Merge(ClassId eclass, TermId from, TermId to, std::string_view rule) {
  const uint32_t seen = explains_ ? ProofTerm(from) : kNoId;
  const ClassId result = Add(to);
  if (result == graph_.Find(eclass)) return false;
  // A match may have given the term a node of another class. The proofs would then get a cycle.
  if (explains_ && graph_.Find(NodeOf(to)) != result) ProvenOf(to) = {.node = classes_[to]};
  if (explains_) graph_.store().proofs()->Announce(seen, ProofTerm(to));
  return graph_.Merge(eclass, result, rule);
}

TermGraph::Proven& TermGraph::ProvenOf(TermId term) {
  if (term >= proven_.size()) proven_.resize(pool_->term_count() + 64);
  return proven_[term];
}

uint32_t TermGraph::ProofTerm(TermId term) {
  if (proven_[term].term != kNoId) return proven_[term].term;
  std::vector<uint32_t> children(pool_->arity(term));
  for (size_t i = 0; i < children.size(); ++i) children[i] = ProofTerm(pool_->child(term, i));
  return proven_[term].term = graph_.store().proofs()->Intern(NodeOf(term), std::move(children));
}

TermId TermGraph::TermAt(NodeId node, std::span<const TermId> children) {
  const TermId term = pool_->Make(graph_.node(node).payload(), children);
  // Until the next rebuild, another node for the same term may still be in another class.
  if (explains_ && ProvenOf(term).node != node) ProvenOf(term) = {.node = node};
  return term;
}

void TermGraph::SetCost(TermCost cost) {
  cost_ = std::move(cost);
  std::vector<double> known(pool_->term_count(), -1);
  for (Best& best : best_) best.cost = CostOf(best.term, known);
}

double TermGraph::CostOf(TermId term, std::vector<double>& known) const {
  if (known[term] >= 0) return known[term];
  absl::InlinedVector<double, 4> children(pool_->arity(term));
  for (size_t i = 0; i < children.size(); ++i) children[i] = CostOf(pool_->child(term, i), known);
  const Head& head = pool_->head(pool_->head_of(term));
  return known[term] = cost_ ? cost_(head, children) : SizeCost()(head, children);
}

void TermGraph::MergeIntoRoot(const Term& term, std::string_view rule) {
  Merge(root_, start_, pool_->FromTerm(term), rule);
  graph_.Rebuild();
}

TermId TermGraph::TermOf(const egraph::Node& node) const {
  absl::InlinedVector<TermId, 4> children;
  for (const ClassId child : node) children.push_back(representative(child));
  return pool_->Make(node.payload(), children);
}

TermId TermGraph::TermOf(const egraph::Expr& expr) const {
  std::vector<TermId> terms;
  terms.reserve(expr.nodes.size());
  for (const egraph::Expr::Node& node : expr.nodes) {
    absl::InlinedVector<TermId, 4> children;
    for (const uint32_t child : node.children) children.push_back(terms[child]);
    terms.push_back(pool_->Make(node.payload, children));
  }
  return terms.back();
}

Term TermGraph::Read(TermId term) const {
  Term read = pool_->ToTerm(term, pool_->free(term).bound);
  if (drops_variables_) read = ZeroStrayVariables(read);
  return has_applications_ ? Normalize(read) : read;
}

Term TermGraph::ReadOpen(TermId term) const {
  const int32_t depth = pool_->free(term).bound;
  Term read = pool_->ToTerm(term, depth);
  if (drops_variables_) read = ZeroStrayVariables(read, depth);
  return has_applications_ ? Normalize(read, depth) : read;
}

std::string TermGraph::Label(const egraph::Node& node) const {
  const Head& h = head(node);
  std::string label(OpName(h.op));
  if (h.op == Op::kVar) label = absl::StrCat("%", h.var);
  if (h.op == Op::kInput) label = h.name;
  if (h.op == Op::kLet && !h.name.empty()) absl::StrAppend(&label, " ", h.name);
  if (h.op == Op::kLiteral) {
    label = IsFloat(h.type.scalar()) ? absl::StrCat(h.real)
            : h.type == Scalar::kU64 ? absl::StrCat(static_cast<uint64_t>(h.integer))
                                     : absl::StrCat(h.integer);
  }
  if (IsLoop(h.op) && h.loop.kind != LoopKind::kPlain) {
    label = LoopKeyword(h.op != Op::kReduce && h.op != Op::kFold, h.loop);
  }
  if (h.op == Op::kReduce && !h.loop.associative) label = LoopKeyword(false, h.loop);
  if (!h.sizes.empty()) {
    const auto leaf = [](const Atom& atom) {
      return atom.kind == Atom::Kind::kIndex ? absl::StrCat("%", atom.id) : atom.name;
    };
    const auto append = [&](std::string* out, const Size& size) { *out += size.ToString(leaf); };
    absl::StrAppend(&label, "[", absl::StrJoin(h.sizes, ", ", append), "]");
  }
  if (h.axis != 0) absl::StrAppend(&label, " axis ", h.axis);
  return absl::StrCat(label, " : ", h.type.ToString());
}

double TermGraph::CostOf(const egraph::Node& node) const {
  absl::InlinedVector<double, 4> children;
  double nodes = 1;
  for (const ClassId child : node) nodes += children.emplace_back(best_[graph_.Find(child)].cost);
  return cost_ ? cost_(head(node), children) : nodes;
}

void TermGraph::Remember(TermId term, NodeId node) {
  if (term >= classes_.size()) classes_.resize(pool_->term_count() + 64, kNoId);
  classes_[term] = node;
  if (explains_ && ProvenOf(term).node != node) ProvenOf(term) = {.node = node};
}

void TermGraph::OnAdd(const egraph::EGraph& /*graph*/, NodeId id, const egraph::Node& node) {
  // Mostly the term that is being added has the representatives as its children already.
  const TermId added = std::exchange(adding_, kNoTerm);
  bool is_same = added != kNoTerm && pool_->head_of(added) == node.payload();
  for (size_t i = 0; is_same && i < node.arity(); ++i)
    is_same = pool_->child(added, i) == representative(node[i]);
  best_.push_back({CostOf(node), is_same ? added : TermOf(node)});
  Remember(best_.back().term, id);
  has_applications_ = has_applications_ || static_cast<Op>(node.op()) == Op::kApply;
}

bool TermGraph::OnMerge(ClassId into, ClassId from) {
  const FreeVariables a = pool_->free(best_[into].term);
  const FreeVariables b = pool_->free(best_[from].term);
  drops_variables_ = drops_variables_ || a.low != b.low || a.bound != b.bound || a.bound > 64;
  if (best_[from].cost >= best_[into].cost) return false;
  best_[into] = best_[from];
  return true;
}

bool TermGraph::OnChildChange(const egraph::EGraph& /*graph*/, ClassId into, NodeId id,
                              const egraph::Node& node) {
  const double cost = CostOf(node);
  if (cost >= best_[into].cost) return false;
  best_[into] = {cost, TermOf(node)};
  Remember(best_[into].term, id);
  return true;
}

}  // namespace sketchsat
