#include <utility>

#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The most expression nodes that unrolling one loop may give.
constexpr int64_t kMostNodes = 20'000;

// The statements to copy for each step of the loop, if it is one to unroll here.
Block* Unrollable(Stmt& stmt) {
  const std::optional<int64_t> steps = stmt.loop.end.constant();
  if (!stmt.is_loop(LoopKind::kUnroll) || stmt.loop.ordered || !steps) return nullptr;
  Block* body = &stmt.body;
  if (const Stmt& first = body->front(); body->size() == 1 && first.is_loop(LoopKind::kVec)) {
    // The lanes of a partial tile are too few to be worth the code.
    if (!first.loop.end.constant()) return nullptr;
    body = &body->front().body;
  }
  int64_t nodes = 0;
  for (const Stmt& simple : *body) {
    // A register tile keeps its order: row by row it needs the fewest registers.
    if (!simple.is_simple() || simple.buffer->role == Buffer::Role::kAccumulator) return nullptr;
    ForEachNode(simple.value, [&](const ExprNode& node) {
      nodes += node.buffer && node.buffer->role == Buffer::Role::kAccumulator ? kMostNodes : 1;
    });
  }
  return *steps <= kMostNodes / nodes ? body : nullptr;
}

void UnrollIn(Block& block) {
  for (Stmt& stmt : std::exchange(block, {})) {
    UnrollIn(stmt.body);
    UnrollIn(stmt.otherwise);
    Block* const body = stmt.body.empty() ? nullptr : Unrollable(stmt);
    if (body == nullptr) {
      block.push_back(std::move(stmt));
      continue;
    }
    const Block model = std::exchange(*body, {});
    for (int64_t step = 0; step < stmt.loop.end.constant_part(); ++step) {
      Block copy = Clone(model);
      Substitute(copy, stmt.loop.var, step);
      Append(*body, std::move(copy));
    }
    Append(block, std::move(stmt.body));
  }
}

}  // namespace

void UnrollMaps(Function& function) { UnrollIn(function.body); }

}  // namespace sketchsat::ir
