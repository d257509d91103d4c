// Delays the steps of a loop, and turns maps into the folds that fill them.

#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

// `fold` after `delay` idle steps, which are at most `most`.
Term Delayed(const Term& fold, const Size& delay, const Size& most, Fresh& fresh) {
  Head head = *fold;
  head.loop = {.kind = fold->loop.kind, .origin = fold->loop.origin};
  head.sizes[0] = fold->span() + fold->step() * most;
  const VarId index = fresh();
  const Size own = Size::Index(index) - delay;
  Term test = AtMost(delay, Size::Index(index));
  if (delay.last_index() < 0) {
    head.sizes[2] = fold->limit() + fold->step() * delay;
  } else {
    // Every run has the same steps, so that the loop can leave those around it.
    head.sizes[2] = head.span();
    test = MakeOp(Op::kAnd, {test, AtMost(fold->step() * own + 1, fold->limit())});
  }
  const Term step = Substitute(fold->body(), {.indices = {{fold->bound(), own}}}, fresh);
  return MakeFold(std::move(head), fold->args[0], index, fold->accumulator(),
                  MakeOp(Op::kIf, {test, step, MakeVar(fold->accumulator(), fold->type)}));
}

absl::StatusOr<Term> DelayedLoop(const Term& loop, const Size& delay, const Size& most,
                                 Fresh& fresh) {
  if (IsEndless(loop->span()) || IsEndless(most)) {
    return absl::FailedPreconditionError("the number of steps depends on data");
  }
  if (loop->op == Op::kFold) return Delayed(loop, delay, most, fresh);
  SKETCHSAT_ASSIGN_OR_RETURN(const Term filling, AsFilling(loop, fresh));
  Term delayed = Delayed(filling, delay, most, fresh);
  if (loop->op == Op::kGenerate && loop->axis == 0) return delayed;
  const Term steps = MakeVar(fresh(), delayed->type);
  return MakeLet(steps->var, std::move(delayed), Unstacked(*loop, steps, fresh));
}

}  // namespace

Term Stacked(const Term& map) {
  return MakeTyped({.op = Op::kGenerate, .sizes = map->sizes, .loop = map->loop}, map->args);
}

Term Unstacked(const Head& map, const Term& steps, Fresh& fresh) {
  Head head = map;
  head.loop = {.auxiliary = true};
  const VarId index = fresh();
  return MakeLoop(std::move(head), index, Slice(steps, {Size::Index(index)}, fresh));
}

absl::StatusOr<Term> AsFilling(const Term& map, Fresh& fresh) {
  if (map->loop.kind > LoopKind::kUnroll) {
    return absl::FailedPreconditionError(
        "a map that runs in lanes or on threads cannot take its steps in order");
  }
  const Term blank = Blank(map->trips(), ZeroOf(map->body()->type, fresh), fresh);
  const Term filled = MakeVar(fresh(), blank->type);
  Head head = {.op = Op::kFold, .sizes = map->sizes, .loop = {.origin = map->loop.origin}};
  if (map->loop.kind == LoopKind::kUnroll) head.loop.kind = LoopKind::kUnroll;
  return MakeFold(std::move(head), blank, map->bound(), filled->var,
                  MakeUpdate(filled, Size::Index(map->bound()), map->body()));
}

absl::StatusOr<Term> Shift(const Term& loop, const Size& steps, const Whereabouts& where) {
  if (steps.last_index() >= 0 || !Facts().ProvesNonNegative(steps)) {
    return absl::FailedPreconditionError("a loop can only start later; shift the other one");
  }
  if (steps == 0) return loop;
  return DelayedLoop(loop, steps, steps, where.fresh);
}

absl::StatusOr<Term> Skew(const Term& loop, const Node& outer, int64_t factor,
                          const Whereabouts& where) {
  if (factor == 0) return loop;
  const Size index = Size::Index(outer.bound());
  const Size delay = factor * (factor > 0 ? index : index + 1 - outer.trips());
  return DelayedLoop(loop, delay, (factor > 0 ? 1 : -1) * outer.trips() * factor, where.fresh);
}

}  // namespace sketchsat::loops
