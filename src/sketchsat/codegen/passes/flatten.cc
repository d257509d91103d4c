#include "sketchsat/codegen/passes/flatten.h"

#include <utility>

#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {

std::optional<Stmt> Flatten(const Stmt& tiles, const Facts& facts) {
  const Loop& outer = tiles.loop;
  if (outer.ordered || tiles.body.size() != 1 || !tiles.body[0].is_loop(LoopKind::kVec))
    return std::nullopt;
  Stmt flat = tiles.body[0];
  Loop& loop = flat.loop;
  const Size width = loop.trips;
  const Size start = width * Size::Index(outer.var);
  Size end = width * outer.end;
  for (const Size& lanes : OperandsOf(Atom::Kind::kMin, loop.end)) {
    if (lanes != width) end = Min(end, start + lanes);
  }
  Substitute(flat.body, loop.var, Size::Index(loop.var) - start);
  if (end.Mentions(outer.var) || UsesIndex(flat.body, outer.var)) return std::nullopt;
  loop.begin = width * outer.begin;
  loop.end = facts.Simplify(end);
  loop.trips = width * outer.trips;
  loop.info = outer.info;
  return flat;
}

Stmt Unflatten(Stmt part, const Stmt& tiles) {
  const Loop& lanes = tiles.body[0].loop;
  const Size length = part.loop.end - part.loop.begin;
  const Size start = lanes.trips * Size::Index(tiles.loop.var);
  Substitute(part.body, lanes.var, part.loop.begin + start + Size::Index(lanes.var));
  part.loop = lanes;
  part.loop.end = Min(lanes.trips, length - start);
  Stmt whole = For(tiles.loop, {});
  whole.place = tiles.place;
  whole.loop.begin = 0;
  whole.loop.end = CeilDiv(length, lanes.trips);
  whole.body.push_back(std::move(part));
  return whole;
}

}  // namespace sketchsat::ir
