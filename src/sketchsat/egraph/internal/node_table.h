#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

inline uint64_t Hash(const Node& node) {
  const auto mix = [](uint64_t a, uint64_t b) {
    const __uint128_t product = __uint128_t{a ^ 0x9e3779b97f4a7c15} * (b ^ 0xd6e8feb86659fd93);
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  uint64_t hash = uint64_t{node.payload()} << 32 | node.op();
  if (node.arity() <= Node::kInlineArity) return mix(mix(hash, node.inline_children()), 0);
  for (const ClassId child : node) hash = mix(hash, child);
  return mix(hash, 0);
}

inline bool Same(const Node& a, const Node& b) {
  if (a.op() != b.op() || a.arity() != b.arity() || a.payload() != b.payload()) return false;
  if (a.arity() <= Node::kInlineArity) return a.inline_children() == b.inline_children();
  return std::equal(a.begin(), a.end(), b.begin());
}

// Makes nodes from children that are computed one by one. Each is valid until the next is made.
class NodeBuilder {
 public:
  template <typename Child>
  Node Make(Operator op, Payload payload, size_t arity, Child child) {
    if (arity > Node::kInlineArity) {
      wide_.resize(arity);
      for (size_t i = 0; i < arity; ++i) wide_[i] = child(i);
      return {op, payload, wide_};
    }
    const std::array<ClassId, 2> children = {arity > 0 ? child(0) : 0, arity > 1 ? child(1) : 0};
    return {op, payload, {children.data(), arity}};
  }

  template <typename Function>
  Node Map(const Node& node, Function function) {
    return Make(node.op(), node.payload(), node.arity(),
                [&](size_t i) { return function(node[i]); });
  }

 private:
  std::vector<ClassId> wide_;
};

struct Entry {
  static constexpr uint32_t kDead = 0;  // as an epoch: it has become the same as an older node

  Node node;
  ClassId eclass = kNoId;  // as of the last rebuild
  uint32_t epoch = kDead;

  bool live() const { return epoch != kDead; }
};

// Every node by its id, and the live ones by their contents.
//
// A slot of the hash table is 32 bits: an id, and as much of the hash as fits beside it. Slots are
// never erased: one whose node has changed or died is passed over until the next rehash. So while
// one thread inserts into reserved room, others may search the nodes that were there before.
class NodeTable {
 public:
  NodeTable();

  Entry& operator[](NodeId id) { return entries_[id]; }
  const Entry& operator[](NodeId id) const { return entries_[id]; }
  size_t live_count() const { return live_; }

  // The live node with these contents, if its id is below `bound`; else kNoId.
  NodeId Find(const Node& node, uint64_t hash, NodeId bound = kNoId) const {
    return Probe(hash, bound, [&](NodeId id) { return Holds(id, node); }).id;
  }

  // The same; but a node that is missing is added, under the next id.
  NodeId FindOrAdd(const Node& node, uint64_t hash, uint32_t epoch) {
    if (room_ == 0) Rehash(1, nullptr);
    const Place place = Probe(hash, kNoId, [&](NodeId id) { return Holds(id, node); });
    if (place.id != kNoId) return place.id;
    const auto id = static_cast<NodeId>(entries_.size());
    entries_.Append({Keep(node), id, epoch});
    ++live_;
    --room_;
    Fill(place.slot, hash, id);
    return id;
  }

  // A copy whose children live as long as the table.
  Node Keep(const Node& node) { return node.arity() <= Node::kInlineArity ? node : KeepWide(node); }

  // Takes an id that stands for no node.
  void AddDead();

  // Gives a live node other children. If that makes it the same as another, the younger dies, and
  // the other's id is returned; else kNoId.
  NodeId Change(NodeId id, const Node& node, uint32_t epoch);

  // Searches wait for memory twice. To overlap the waits, call the first of these for many nodes,
  // then the second, then search.
  void PrefetchSlot(uint64_t hash) const { __builtin_prefetch(&slots_[hash & slot_mask_]); }
  void PrefetchEntry(uint64_t hash) const {
    Probe(hash, kNoId, [&](NodeId id) {
      __builtin_prefetch(&entries_[id]);
      return true;
    });
  }

  // Makes room for `count` more nodes or changes, during which nothing moves.
  void Reserve(size_t count, Workers& workers) {
    if (room_ < count) Rehash(count, &workers);
    entries_.Reserve(entries_.size() + count);
  }
  // The further memory that this would take for its slots.
  size_t BytesToReserve(size_t count) const;

 private:
  struct Place {
    size_t slot;
    NodeId id;
  };

  bool Holds(NodeId id, const Node& node) const {
    return Same(entries_[id].node, node) && entries_[id].live();
  }
  uint32_t Tag(uint64_t hash) const { return static_cast<uint32_t>(hash >> 32) & ~id_mask_; }
  std::atomic_ref<uint32_t> Slot(size_t slot) const { return std::atomic_ref(slots_[slot]); }
  void Fill(size_t slot, uint64_t hash, NodeId id) {
    Slot(slot).store(Tag(hash) | id, std::memory_order_relaxed);
  }

  // The first slot for this hash whose id is accepted, or else the empty one that ends them.
  template <typename Accept>
  Place Probe(uint64_t hash, NodeId bound, Accept accept) const {
    const uint32_t tag = Tag(hash);
    const uint32_t limit = std::min(bound, id_mask_);
    for (size_t slot = hash & slot_mask_;; slot = (slot + 1) & slot_mask_) {
      const uint32_t word = Slot(slot).load(std::memory_order_relaxed);
      if ((word ^ tag) < limit && accept(word ^ tag)) return {slot, word ^ tag};
      if (word == kNoId) return {slot, kNoId};
    }
  }

  Node KeepWide(const Node& node);

  size_t SlotsFor(size_t more) const;
  void Rehash(size_t more, Workers* workers);
  void Refill(size_t from, size_t to, bool shared);

  // What searching threads read.
  mutable Buffer<uint32_t> slots_;
  size_t slot_mask_ = 0;
  uint32_t id_mask_ = 0;
  Buffer<Entry> entries_;

  size_t live_ = 0;
  size_t room_ = 0;  // slots that may yet be filled
  std::pmr::monotonic_buffer_resource wide_children_{std::pmr::new_delete_resource()};
};

}  // namespace sketchsat::egraph
