#include "sketchsat/codegen/passes/pieces.h"

#include <utility>

namespace sketchsat::ir {

void CutIntoPieces(Stmt& stmt, int64_t width, LoopKind kind, VarId inner) {
  Loop& loop = stmt.loop;
  const Size first = Size::Index(loop.var) * width;
  const Size position = first + Size::Index(inner);
  Substitute(stmt.body, loop.var, position);
  Stmt piece =
      For({.var = inner, .end = Min(width, loop.end - first), .trips = width, .info = loop.info},
          std::exchange(stmt.body, {}));
  piece.loop.info.kind = kind;
  piece.place = stmt.place;
  stmt.body.push_back(std::move(piece));
  loop.end = CeilDiv(loop.end, width);
  loop.trips = CeilDiv(loop.trips, width);
  loop.info.kind = LoopKind::kPlain;
}

}  // namespace sketchsat::ir
