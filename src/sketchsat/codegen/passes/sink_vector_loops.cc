#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/distribute.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/passes/pieces.h"

namespace sketchsat::ir {
namespace {

// The width of the pieces that a loop too long for one vector is cut into.
constexpr int kPieceWidth = 32;

bool IsVectorLoop(const Stmt& stmt) { return stmt.is_loop(LoopKind::kVec); }

void Sink(Block& block, int widest, VarId& next_var) {
  for (Stmt& stmt : std::exchange(block, {})) {
    if (stmt.is_loop(LoopKind::kVec)) {
      if (!CanDistribute(stmt) || AnyStmt(stmt.body, IsVectorLoop)) {
        stmt.loop.info.kind = LoopKind::kPlain;
      } else if (stmt.loop.trips.constant().value_or(widest + 1) > widest) {
        CutIntoPieces(stmt, std::min(widest, kPieceWidth), LoopKind::kVec, next_var++);
      }
    }
    if (!stmt.is_loop(LoopKind::kVec)) {
      Sink(stmt.body, widest, next_var);
      Sink(stmt.otherwise, widest, next_var);
      block.push_back(std::move(stmt));
      continue;
    }
    const Size width = stmt.loop.trips;
    Append(block, Distribute(std::move(stmt), width));
  }
}

}  // namespace

void SinkVectorLoops(Function& function, int widest) {
  Sink(function.body, widest, function.next_var);
}

}  // namespace sketchsat::ir
