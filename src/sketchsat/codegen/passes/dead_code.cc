#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

using Live = absl::flat_hash_set<const Buffer*>;

bool IsLive(const Stmt& stmt, const Live& live) {
  return stmt.buffer->role == Buffer::Role::kResult || live.contains(stmt.buffer.get());
}

// Adds what the live statements read, last first. Returns whether there are any.
bool Mark(const Block& block, Live& live) {
  bool any = false;
  for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
    bool needed = stmt->buffer ? IsLive(*stmt, live) : Mark(stmt->body, live);
    needed |= Mark(stmt->otherwise, live);
    if (needed && stmt->value) {
      ForEachNode(stmt->value, [&](const ExprNode& node) {
        if (node.buffer) live.insert(node.buffer.get());
      });
    }
    any |= needed;
  }
  return any;
}

void Sweep(Block& block, const Live& live) {
  for (Stmt& stmt : block) {
    Sweep(stmt.body, live);
    Sweep(stmt.otherwise, live);
  }
  std::erase_if(block, [&](const Stmt& stmt) {
    if (stmt.buffer) return !IsLive(stmt, live);
    return !stmt.is(Stmt::Kind::kBarrier) && stmt.body.empty() && stmt.otherwise.empty();
  });
}

}  // namespace

void RemoveDeadCode(Function& function) {
  Live live;
  size_t before = 0;
  do {
    before = live.size();
    Mark(function.body, live);
  } while (live.size() != before);
  Sweep(function.body, live);
}

}  // namespace sketchsat::ir
