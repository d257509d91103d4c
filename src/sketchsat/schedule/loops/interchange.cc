// Interchange of a map with a map or a fold.

#include <utility>

#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/guard.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/mirror.h"

namespace sketchsat::loops {
namespace {

bool IsMap(const Term& term) { return term->op == Op::kGenerate || term->op == Op::kTiles; }

// If `nest` only copies the whole of an array as it is, that array.
Term WithoutIdentity(const Term& nest) {
  std::vector<const Node*> maps;
  Term leaf = nest;
  for (; IsMap(leaf); leaf = Term(leaf->body())) maps.push_back(leaf.get());
  const Term& root = RootOf(leaf);
  if (root->op != Op::kVar || root->type != nest->type) return nest;
  std::vector<Size> written;
  for (size_t i = maps.size(); i-- > 0;) {
    const Node& map = *maps[i];
    const Size index = Size::Index(map.bound());
    if (map.axis + (map.op == Op::kTiles ? 1 : 0) > std::ssize(written)) return nest;
    if (map.op == Op::kGenerate) {
      written.insert(written.begin() + map.axis, index);
    } else {
      written[map.axis] = written[map.axis] + map.step() * index;
    }
  }
  const bool same = leaf->nodes == std::ssize(written) + 1 && LeadingIndices(leaf) == written;
  return same ? root : nest;
}

// For a loop that leaves another: that the other ran at all may have kept its limit in its span.
Term Freed(const Term& loop) {
  const bool fits = loop->limit().last_index() >= 0 || IsEndless(loop->span()) ||
                    Facts().ProvesLessEqual(loop->limit(), loop->span());
  return fits ? loop : WithinSpan(loop);
}

}  // namespace

bool HasVisibleLoop(const Term& term) {
  return Any(term, [](const Node& node) { return IsLoop(node.op) && !node.loop.auxiliary; });
}

Term SwapMaps(const Term& outer) {
  if (!IsMap(outer) || !IsMap(outer->body())) return nullptr;
  const Term inner = Freed(outer->body());
  if (inner->limit().Mentions(outer->bound())) return nullptr;
  if (outer->op == Op::kTiles && outer->axis == inner->axis) return nullptr;
  Head first = *inner;
  Head second = *outer;
  if (outer->op == Op::kGenerate && outer->axis <= inner->axis) ++first.axis;
  if (inner->op == Op::kGenerate && first.axis < outer->axis) --second.axis;
  return MakeLoop(std::move(first), inner->bound(),
                  MakeLoop(std::move(second), outer->bound(), inner->body()));
}

Term LiftFold(const Term& map, Fresh& fresh) {
  if (!IsMap(map) || map->body()->op != Op::kFold) return nullptr;
  const Term fold = Freed(map->body());
  if (fold->limit().Mentions(map->bound())) return nullptr;
  const Term all = MakeVar(fresh(), map->type);
  const Term step = InlineReads(fold->body(), fold->accumulator(), PartOf(all, *map, fresh), fresh);

  return MakeFold(*fold, WithoutIdentity(Mirror(*map, map->bound(), fold->args[0])), fold->bound(),
                  all->var, WithBody(map, step));
}

Term SinkFold(const Term& fold, Fresh& fresh) {
  if (fold->op != Op::kFold || fold->body()->op != Op::kGenerate) return nullptr;
  const Term& map = fold->body();
  if (map->limit().Mentions(fold->bound())) return nullptr;
  const VarId index = fresh();
  Coordinates at(map->axis);
  at.emplace_back(Size::Index(index));
  Bindings lets(fresh);
  Term init = fold->args[0];
  if (!init->loop.auxiliary) init = lets.Bind(Substitute(init, {}, fresh));
  const Term slice = SliceIfSeparable(WithArgs(fold, {init, fold->args[1]}), at, fresh);
  return slice ? lets.Around(MakeLoop(*map, index, slice)) : nullptr;
}

}  // namespace sketchsat::loops
