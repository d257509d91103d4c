// The rewrites that reorder the steps of reductions.

#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/guard.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::loops {

Term SwapFolds(const Term& outer, Fresh& fresh) {
  if (outer->op != Op::kFold || !HandsOn(outer->body(), outer->accumulator())) return nullptr;
  Term inner = outer->body();
  const bool is_promised = outer->loop.commutative && inner->loop.commutative && !outer->loop.scans;
  if (!is_promised && !Monoid::Of(*outer)) return nullptr;
  Head first = *inner;
  first.sizes[2] = inner->span();
  for (const Size& limit : OperandsOf(Atom::Kind::kMin, inner->limit())) {
    if (limit.Mentions(outer->bound())) {
      inner = WithBody(inner, BodyUpTo(*inner, limit, fresh));
    } else {
      first.sizes[2] = Min(first.limit(), limit);
    }
  }
  const Term so_far = MakeVar(fresh(), outer->type);
  return MakeFold(std::move(first), outer->args[0], inner->bound(), so_far->var,
                  MakeFold(*outer, so_far, outer->bound(), inner->accumulator(), inner->body()));
}

Term MergeReductions(const Term& outer, Fresh& fresh) {
  const std::optional<Monoid> monoid = Monoid::Of(*outer);
  if (!monoid || !outer->type.is_scalar()) return nullptr;
  Bindings lets(fresh);
  const Term step = lets.Float(outer->body());
  if (step->op != monoid->op()) return nullptr;
  const int own =
      step->args[0]->op == Op::kVar && step->args[0]->var == outer->accumulator() ? 0 : 1;
  const Term& accumulator = step->args[own];
  if (accumulator->op != Op::kVar || accumulator->var != outer->accumulator()) return nullptr;
  const Term inner = lets.Float(step->args[1 - own]);
  if (Monoid::Of(*inner) != monoid) return nullptr;
  const Term& start = inner->args[0];
  const bool repeats_harmlessly = step->op != Op::kAdd && step->op != Op::kMul &&
                                  step->op != Op::kBitXor && start->op == Op::kLiteral &&
                                  AlphaEqual(start, outer->args[0]);
  if (!repeats_harmlessly && !monoid->IsNeutral(start)) return nullptr;
  // Those further inside go first, while their start can still be compared with this one.
  const Term merged = MergeReductions(inner, fresh);
  return WithBody(outer,
                  lets.Around(WithArgs(inner, {accumulator, (merged ? merged : inner)->args[1]})));
}

}  // namespace sketchsat::loops
