// The rewrites that use a reduction's promise.

#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/guard.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::loops {
namespace {

bool HandsOn(const Term& step, VarId accumulator) {
  return step->op == Op::kFold && step->args[0]->op == Op::kVar &&
         step->args[0]->var == accumulator && !Mentions(step->args[1], accumulator);
}

// The operator of a fold that is not a known monoid, as the source wrote it.
struct Operator {
  VarId accumulator = 0;
  VarId operand = 0;
  Term body;

  Term Apply(const Term& a, const Term& b, Fresh& fresh) const {
    return Substitute(body, {.values = {{accumulator, a}, {operand, b}}}, fresh);
  }
};

// Rewrites the steps of a fold for an accumulator (begun, value), and finds the operator.
class FlaggedSteps {
 public:
  explicit FlaggedSteps(Fresh& fresh) : fresh_(fresh) {}

  Term Rewrite(const Term& step, VarId old, const Term& flagged) {
    if (HandsOn(step, old) && step->loop.associative) {
      const Term inner = MakeVar(fresh_(), flagged->type);
      inner_.push_back(step->bound());
      const Term body = Rewrite(step->body(), step->accumulator(), inner);
      return body ? MakeFold(*step, flagged, step->bound(), inner->var, body) : nullptr;
    }
    if (step->op != Op::kLet || !step->binds_operand || Mentions(step->args[0], old)) {
      return nullptr;
    }
    found = {old, step->bound(), step->body()};
    for (const VarId index : inner_) {
      if (Mentions(found.body, index)) return nullptr;
    }
    // The new step has an associative operator too, so that its fold can be cut into parts again.
    const Term operand = MakeVar(fresh_(), flagged->type);
    const Term begun = MakeInteger(Scalar::kBool, 1);
    const Term next = MakeOp(Op::kSnd, {operand});
    const Term value =
        MakeOp(Op::kIf, {MakeOp(Op::kFst, {flagged}),
                         found.Apply(MakeOp(Op::kSnd, {flagged}), next, fresh_), next});
    return MakeLetLike(
        *step, operand->var, MakeOp(Op::kPair, {begun, step->args[0]}),
        MakeOp(Op::kIf, {MakeOp(Op::kFst, {operand}), MakeOp(Op::kPair, {begun, value}), flagged}));
  }

  Operator found;

 private:
  Fresh& fresh_;
  std::vector<VarId> inner_;
};

// let parts = map(i. part) in fold°(z, i a. add(a, parts[i]))
Term InParts(const Node& fold, Term part, Fresh& fresh,
             absl::FunctionRef<Term(const Term&, const Term&)> add) {
  Term each =
      MakeLoop({.op = Op::kGenerate, .sizes = fold.sizes, .loop = {.origin = fold.loop.origin}},
               fold.bound(), std::move(part));
  const Term parts = MakeVar(fresh(), each->type);
  const Term total = MakeVar(fresh(), fold.type);
  const VarId index = fresh();
  const Head last = {
      .op = Op::kFold, .sizes = fold.sizes, .loop = {.associative = true, .auxiliary = true}};
  const Term step = add(total, Slice(parts, {Size::Index(index)}, fresh));
  return MakeLet(parts->var, std::move(each),
                 MakeFold(last, fold.args[0], index, total->var, step));
}

Term FlaggedParts(const Node& fold, Fresh& fresh) {
  const Term nothing = MakeOp(Op::kPair, {MakeInteger(Scalar::kBool, 0), ZeroOf(fold.type, fresh)});
  const Term flagged = MakeVar(fresh(), nothing->type);
  FlaggedSteps steps(fresh);
  const Term part = steps.Rewrite(fold.body(), fold.accumulator(), flagged);
  if (!part || Mentions(steps.found.body, fold.bound())) return nullptr;
  const auto add = [&](const Term& total, const Term& one) {
    return MakeOp(Op::kIf, {MakeOp(Op::kFst, {one}),
                            steps.found.Apply(total, MakeOp(Op::kSnd, {one}), fresh), total});
  };
  return InParts(fold, InlineReads(part, flagged->var, nothing, fresh), fresh, add);
}

}  // namespace

Term SwapFolds(const Term& outer, Fresh& fresh) {
  if (outer->op != Op::kFold || !HandsOn(outer->body(), outer->accumulator())) return nullptr;
  if (!Monoid::Of(*outer)) return nullptr;
  Term inner = outer->body();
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
  if (!monoid || monoid->op() == Op::kPair) return nullptr;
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

Term PartialResults(const Term& fold, Fresh& fresh) {
  if (fold->op != Op::kFold || !fold->loop.associative || fold->type.HasArray()) return nullptr;
  const std::optional<Monoid> monoid = Monoid::Of(*fold);
  if (!monoid) return FlaggedParts(*fold, fresh);
  const auto add = [&](const Term& total, const Term& one) { return monoid->Combine(total, one); };
  const Term neutral = monoid->Neutral(fold->type);
  return InParts(*fold, InlineReads(fold->body(), fold->accumulator(), neutral, fresh), fresh, add);
}

}  // namespace sketchsat::loops
