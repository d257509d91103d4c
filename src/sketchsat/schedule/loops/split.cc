// Splitting and lowering.

#include <utility>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {

Size LimitInTile(const Size& limit, const Size& tile, VarId outer) {
  const bool even = DivideMonomials(limit, tile).remainder == 0;
  return even ? tile : Min(tile, limit - tile * Size::Index(outer));
}

Term Split(const Term& loop, const Size& tile, Pieces pieces, Fresh& fresh) {
  if (loop->op == Op::kTiles || loop->step().constant() != 1) return nullptr;
  const VarId coarse = fresh();
  const VarId fine = fresh();
  const Size start = tile * Size::Index(coarse);

  Head outer = *loop;
  Head inner = *loop;
  outer.sizes[1] = tile;
  inner.sizes = {tile, 1, LimitInTile(loop->limit(), tile, coarse)};
  SetId(outer.loop, pieces.outer);
  SetId(inner.loop, pieces.inner);
  // Vector lanes and unrolling suit the fine piece, and threads the coarse one.
  const LoopKind kind = loop->loop.kind;
  Head& other = kind == LoopKind::kVec || kind == LoopKind::kUnroll ? outer : inner;
  other.loop.kind = kind == LoopKind::kSeq ? kind : LoopKind::kPlain;
  other.loop.dimension = 0;

  Substitution substitution{.indices = {{loop->bound(), start + Size::Index(fine)}}};
  if (loop->op == Op::kGenerate) {
    outer.op = Op::kTiles;
    const Term body = Substitute(loop->body(), std::move(substitution), fresh);
    return MakeLoop(std::move(outer), coarse, MakeLoop(std::move(inner), fine, body));
  }
  const Term so_far = MakeVar(fresh(), loop->type);
  const Term accumulator = MakeVar(fresh(), loop->type);
  substitution.values[loop->accumulator()] = accumulator;
  const Term body = Substitute(loop->body(), std::move(substitution), fresh);
  return MakeFold(std::move(outer), loop->args[0], coarse, so_far->var,
                  MakeFold(std::move(inner), so_far, fine, accumulator->var, body));
}

Term GroupTiles(const Term& loop, int64_t count, Pieces pieces, Fresh& fresh) {
  if (loop->op != Op::kTiles || count < 1) return nullptr;
  const VarId coarse = fresh();
  const VarId fine = fresh();
  const Size group = loop->step() * count;
  Head outer = *loop;
  Head inner = *loop;
  outer.sizes[1] = group;
  inner.sizes = {group, loop->step(), LimitInTile(loop->limit(), group, coarse)};
  SetId(outer.loop, pieces.outer);
  inner.loop = {.auxiliary = loop->loop.auxiliary};
  SetId(inner.loop, pieces.inner);
  const Size index = Size::Index(coarse) * count + Size::Index(fine);
  const Term body = Substitute(loop->body(), {.indices = {{loop->bound(), index}}}, fresh);
  return MakeLoop(std::move(outer), coarse, MakeLoop(std::move(inner), fine, body));
}

Term Lower(const Term& loop, const LoopInfo& how) {
  if (loop->op == Op::kFold && how.kind != LoopKind::kPlain && how.kind != LoopKind::kUnroll) {
    return nullptr;
  }
  Head head = *loop;
  head.loop.kind = how.kind;
  head.loop.dimension = how.dimension;
  return MakeTerm(std::move(head), loop->args, loop->place);
}

}  // namespace sketchsat::loops
