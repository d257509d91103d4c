#include "sketchsat/egraph/internal/proofs.h"

#include <algorithm>

#include "sketchsat/egraph/analysis.h"
#include "sketchsat/egraph/internal/store.h"

namespace sketchsat::egraph {

void Proofs::OnNewNode(const Node& node) {
  originals_.push_back(node);
  edges_.emplace_back();
}

void Proofs::BeginNative(const CompiledRule& rule, const uint32_t* row) {
  rule_ = &rule;
  row_ = row;
}

void Proofs::EndNative() {
  rule_ = nullptr;
  additions_.clear();
  last_additions_.clear();
}

uint32_t Proofs::AdditionOf(ClassId id) const {
  const auto found = last_additions_.find(id);
  return found == last_additions_.end() ? kNoId : found->second;
}

void Proofs::OnAdd(NodeId id, std::span<const ClassId> children) {
  last_added_ = id;
  if (rule_ == nullptr) return;
  Addition addition{id, {}};
  for (const ClassId child : children) addition.children.emplace_back(child, AdditionOf(child));
  last_additions_[store_.Find(id)] = static_cast<uint32_t>(additions_.size());
  additions_.push_back(std::move(addition));
}

void Proofs::OnCongruence(NodeId a, NodeId b) { Connect(std::max(a, b), Edge{std::min(a, b)}); }

void Proofs::OnMerge(ClassId a, ClassId b, std::string_view reason) {
  if (const auto terms = std::exchange(announced_, std::nullopt)) {
    Connect(terms->first, terms->second, reason);
    return;
  }
  if (rule_ == nullptr) {
    Connect(Representative(a), Representative(b), reason);
    return;
  }
  const ClassId matched = store_.Find(row_[CompiledRule::kClass]);
  if (store_.Find(b) == matched) std::swap(a, b);
  const TermId left = LeftSide(*rule_, row_);
  const TermId from = store_.Find(a) == matched ? left : Made(a, AdditionOf(a));
  Connect(from, Made(b, AdditionOf(b)), reason.empty() ? rule_->name : reason);
}

void Proofs::OnRewrite(const CompiledRule& rule, const uint32_t* row) {
  const TermId left = LeftSide(rule, row);
  absl::flat_hash_map<Register, TermId> built;
  const auto term_in = [&](Register from) {
    return built.contains(from) ? built[from] : Representative(row[from]);
  };
  for (const BuildStep& step : rule.build) {
    std::vector<TermId> children;
    for (const Register child : step.children) children.push_back(term_in(child));
    built[step.result] = Intern(row[step.node], std::move(children));
  }
  Connect(left, term_in(rule.result), rule.name);
}

Proofs::TermId Proofs::Intern(NodeId node, std::vector<TermId> children) {
  const auto [found, added] = term_ids_.try_emplace({node, children}, terms_.size());
  if (added) terms_.push_back({node, std::move(children)});
  return found->second;
}

// The analysis's choice, or else the oldest term of the class.
Proofs::TermId Proofs::Representative(ClassId id) {
  id = store_.Find(id);
  for (std::vector<ClassId> pending = {id}; !pending.empty();) {
    const ClassId eclass = pending.back();
    if (class_terms_.contains(eclass)) {
      pending.pop_back();
      continue;
    }
    NodeId node = store_.analysis() != nullptr ? store_.analysis()->Representative(eclass) : kNoId;
    if (node == kNoId) node = eclass;
    std::vector<TermId> children;
    for (const ClassId child : originals_[node]) {
      const auto found = class_terms_.find(store_.Find(child));
      if (found == class_terms_.end()) {
        pending.push_back(store_.Find(child));
      } else {
        children.push_back(found->second);
      }
    }
    if (pending.back() == eclass) class_terms_[eclass] = Intern(node, std::move(children));
  }
  return class_terms_[id];
}

Proofs::TermId Proofs::LeftSide(const CompiledRule& rule, const uint32_t* row) {
  const std::vector<Pattern::Part>& parts = rule.left.parts();
  if (parts.empty()) {
    const NodeId node = row[rule.match.front().node];
    std::vector<TermId> children;
    for (const ClassId child : originals_[node]) children.push_back(Representative(child));
    return Intern(node, std::move(children));
  }
  std::vector<TermId> terms(parts.size());
  for (size_t ref = 0; ref < parts.size(); ++ref) {
    if (!rule.used[ref]) continue;
    if (parts[ref].kind == Pattern::Part::Kind::kVariable) {
      terms[ref] = Representative(row[CompiledRule::kVariables + parts[ref].value]);
      continue;
    }
    std::vector<TermId> children;
    for (const Pattern::Ref child : parts[ref].children) children.push_back(terms[child]);
    terms[ref] = Intern(row[rule.nodes + ref], std::move(children));
  }
  return terms.back();
}

// The term that a native rule made, as far as its additions show.
Proofs::TermId Proofs::Made(ClassId id, uint32_t addition) {
  if (addition == kNoId) return Representative(id);
  for (std::vector<uint32_t> pending = {addition}; !pending.empty();) {
    const uint32_t next = pending.back();
    if (addition_terms_.contains(next)) {
      pending.pop_back();
      continue;
    }
    std::vector<TermId> children;
    for (const auto& [child, source] : additions_[next].children) {
      if (source == kNoId) {
        children.push_back(Representative(child));
      } else if (addition_terms_.contains(source)) {
        children.push_back(addition_terms_[source]);
      } else {
        pending.push_back(source);
      }
    }
    if (pending.back() == next) {
      addition_terms_[next] = Intern(additions_[next].node, std::move(children));
    }
  }
  return addition_terms_[addition];
}

void Proofs::Connect(TermId from, TermId to, std::string_view reason) {
  const auto [found, added] = reason_ids_.try_emplace(std::string(reason), reasons_.size());
  if (added) reasons_.emplace_back(reason);
  // The right side is mostly new, so its tree is the quicker one to turn.
  Connect(terms_[to].node, Edge{terms_[from].node, found->second, to, from, false});
  class_terms_.clear();
  addition_terms_.clear();
}

// Turns the edges above `from` around, so that it is free to take this one.
void Proofs::Connect(NodeId from, Edge edge) {
  while (from != kNoId) {
    const Edge old = std::exchange(edges_[from], edge);
    edge = old.Reversed(from);
    from = old.to;
  }
}

std::vector<Proofs::Edge> Proofs::Path(NodeId from, NodeId to) const {
  const auto to_root = [&](NodeId node) {
    std::vector<NodeId> nodes;
    for (; node != kNoId; node = edges_[node].to) nodes.push_back(node);
    return nodes;
  };
  std::vector<NodeId> up = to_root(from);
  std::vector<NodeId> down = to_root(to);
  while (!up.empty() && !down.empty() && up.back() == down.back()) {
    up.pop_back();
    down.pop_back();
  }
  std::vector<Edge> path;
  path.reserve(up.size() + down.size());
  for (const NodeId node : up) path.push_back(edges_[node]);
  for (; !down.empty(); down.pop_back()) path.push_back(edges_[down.back()].Reversed(down.back()));
  return path;
}

}  // namespace sketchsat::egraph
