#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// A request for the memory `bytes` past an element.
struct Prefetch {
  BufferRef buffer;
  std::vector<Size> indices;
  int64_t bytes = 0;
};

// The arguments that kVec loops and the loops around them walk through just once.
struct Streams {
  // For each loop. Hardware prefetchers stop at the end of a page, and do not follow a column.
  absl::flat_hash_map<const Stmt*, std::vector<Prefetch>> reads;
  // Results that are written along their rows and never read. If one is too large for the caches,
  // it should go past them.
  absl::flat_hash_set<BufferRef> writes;
};

Streams FindStreams(const Function& function);

}  // namespace sketchsat::ir
