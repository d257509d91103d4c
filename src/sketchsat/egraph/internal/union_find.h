#pragma once

#include <cstddef>

#include "sketchsat/egraph/internal/buffer.h"
#include "sketchsat/egraph/node.h"

namespace sketchsat::egraph {

// Disjoint sets of ids, each named by its least.
class UnionFind {
 public:
  ClassId Add() {
    const auto id = static_cast<ClassId>(parents_.size());
    parents_.Append(id);
    ++sets_;
    return id;
  }

  bool IsRoot(ClassId id) const { return parents_[id] == id; }

  // Writes nothing after Flatten, so that threads may then share it.
  ClassId Find(ClassId id) const {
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
    --sets_;
  }

  // Points each id straight at its root, and returns the roots by id. One pass is
  // enough, since a parent comes before its child.
  const Buffer<ClassId>& Flatten() {
    for (size_t id = 0; id < parents_.size(); ++id) parents_[id] = parents_[parents_[id]];
    return parents_;
  }

  void Prefetch(ClassId id) const { __builtin_prefetch(&parents_[id]); }

  size_t size() const { return parents_.size(); }
  size_t sets() const { return sets_; }

 private:
  mutable Buffer<ClassId> parents_;
  size_t sets_ = 0;
};

}  // namespace sketchsat::egraph
