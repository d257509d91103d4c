#include "sketchsat/egraph/egraph.h"

#include <utility>
#include <vector>

#include "sketchsat/egraph/internal/proofs.h"
#include "sketchsat/egraph/internal/store.h"

namespace sketchsat::egraph {
namespace {

// Visits the nodes of a term, children first, with the classes that it gave for their children.
template <typename Visit>
std::optional<ClassId> Fold(const Expr& term, Visit visit) {
  std::vector<ClassId> classes;
  classes.reserve(term.nodes.size());
  std::vector<ClassId> children;
  for (const Expr::Node& node : term.nodes) {
    children.clear();
    for (const uint32_t child : node.children) children.push_back(classes[child]);
    const std::optional<ClassId> id = visit(node, children);
    if (!id) return std::nullopt;
    classes.push_back(*id);
  }
  return classes.empty() ? std::nullopt : std::optional(classes.back());
}

Node Canonical(const Store& store, NodeBuilder& builder, Operator op, Payload payload,
               std::span<const ClassId> children) {
  return builder.Map(Node(op, payload, children), [&](ClassId child) { return store.Find(child); });
}

// The class as the index knows it, if it does.
ClassId IndexedClass(const Store& store, ClassId id) {
  if (id >= store.index().id_bound()) id = store.Find(id);
  return store.classes().IsRoot(id) ? id : store.nodes()[id].eclass;
}

}  // namespace

EGraph::EGraph(const Options& options) : store_(std::make_unique<Store>(*this, options)) {}
EGraph::EGraph(EGraph&& other) noexcept { *this = std::move(other); }
EGraph::~EGraph() = default;

EGraph& EGraph::operator=(EGraph&& other) noexcept {
  store_ = std::move(other.store_);
  if (store_) store_->MoveTo(*this);
  return *this;
}

ClassId EGraph::Add(Operator op, Payload payload, std::span<const ClassId> children) {
  NodeBuilder builder;
  const Node node = Canonical(*store_, builder, op, payload, children);
  const NodeId id = store_->Add(node, Hash(node));
  if (Proofs* proofs = store_->proofs()) proofs->OnAdd(id, children);
  return Find(id);
}

ClassId EGraph::Add(const Expr& term) {
  return Fold(term,
              [&](const Expr::Node& node, std::span<const ClassId> children) {
                return Add(node.op, node.payload, children);
              })
      .value_or(kNoId);
}

ClassId EGraph::AddEmptyClass() { return store_->AddEmptyClass(); }

std::optional<ClassId> EGraph::Lookup(Operator op, Payload payload,
                                      std::span<const ClassId> children) const {
  NodeBuilder builder;
  const Node node = Canonical(*store_, builder, op, payload, children);
  const NodeId id = store_->nodes().Find(node, Hash(node));
  return id == kNoId ? std::nullopt : std::optional(Find(id));
}

std::optional<ClassId> EGraph::Lookup(const Expr& term) const {
  return Fold(term, [&](const Expr::Node& node, std::span<const ClassId> children) {
    return Lookup(node.op, node.payload, children);
  });
}

bool EGraph::Merge(ClassId a, ClassId b, std::string_view reason) {
  const ClassId root_a = Find(a);
  const ClassId root_b = Find(b);
  if (root_a == root_b) return false;
  if (Proofs* proofs = store_->proofs()) proofs->OnMerge(a, b, reason);
  store_->Unite(root_a, root_b);
  return true;
}

void EGraph::Rebuild() {
  Workers alone;
  store_->Rebuild(alone, nullptr);
}

ClassId EGraph::Find(ClassId id) const { return store_->Find(id); }
Node EGraph::node(NodeId id) const { return store_->nodes()[id].node; }

NodeRange EGraph::Nodes(ClassId id) const {
  id = IndexedClass(*store_, id);
  if (id < store_->index().id_bound()) return NodeRange(store_->index().Of(id));
  const Entry& first = store_->nodes()[id];
  if (!first.live()) return NodeRange(Index::Nodes());
  return NodeRange(IndexedNode{first.node, id, id, first.epoch});
}

NodeRange EGraph::Nodes(ClassId id, Operator op) const {
  id = IndexedClass(*store_, id);
  if (id < store_->index().id_bound()) return NodeRange(store_->index().Of(id, op));
  return node(id).op() == op ? Nodes(id) : NodeRange(Index::Nodes());
}

std::span<const IndexedNode> EGraph::AllNodes() const { return store_->index().all(); }
std::span<const ClassId> EGraph::Classes() const { return store_->index().classes(); }

std::span<const uint32_t> EGraph::PositionsOf(Operator op) const {
  return store_->index().PositionsOf(op);
}

size_t EGraph::node_count() const { return store_->nodes().live_count(); }
size_t EGraph::class_count() const { return store_->classes().sets(); }
size_t EGraph::id_bound() const { return store_->classes().size(); }

}  // namespace sketchsat::egraph
