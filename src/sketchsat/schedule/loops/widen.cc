// Gives lanes that are narrower than a vector more of the steps of the map around them.

#include <algorithm>

#include "sketchsat/lang/leaves.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {
namespace {

// The back end unrolls folds of so few steps, and the lanes' body is then straight-line code.
constexpr int64_t kShortFold = 32;

bool IsStraight(const Term& body) {
  return !body->type.HasArray() && !Any(body, [](const Node& x) {
    return IsIndexLoop(x.op) &&
           (x.type.HasArray() || x.count().constant().value_or(kShortFold + 1) > kShortFold);
  });
}

// Of the elements that the lanes read and write.
int WidestElement(const Node& lanes) {
  int widest = 1;
  const auto widen = [&](const Type& type) {
    for (const Leaf& leaf : Leaves(type)) widest = std::max(widest, ScalarBytes(leaf.scalar));
  };
  widen(lanes.type);
  const auto moves = [&](const Term& path) { return Mentions(path, lanes.bound()); };
  for (const Read& read : FindReads(lanes.body(), moves)) widen(read.path->type);
  return widest;
}

}  // namespace

Term WidenLanes(const Term& tiles, int vector_bytes) {
  // Whole rows that are joined are tiles too.
  const bool is_joined = tiles->op == Op::kJoin;
  const Term& outer = is_joined ? tiles->args[0] : tiles;
  if (outer->op != (is_joined ? Op::kGenerate : Op::kTiles) ||
      outer->loop.kind != LoopKind::kPlain) {
    return nullptr;
  }
  const Term& lanes = outer->body();
  if (lanes->op != Op::kGenerate || lanes->loop.kind != LoopKind::kVec || lanes->step() != 1 ||
      tiles->axis != 0 || outer->axis != 0 || !IsStraight(lanes->body())) {
    return nullptr;
  }
  const int64_t width = lanes->span().constant().value_or(0);
  const int64_t wider = vector_bytes / WidestElement(*lanes);
  const Size span = tiles->type.length();
  if (width <= 0 || wider <= width || wider % width != 0 ||
      span.constant().value_or(wider) < wider || (is_joined && outer->step() != 1)) {
    return nullptr;
  }

  const Size tile = Size::Index(outer->bound());
  const Size lane = Size::Index(lanes->bound());
  const Size limit = is_joined ? outer->limit() * width : outer->limit();
  Facts facts;
  EnterLoop(facts, *outer);
  const Size rest = Min(width, limit - tile * width);
  bool fits = lanes->limit() == rest || facts.Simplify(lanes->limit()) == facts.Simplify(rest);
  const Term body = MapSizes(lanes->body(), [&](const Size& size) {
    const Size by_position = size.Substitute(outer->bound(), 0);
    fits &= by_position.Substitute(lanes->bound(), tile * width + lane) == size;
    return by_position.Substitute(lanes->bound(), tile * wider + lane);
  });
  if (!fits) return nullptr;

  Head coarse = *outer;
  coarse.op = Op::kTiles;
  coarse.sizes = {span, wider, limit};
  Head fine = *lanes;
  fine.sizes = {wider, 1, LimitInTile(limit, wider, outer->bound())};
  return MakeLoop(std::move(coarse), outer->bound(),
                  MakeLoop(std::move(fine), lanes->bound(), body));
}

}  // namespace sketchsat::loops
