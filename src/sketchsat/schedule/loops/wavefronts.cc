// Reorders the steps of folds that update an array, as far as their dependences allow.

#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/dependences.h"
#include "sketchsat/schedule/loops/guard.h"
#include "sketchsat/schedule/loops/monoid.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

bool IsVariable(const Term& term, VarId var) { return term->op == Op::kVar && term->var == var; }

Term OnlyIf(const Term& test, const Term& fold) {
  const Term idle = MakeVar(fold->accumulator(), fold->type);
  return WithBody(fold, MakeOp(Op::kIf, {test, fold->body(), idle}));
}

Term FoldFrom(const Term& step, VarId accumulator) {
  if (HandsOn(step, accumulator)) return step;
  if ((step->op != Op::kIf && step->op != Op::kLet) || HasLoop(step->args[0]) ||
      Mentions(step->args[0], accumulator)) {
    return nullptr;
  }
  if (step->op == Op::kLet) {
    const Term fold = FoldFrom(step->body(), accumulator);
    return fold ? WithBody(fold, MakeLetLike(*step, step->bound(), step->args[0], fold->body()))
                : nullptr;
  }
  const bool skips_if_true = IsVariable(step->args[1], accumulator);
  if (!skips_if_true && !IsVariable(step->args[2], accumulator)) return nullptr;
  Term fold = FoldFrom(step->args[skips_if_true ? 2 : 1], accumulator);
  if (!fold) return nullptr;
  return OnlyIf(skips_if_true ? MakeOp(Op::kNot, {step->args[0]}) : step->args[0],
                WithinSpan(fold));
}

// The promises of a reduction are about its steps as they were.
Head WithoutPromises(Head fold) {
  fold.loop = {.kind = fold.loop.kind, .origin = fold.loop.origin};
  return fold;
}

}  // namespace

Term InnerFold(const Node& outer) {
  return outer.op == Op::kFold ? FoldFrom(outer.body(), outer.accumulator()) : nullptr;
}

absl::StatusOr<Term> SwapUpdates(const Term& outer, const Whereabouts& where) {
  const Term unique = Substitute(outer, {}, where.fresh);
  Term inner = InnerFold(*unique);
  if (!inner) {
    return absl::FailedPreconditionError(
        "the steps of the outer one do more than run the inner one on the accumulator");
  }
  const Direction reversed[] = {{unique->bound(), 1}, {inner->bound(), -1}};
  if (const auto found = FindDependence(*WithBody(unique, inner), reversed, where.conditions)) {
    return absl::FailedPreconditionError(
        absl::StrCat(found->Text(NameOfResult(where.whole, *outer)), ", and would come before it"));
  }

  Head first = WithoutPromises(*inner);
  first.sizes[2] = inner->span();
  for (const Size& limit : OperandsOf(Atom::Kind::kMin, inner->limit())) {
    if (limit.Mentions(unique->bound())) {
      inner = OnlyIf(AtMost(inner->step() * Size::Index(inner->bound()) + 1, limit), inner);
    } else {
      first.sizes[2] = Min(first.limit(), limit);
    }
  }
  const Term so_far = MakeVar(where.fresh(), outer->type);
  Term swapped = MakeFold(std::move(first), unique->args[0], inner->bound(), so_far->var,
                          MakeFold(WithoutPromises(*unique), so_far, unique->bound(),
                                   inner->accumulator(), inner->body()));
  if (swapped->loop.kind != LoopKind::kPar) return swapped;
  return UpdateInParallel(swapped, where);
}

absl::StatusOr<Term> UpdateInParallel(const Term& fold, const Whereabouts& where) {
  const Term unique = Substitute(fold, {}, where.fresh);
  if (const std::optional<Dependence> found = CarriedDependence(*unique, where.conditions)) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot run on threads: ", found->Text(NameOfResult(where.whole, *fold))));
  }
  Head head = WithoutPromises(*fold);
  head.loop.kind = LoopKind::kPar;
  return MakeTerm(std::move(head), fold->args, fold->place);
}

}  // namespace sketchsat::loops
