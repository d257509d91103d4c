#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/internal/key.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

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
  NodeId Find(Node node, uint64_t hash, NodeId bound = kNoId) const {
    return Probe(hash, bound, [&](NodeId id) { return Holds(id, node); }).id;
  }

  // The same; but a node that is missing is added, under the next id.
  NodeId FindOrAdd(Node node, uint64_t hash, uint32_t epoch) {
    if (room_ == 0) Rehash(1, nullptr);
    const Place place = Probe(hash, kNoId, [&](NodeId id) { return Holds(id, node); });
    if (place.id != kNoId) return place.id;
    const NodeId id = next_id_++;
    entries_.Reserve(next_id_);
    entries_[id] = {Keep(node), id, epoch};
    ++live_;
    --room_;
    Fill(place.slot, hash, id);
    return id;
  }

  // A copy whose children live as long as the table.
  Node Keep(Node node) { return IsWide(node) ? KeepWide(node) : node; }

  // Takes an id that stands for no node.
  void AddDead();

  // Gives a live node other children. If that makes it the same as another, the younger dies, and
  // the other's id is returned; else kNoId.
  NodeId Change(NodeId id, Node node, uint32_t epoch);

  // Searches wait for memory twice. To overlap the waits, call the first of these for many nodes,
  // then the second, then search.
  void PrefetchSlot(uint64_t hash) const { __builtin_prefetch(&slots_[hash & slot_mask_]); }
  void PrefetchEntry(uint64_t hash) const {
    // Mostly one of two slots has it, and choosing between them needs no branch.
    const NodeId first = Slot(hash & slot_mask_).load(std::memory_order_relaxed) ^ Tag(hash);
    const NodeId second = Slot((hash + 1) & slot_mask_).load(std::memory_order_relaxed) ^ Tag(hash);
    const NodeId id = std::min(first, second);
    const Entry* entry = entries_.data() + (id & -static_cast<NodeId>(id < id_mask_));
    __builtin_prefetch(&entry->node);
    __builtin_prefetch(&entry->epoch);
  }

  // Makes room for `count` more nodes or changes, during which nothing moves.
  void Reserve(size_t count, Workers& workers) {
    if (room_ < count) Rehash(count, &workers);
    entries_.Reserve(next_id_ + count);
  }
  // The further memory that this would take for its slots.
  size_t BytesToReserve(size_t count) const;

 private:
  struct Place {
    size_t slot;
    NodeId id;
  };

  bool Holds(NodeId id, Node node) const {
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

  Node KeepWide(Node node);

  size_t SlotsFor(size_t more) const;
  void Rehash(size_t more, Workers* workers);
  void Refill(size_t from, size_t to, bool shared);

  // The gap keeps what searching threads read out of the cache line that adding writes.
  mutable Buffer<uint32_t> slots_;
  size_t slot_mask_ = 0;
  uint32_t id_mask_ = 0;
  Buffer<Entry> entries_;  // used up to next_id_
  [[maybe_unused]] std::array<char, 128> gap_;

  NodeId next_id_ = 0;
  size_t live_ = 0;
  size_t room_ = 0;  // slots that may yet be filled
  std::pmr::monotonic_buffer_resource wide_children_{std::pmr::new_delete_resource()};
};

}  // namespace sketchsat::egraph
