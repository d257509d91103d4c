#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The buffers of a function that are too large for the stack. They are allocated once, before its
// loops. Buffers of one shape that are never live together share an allocation.
struct Heap {
  struct Allocation {
    BufferRef first;  // the first buffer to use it
    bool per_thread = false;
  };

  std::vector<Allocation> allocations;
  absl::flat_hash_map<BufferRef, size_t> allocation_of;
};

Heap PlanHeap(const Function& function);

}  // namespace sketchsat::ir
