#include <algorithm>

#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The dimension along which a kVec loop writes an array, and how many loops are around that one.
struct Orientation {
  size_t dimension = 0;
  int depth = -1;
};
using Orientations = absl::flat_hash_map<BufferRef, Orientation>;

void FindOrientations(const Block& block, int depth, Orientations& found) {
  for (const Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kDeclare) && stmt.buffer->role == Buffer::Role::kAccumulator &&
        stmt.buffer->shape.size() > 1 && stmt.buffer->bytes()) {
      found[stmt.buffer] = {.dimension = stmt.buffer->shape.size() - 1};
    }
    FindOrientations(stmt.body, depth + (stmt.is(Stmt::Kind::kLoop) ? 1 : 0), found);
    FindOrientations(stmt.otherwise, depth, found);
    if (!stmt.is_loop(LoopKind::kVec)) continue;
    const auto moves = [&](const Size& index) { return index.Mentions(stmt.loop.var); };
    for (const Stmt& store : stmt.body) {
      const auto known = found.find(store.buffer);
      if (known == found.end() || known->second.depth >= depth ||
          std::ranges::count_if(store.indices, moves) != 1) {
        continue;
      }
      const size_t dimension = std::ranges::find_if(store.indices, moves) - store.indices.begin();
      known->second = {dimension, depth};
    }
  }
}

void MoveToEnd(std::vector<Size>& sizes, size_t dimension) {
  const auto moved = sizes.begin() + static_cast<ptrdiff_t>(dimension);
  std::rotate(moved, moved + 1, sizes.end());
}

void Orient(Block& block, const Orientations& orientations) {
  for (Stmt& stmt : block) {
    Orient(stmt.body, orientations);
    Orient(stmt.otherwise, orientations);
    const auto found = orientations.find(stmt.buffer);
    if (!stmt.is(Stmt::Kind::kDeclare) || found == orientations.end()) continue;
    const size_t dimension = found->second.dimension;
    if (dimension + 1 == stmt.buffer->shape.size()) continue;
    Buffer turned = *stmt.buffer;
    MoveToEnd(turned.shape, dimension);
    stmt.buffer = MakeBuffer(std::move(turned));
    MapAccesses(block, [&](BufferRef& buffer, std::vector<Size>& indices) {
      if (buffer != found->first) return;
      buffer = stmt.buffer;
      MoveToEnd(indices, dimension);
    });
  }
}

}  // namespace

void OrientAccumulators(Function& function) {
  Orientations orientations;
  FindOrientations(function.body, 0, orientations);
  Orient(function.body, orientations);
}

}  // namespace sketchsat::ir
