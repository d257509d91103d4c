#include <algorithm>

#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

// `size` in terms of the position `width * outer + lane`, which `lane` then stands for; nothing if
// it depends on the two in another way.
std::optional<Size> ByPosition(const Size& size, VarId outer, VarId lane, int64_t width) {
  if (!size.Mentions(outer) && !size.Mentions(lane)) return size;
  Size flat = size.Substitute(outer, 0);
  const Size position = Size::Index(outer) * width + Size::Index(lane);
  return flat.Substitute(lane, position) == size ? std::optional(flat) : std::nullopt;
}

// The first position that the two loops do not reach, if they reach all those before it.
std::optional<Size> Reach(const Loop& outer, const Loop& vector) {
  const std::vector<Size> ends = OperandsOf(Atom::Kind::kMin, outer.end);
  Size reach = ends[0] * vector.trips;
  for (const Size& end : ends) reach = Min(reach, end * vector.trips);
  if (vector.end == vector.trips) return reach;
  for (const Size& end : OperandsOf(Atom::Kind::kMin, vector.EarlyEnd())) {
    const Size position = end + Size::Index(outer.var) * vector.trips;
    if (position.Mentions(outer.var)) return std::nullopt;
    reach = Min(reach, position);
  }
  return reach;
}

void Widen(Stmt& stmt, int bytes, const Facts& facts) {
  Loop& outer = stmt.loop;
  Loop& vector = stmt.body[0].loop;
  Block body = stmt.body[0].body;
  int widest = 1;
  ForEachAccess(body, [&](const Access& access) {
    if (Mentions(access.indices, vector.var)) {
      widest = std::max(widest, ScalarBytes(access.buffer->scalar));
    }
  });
  const int64_t width = vector.trips.constant_part();
  const int64_t wider = bytes / widest;
  if (width <= 0 || wider <= width || wider % width != 0) return;
  if (outer.trips.constant().value_or(wider) * width < wider) return;
  const std::optional<Size> reach = Reach(outer, vector);
  const Size position = Size::Index(outer.var) * wider + Size::Index(vector.var);
  bool fits = reach.has_value();
  MapSizes(body, [&](const Size& size) {
    const std::optional<Size> flat = ByPosition(size, outer.var, vector.var, width);
    fits &= flat.has_value();
    return flat.value_or(size).Substitute(vector.var, position);
  });
  if (!fits) return;
  const Size end = facts.Simplify(reach.value_or(0));
  outer.end = CeilDiv(end, wider);
  outer.trips = CeilDiv(outer.trips, wider / width);
  Facts inner = facts;
  Enter(inner, outer);
  vector.end = inner.Simplify(Min(wider, end - Size::Index(outer.var) * wider));
  vector.trips = wider;
  stmt.body[0].body = std::move(body);
}

void WidenIn(Block& block, int bytes, const Facts& facts) {
  for (Stmt& stmt : block) {
    if (stmt.is_loop(LoopKind::kPlain) && !stmt.loop.ordered && stmt.loop.begin.constant() == 0 &&
        stmt.body.size() == 1 && stmt.body[0].is_loop(LoopKind::kVec)) {
      Widen(stmt, bytes, facts);
    }
    WidenIn(stmt.body, bytes, facts);
    WidenIn(stmt.otherwise, bytes, facts);
  }
}

}  // namespace

void WidenVectorLoops(Function& function, int bytes) {
  WidenIn(function.body, bytes, function.facts);
}

}  // namespace sketchsat::ir
