#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/helpers.h"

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

// The name of the C function that allocates so many bytes, or gives null.
std::string UseNewArray(Helpers& helpers);

}  // namespace sketchsat::ir
