#pragma once

#include <cstddef>
#include <cstdint>

#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

// Disjoint sets of ids, each named by its least.
class UnionFind {
 public:
  ClassId Add() {
    const auto id = static_cast<ClassId>(parents_.size());
    parents_.Append(id);
    if (id % 64 == 0) absorbed_.Append(0);
    ++sets_;
    return id;
  }

  bool IsRoot(ClassId id) const { return (absorbed_[id / 64] >> id % 64 & 1) == 0; }

  // Writes nothing after Flatten, so that threads may then share it.
  ClassId Find(ClassId id) const {
    if (IsRoot(id)) return id;
    ClassId parent = parents_[id];
    while (!IsRoot(parent)) {
      id = parents_[id] = parents_[parent];
      parent = parents_[id];
    }
    return parent;
  }

  // Both are roots, and `into` is the lesser.
  void Link(ClassId into, ClassId from) {
    parents_[from] = into;
    absorbed_[from / 64] |= uint64_t{1} << from % 64;
    --sets_;
  }

  // Points each id straight at its root, and returns the roots by id. One pass is enough, since a
  // parent comes before its child.
  const Buffer<ClassId>& Flatten() {
    for (ClassId& parent : parents_) parent = parents_[parent];
    return parents_;
  }

  void Prefetch(ClassId id) const { __builtin_prefetch(&parents_[id]); }

  size_t size() const { return parents_.size(); }
  size_t sets() const { return sets_; }

 private:
  mutable Buffer<ClassId> parents_;
  Buffer<uint64_t> absorbed_;  // a bit for each id that is no root: this fits in the cache
  size_t sets_ = 0;
};

}  // namespace sketchsat::egraph
