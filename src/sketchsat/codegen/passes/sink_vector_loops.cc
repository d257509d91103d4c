#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/distribute.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// The width of the pieces that a loop too long for one vector is cut into.
constexpr int kPieceWidth = 32;

bool IsVectorLoop(const Stmt& stmt) { return stmt.is_loop(LoopKind::kVec); }

// Makes the loop a plain one over pieces, each a vector loop of this width.
void CutIntoPieces(Stmt& stmt, int width, VarId lane) {
  Loop& loop = stmt.loop;
  const Size first = Size::Index(loop.var) * width;
  const Size position = first + Size::Index(lane);
  Substitute(stmt.body, loop.var, position);
  Stmt piece =
      For({.var = lane, .end = Min(width, loop.end - first), .trips = width, .info = loop.info},
          std::exchange(stmt.body, {}));
  piece.place = stmt.place;
  stmt.body.push_back(std::move(piece));
  loop.end = CeilDiv(loop.end, width);
  loop.trips = CeilDiv(loop.trips, width);
  loop.info.kind = LoopKind::kPlain;
}

void Sink(Block& block, int widest, VarId& next_var) {
  for (Stmt& stmt : std::exchange(block, {})) {
    if (stmt.is_loop(LoopKind::kVec)) {
      if (!CanDistribute(stmt) || AnyStmt(stmt.body, IsVectorLoop)) {
        stmt.loop.info.kind = LoopKind::kPlain;
      } else if (stmt.loop.trips.constant().value_or(widest + 1) > widest) {
        CutIntoPieces(stmt, std::min(widest, kPieceWidth), next_var++);
      }
    }
    if (!stmt.is_loop(LoopKind::kVec)) {
      Sink(stmt.body, widest, next_var);
      Sink(stmt.otherwise, widest, next_var);
      block.push_back(std::move(stmt));
      continue;
    }
    const Size width = stmt.loop.trips;
    for (Stmt& part : Distribute(std::move(stmt), width)) block.push_back(std::move(part));
  }
}

}  // namespace

void SinkVectorLoops(Function& function, int widest) {
  Sink(function.body, widest, function.next_var);
}

}  // namespace sketchsat::ir
