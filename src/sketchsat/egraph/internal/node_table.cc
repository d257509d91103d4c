#include "sketchsat/egraph/internal/node_table.h"

#include <array>
#include <bit>

namespace sketchsat::egraph {

NodeTable::NodeTable() { Rehash(0, nullptr); }

void NodeTable::AddDead() {
  if (room_ == 0) Rehash(1, nullptr);
  --room_;  // which also keeps ids within id_mask_
  const NodeId id = next_id_++;
  entries_.Reserve(next_id_);
  entries_[id] = {Node(), id, Entry::kDead};
}

NodeId NodeTable::Change(NodeId id, Node node, uint32_t epoch) {
  if (room_ == 0) Rehash(1, nullptr);
  const uint64_t hash = Hash(node);
  const Place twin = Probe(hash, kNoId, [&](NodeId other) { return Holds(other, node); });
  if (twin.id == kNoId) {
    --room_;
  } else {
    entries_[std::max(id, twin.id)].epoch = Entry::kDead;
    --live_;
  }
  if (id < twin.id) {
    entries_[id].node = Keep(node);
    entries_[id].epoch = epoch;
    Fill(twin.slot, hash, id);
  }
  return twin.id;
}

Node NodeTable::KeepWide(Node node) {
  auto* children = std::pmr::polymorphic_allocator<ClassId>(&wide_children_).allocate(node.arity());
  std::copy(node.begin(), node.end(), children);
  return {node.op(), node.payload(), {children, node.arity()}};
}

size_t NodeTable::SlotsFor(size_t more) const {
  constexpr size_t kFirstSlots = 256;
  return std::max({kFirstSlots, slots_.size(), std::bit_ceil(3 * (live_ + more))});
}

size_t NodeTable::BytesToReserve(size_t count) const {
  return room_ < count ? (SlotsFor(count) - slots_.size()) * sizeof(uint32_t) : 0;
}

void NodeTable::Rehash(size_t more, Workers* workers) {
  const size_t size = SlotsFor(more);
  slots_.Resize(size);
  slot_mask_ = size - 1;
  room_ = size / 2 - live_;
  id_mask_ =
      static_cast<uint32_t>(std::min<size_t>(std::bit_ceil(next_id_ + room_ + 1) - 1, kNoId));
  const auto clear = [&](size_t from, size_t to) { std::fill_n(&slots_[from], to - from, kNoId); };
  if (workers != nullptr && workers->ThreadsFor(next_id_) > 1) {
    workers->RunRanges(size, clear);
    workers->RunRanges(next_id_, [&](size_t from, size_t to) { Refill(from, to, true); });
  } else {
    clear(0, size);
    Refill(0, next_id_, false);
  }
}

void NodeTable::Refill(size_t from, size_t to, bool shared) {
  constexpr size_t kAhead = 64;
  std::array<uint64_t, kAhead> hashes;
  const auto claim = [&](size_t slot, uint32_t word) {
    uint32_t old = Slot(slot).load(std::memory_order_relaxed);
    if (old != kNoId) return false;
    if (shared) return Slot(slot).compare_exchange_strong(old, word, std::memory_order_relaxed);
    slots_[slot] = word;
    return true;
  };
  for (; from < to; from += kAhead) {
    const size_t count = std::min(kAhead, to - from);
    for (size_t i = 0; i < count; ++i) {
      if (!entries_[from + i].live()) continue;
      hashes[i] = Hash(entries_[from + i].node);
      PrefetchSlot(hashes[i]);
    }
    for (size_t i = 0; i < count; ++i) {
      if (!entries_[from + i].live()) continue;
      const uint32_t word = Tag(hashes[i]) | static_cast<NodeId>(from + i);
      for (size_t slot = hashes[i]; !claim(slot & slot_mask_, word);) ++slot;
    }
  }
}

}  // namespace sketchsat::egraph
