#include "sketchsat/egraph/internal/store.h"

#include <utility>

#include "absl/container/inlined_vector.h"
#include "sketchsat/egraph/analysis.h"
#include "sketchsat/egraph/internal/proofs.h"

namespace sketchsat::egraph {
namespace {

// A sweep prefetches for this many nodes at a time, and asks the budget after that many.
constexpr NodeId kWindow = 128;
constexpr NodeId kNodesPerCheck = kWindow * 128;

// Listing the parents costs about as much as this many sweeps.
constexpr size_t kSweeps = 12;

bool Exhausted(size_t work, Budget* budget) {
  return work % kNodesPerCheck == 0 && budget != nullptr && budget->Check();
}

// Calls `visit` on ranges of the ids from `oldest` on, until it no longer lowers `oldest`, and
// `chase` if that takes long. If the budget runs out, `oldest` tells where to go on.
template <typename Visit, typename Chase>
void Sweep(NodeId& oldest, size_t bound, Budget* budget, Visit visit, Chase chase) {
  size_t work = 0;
  size_t chased_at = 0;
  while (oldest != kNoId) {
    if (work - chased_at > kSweeps * (bound + kWindow)) {
      chase();
      chased_at = work;
    }
    for (NodeId from = std::exchange(oldest, kNoId); from < bound; from += kWindow) {
      if (Exhausted(work += kWindow, budget)) {
        oldest = std::min(oldest, from);
        return;
      }
      visit(from, static_cast<NodeId>(std::min<size_t>(from + kWindow, bound)));
    }
  }
}

// Calls `visit` on each node, and then again on the parents of each class that it returns. A class
// that has been absorbed hands its parents on.
template <typename Visit>
void Chase(const Store& store, Budget* budget, Visit visit) {
  const size_t bound = store.classes().size();
  constexpr size_t kBytesPerId = 48;
  if (budget != nullptr && budget->Check(bound * kBytesPerId)) return;
  std::vector<absl::InlinedVector<NodeId, 4>> parents(bound);
  std::vector<NodeId> pending;
  for (auto id = static_cast<NodeId>(bound); id-- > 0;) {
    if (!store.nodes()[id].live()) continue;
    pending.push_back(id);
    for (const ClassId child : store.nodes()[id].node) parents[store.Find(child)].push_back(id);
  }
  for (size_t work = 1; !pending.empty() && !Exhausted(work, budget); ++work) {
    const NodeId id = pending.back();
    pending.pop_back();
    const ClassId changed = visit(id);
    if (changed == kNoId) continue;
    auto& affected = parents[changed];
    pending.insert(pending.end(), affected.begin(), affected.end());
    if (auto& heirs = parents[store.Find(changed)]; &heirs != &affected) {
      heirs.insert(heirs.end(), affected.begin(), affected.end());
      affected.clear();
    }
  }
}

}  // namespace

Store::Store(EGraph& graph, const EGraph::Options& options)
    : graph_(&graph),
      analysis_(options.analysis),
      proofs_(options.explain ? std::make_unique<Proofs>(*this) : nullptr),
      observed_(analysis_ != nullptr || options.explain) {}

Store::~Store() = default;

ClassId Store::AddEmptyClass() {
  nodes_.AddDead();
  return classes_.Add();
}

void Store::ReportAdded(NodeId id) {
  const Node node = nodes_[id].node;
  if (proofs_) proofs_->OnNewNode(node);
  if (analysis_ == nullptr) return;
  ticks_.Append({.made = now_});
  analysis_->OnAdd(*graph_, id, node);
  to_modify_.push_back(id);
}

void Store::ReportMerged(ClassId into, ClassId from) {
  if (analysis_->OnMerge(into, from)) NoteDataChange(into);
}

void Store::NoteDataChange(ClassId id) {
  ticks_[id].data_changed = ++now_;
  oldest_unanalyzed_ = std::min(oldest_unanalyzed_, id);
  to_modify_.push_back(id);
}

bool Store::IsStale(const Entry& entry) const {
  if (!entry.live()) return false;
  bool canonical = true;
  for (const ClassId child : entry.node) canonical &= classes_.IsRoot(child);
  return !canonical;
}

void Store::Repair(Workers& workers, Budget* budget) {
  const auto repair_range = [&](NodeId from, NodeId to) {
    nodes_.Reserve(to - from, workers);
    RepairRange(from, to);
  };
  const auto repair = [&](NodeId id) { return IsStale(nodes_[id]) ? RepairNode(id) : kNoId; };
  Sweep(oldest_absorbed_, classes_.size(), budget, repair_range,
        [&] { Chase(*this, budget, repair); });
}

[[gnu::flatten]] void Store::RepairRange(NodeId from, NodeId to) {
  std::array<uint64_t, kWindow> hashes;
  size_t count = 0;
  NodeId first_stale = to;
  for (NodeId id = from; id < to; ++id) {
    if (!IsStale(nodes_[id])) continue;
    first_stale = std::min(first_stale, id);
    hashes[count] = Hash(builder_.Map(nodes_[id].node, [&](ClassId child) { return Find(child); }));
    nodes_.PrefetchSlot(hashes[count++]);
  }
  for (size_t i = 0; i < count; ++i) nodes_.PrefetchEntry(hashes[i]);
  // A repair may make a later node stale, so look at each again.
  for (NodeId id = first_stale; id < to; ++id) {
    if (IsStale(nodes_[id])) RepairNode(id);
  }
}

ClassId Store::RepairNode(NodeId id) {
  const Node node = builder_.Map(nodes_[id].node, [&](ClassId child) { return Find(child); });
  const NodeId twin = nodes_.Change(id, node, epoch_);
  if (analysis_ != nullptr) {
    ticks_[id].made = 0;
    oldest_unanalyzed_ = std::min(oldest_unanalyzed_, id);
  }
  if (twin == kNoId) return kNoId;
  const ClassId a = Find(id);
  const ClassId b = Find(twin);
  if (a == b) return kNoId;
  if (proofs_) proofs_->OnCongruence(id, twin);
  Unite(a, b);
  return std::max(a, b);
}

void Store::Analyze(Budget* budget) {
  const auto analyze = [&](NodeId id) { return AnalyzeNode(id); };
  const auto analyze_range = [&](NodeId from, NodeId to) {
    for (NodeId id = from; id < to; ++id) AnalyzeNode(id);
  };
  Sweep(oldest_unanalyzed_, classes_.size(), budget, analyze_range,
        [&] { Chase(*this, budget, analyze); });
}

ClassId Store::AnalyzeNode(NodeId id) {
  Entry& entry = nodes_[id];
  if (!entry.live()) return kNoId;
  const Tick made = ticks_[id].made;
  const auto changed = [&](ClassId child) { return ticks_[child].data_changed > made; };
  if (made != 0 && std::none_of(entry.node.begin(), entry.node.end(), changed)) return kNoId;
  ticks_[id].made = now_;
  entry.epoch = epoch_;
  const ClassId eclass = Find(id);
  if (!analysis_->OnChildChange(*graph_, eclass, id, entry.node)) return kNoId;
  NoteDataChange(eclass);
  return eclass;
}

void Store::ModifyClasses() {
  std::vector<ClassId> ids = std::exchange(to_modify_, {});
  for (ClassId& id : ids) id = Find(id);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (const ClassId id : ids) analysis_->Modify(*graph_, Find(id));
}

bool Store::Settled() const {
  return oldest_absorbed_ == kNoId && oldest_unanalyzed_ == kNoId && to_modify_.empty();
}

void Store::Rebuild(Workers& workers, Budget* budget) {
  if (rebuilt_at_ == changes() && Settled()) return;
  while (!Settled()) {
    Repair(workers, budget);
    if (analysis_ == nullptr || oldest_absorbed_ != kNoId) break;
    Analyze(budget);
    if (oldest_unanalyzed_ != kNoId || (budget != nullptr && budget->Check())) break;
    ModifyClasses();
  }

  const Buffer<ClassId>& roots = classes_.Flatten();
  if (analysis_ != nullptr && indexed_at_ != now_) {
    for (NodeId id = 0; id < roots.size(); ++id) {
      if (nodes_[id].live() && ticks_[roots[id]].data_changed > indexed_at_) {
        nodes_[id].epoch = epoch_;
      }
    }
    indexed_at_ = now_;
  }
  index_.Build(nodes_, roots, epoch_++, workers);
  if (oldest_absorbed_ != kNoId) index_.Canonicalize(roots, nodes_);
  rebuilt_at_ = changes();
}

}  // namespace sketchsat::egraph
