// Makes a map of a piece of a reduction.

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::loops {
namespace {

// The operator of a fold that is not a known monoid, as the source wrote it.
struct Operator {
  VarId accumulator = 0;
  VarId operand = 0;
  Term body{};

  Term Apply(const Term& a, const Term& b, Fresh& fresh) const {
    return Substitute(body, {.values = {{accumulator, a}, {operand, b}}}, fresh);
  }
  bool MentionsAny(std::span<const VarId> variables) const {
    return std::ranges::any_of(variables, [&](VarId var) { return Mentions(body, var); });
  }
};

// Rewrites the steps of a fold for an accumulator (begun, value), or a table of such, and finds the
// operator.
class FlaggedSteps {
 public:
  FlaggedSteps(VarId index, Fresh& fresh) : fresh_(fresh), inner_({index}) {}

  // `old` and `flagged` are the paths of what the step changes.
  Term Rewrite(const Term& step, const Term& old, const Term& flagged) {
    const VarId root = RootOf(old)->var;
    if (step->op == Op::kUpdate && AlphaEqual(step->args[0], old)) {
      const Term entry =
          Rewrite(step->args[1], MakeAt(old, step->sizes), MakeAt(flagged, step->sizes));
      return entry ? MakeUpdate(flagged, step->sizes[0], entry) : nullptr;
    }
    if (old->op == Op::kVar && HandsOn(step, root) && step->loop.associative) {
      const Term inner = MakeVar(fresh_(), flagged->type);
      inner_.push_back(step->bound());
      const Term body = Rewrite(step->body(), MakeVar(step->accumulator(), step->type), inner);
      return body ? MakeFold(*step, flagged, step->bound(), inner->var, body) : nullptr;
    }
    if (step->args.empty() || Mentions(step->args[0], root)) return nullptr;
    if (step->binds_operand) return RewriteOperator(*step, old, flagged);
    if (step->op == Op::kIf && AlphaEqual(step->args[2], old)) {
      const Term taken = Rewrite(step->args[1], old, flagged);
      return taken ? MakeOp(Op::kIf, {step->args[0], taken, flagged}) : nullptr;
    }
    if (step->op != Op::kLet && step->op != Op::kPick) return nullptr;
    inner_.push_back(step->bound());
    const Term body = Rewrite(step->body(), old, flagged);
    return body ? MakeTyped(*step, {step->args[0], MakeTyped(*step->args[1], {body})}) : nullptr;
  }

  Operator found;

 private:
  Term RewriteOperator(const Node& let, const Term& old, const Term& flagged) {
    const Term own = MakeVar(fresh_(), old->type);
    const std::vector<Size> entry = LeadingIndices(old);
    const VarId root = RootOf(old)->var;
    found = {own->var, let.bound(), MapReads(let.body(), root, [&](const Term& path) {
               return LeadingIndices(path) == entry ? Follow(path, entry.size(), own, fresh_)
                                                    : path;
             })};
    if (old->type.HasArray() || found.MentionsAny(inner_) || Mentions(found.body, root))
      return nullptr;
    // The new step has an associative operator too, so that its fold can be cut into parts again.
    const Term operand = MakeVar(fresh_(), flagged->type);
    const Term begun = MakeInteger(Scalar::kBool, 1);
    const Term next = MakeOp(Op::kSnd, {operand});
    const Term value =
        MakeOp(Op::kIf, {MakeOp(Op::kFst, {flagged}),
                         found.Apply(MakeOp(Op::kSnd, {flagged}), next, fresh_), next});
    return MakeOperandLet(
        operand->var, MakeOp(Op::kPair, {begun, let.args[0]}),
        MakeOp(Op::kIf, {MakeOp(Op::kFst, {operand}), MakeOp(Op::kPair, {begun, value}), flagged}));
  }

  Fresh& fresh_;
  std::vector<VarId> inner_;  // the variables that are bound on the way to the operator
};

// Rewrites the steps of a fold to leave out the one in which all inner indices are 0, and finds its
// operand and the operator. That step must be taken if any is.
class LaterSteps {
 public:
  Term Rewrite(const Term& step, const Term& accumulator) {
    if (HandsOn(step, accumulator->var) && step->loop.associative) {
      if (!Needs(step->limit() - 1)) return nullptr;
      inner_.push_back(step->bound());
      const Term body = Rewrite(step->body(), MakeVar(step->accumulator(), step->type));
      return body ? WithBody(step, body) : nullptr;
    }
    if (step->op == Op::kIf && AlphaEqual(step->args[2], accumulator)) {
      const std::optional<Size> margin = Margin(*step->args[0]);
      const Term taken = margin && Needs(*margin) ? Rewrite(step->args[1], accumulator) : nullptr;
      return taken ? WithArgs(step, {step->args[0], taken, accumulator}) : nullptr;
    }
    if (!step->binds_operand || HasLoop(step->args[0]) || Mentions(step->args[0], accumulator->var))
      return nullptr;
    found = {accumulator->var, step->bound(), step->body()};
    operand_ = step->args[0];
    Size steps_before;
    for (const VarId index : inner_) steps_before = steps_before + Size::Index(index);
    if (found.MentionsAny(inner_)) return nullptr;
    return MakeOp(Op::kIf, {AtMost(1, steps_before), step, accumulator});
  }

  // `term` as it is in the first step.
  Term AtFirst(const Term& term, Fresh& fresh) const {
    Substitution first;
    for (const VarId index : inner_) first.indices[index] = 0;
    return Substitute(term, std::move(first), fresh);
  }
  const Term& operand() const { return operand_; }
  const Term& is_taken() const { return is_taken_; }

  Operator found;

 private:
  // Notes that a step is taken only if `margin` is at least 0. False if it may rise.
  bool Needs(const Size& margin) {
    if (const std::vector<Size> parts = Conjuncts(margin); !parts.empty()) {
      return std::ranges::all_of(parts, [&](const Size& part) { return Needs(part); });
    }
    is_taken_ = MakeOp(Op::kAnd, {is_taken_, AtMost(0, margin)});
    return std::ranges::all_of(inner_, [&](VarId index) {
      const std::optional<Size::Linear> linear = margin.LinearIn(index);
      return linear && Facts().ProvesNonNegative(-linear->coefficient);
    });
  }

  std::vector<VarId> inner_;
  Term operand_;
  Term is_taken_ = MakeInteger(Scalar::kBool, 1);
};

// let parts = map(i. part) in fold°(z, i a. add(a, parts[i]))
Term InParts(const Node& fold, Term part, Fresh& fresh,
             absl::FunctionRef<Term(const Term&, const Term&)> add) {
  const Term each =
      MakeLoop({.op = Op::kGenerate, .sizes = fold.sizes, .loop = {.origin = fold.loop.origin}},
               fold.bound(), std::move(part));
  const Term parts = MakeVar(fresh(), each->type);
  const Term total = MakeVar(fresh(), fold.type);
  const Head last = {
      .op = Op::kFold, .sizes = fold.sizes, .loop = {.associative = true, .auxiliary = true}};
  const Term step = add(total, MakeAt(parts, {{Size::Index(fold.bound())}}));
  return MakeLet(
      parts->var, each,
      Substitute(MakeFold(last, fold.args[0], fold.bound(), total->var, step), {}, fresh));
}

Term FlaggedParts(const Node& fold, Fresh& fresh) {
  const LoopInfo hidden = {.auxiliary = true};
  const auto unset = [&](std::span<const Term> zero) {
    return MakeOp(Op::kPair, {MakeInteger(Scalar::kBool, 0), zero[0]});
  };
  const Term nothing = PartByPart({{ZeroOf(fold.type, fresh)}}, fresh, unset, hidden);
  const Term flagged = MakeVar(fresh(), nothing->type);
  FlaggedSteps steps(fold.bound(), fresh);
  const Term part = steps.Rewrite(fold.body(), MakeVar(fold.accumulator(), fold.type), flagged);
  if (!part) return nullptr;
  const auto add_entry = [&](std::span<const Term> both) {
    const Term& total = both[0];
    return MakeOp(Op::kIf, {MakeOp(Op::kFst, {both[1]}),
                            steps.found.Apply(total, MakeOp(Op::kSnd, {both[1]}), fresh), total});
  };
  const auto add = [&](const Term& total, const Term& one) {
    return PartByPart({{total, one}}, fresh, add_entry, hidden);
  };
  return InParts(fold, InlineReads(part, flagged->var, nothing, fresh), fresh, add);
}

// Flags would take as long as the operator itself, in lanes.
Term SeededParts(const Node& fold, Fresh& fresh) {
  LaterSteps steps;
  const Term part = steps.Rewrite(fold.body(), MakeVar(fold.accumulator(), fold.type));
  if (!part || Mentions(steps.found.body, fold.bound())) return nullptr;
  const Term has_steps = steps.AtFirst(steps.is_taken(), fresh);
  const Term seed =
      MakeOp(Op::kIf, {has_steps, steps.AtFirst(steps.operand(), fresh), ZeroOf(fold.type, fresh)});
  const auto add = [&](const Term& total, const Term& one) {
    const Term operand = MakeVar(fresh(), one->type);
    const Term sum = MakeOperandLet(operand->var, one, steps.found.Apply(total, operand, fresh));
    return MakeOp(Op::kIf, {has_steps, sum, total});
  };
  return InParts(fold, InlineReads(part, fold.accumulator(), seed, fresh), fresh, add);
}

}  // namespace

Term PartialResults(const Term& fold, Fresh& fresh) {
  if (fold->op != Op::kFold || !fold->loop.associative || IsEndless(fold->trips())) return nullptr;
  if (fold->loop.scans) return PartialScans(fold, fresh);
  if (const std::optional<Monoid> monoid = Monoid::Of(*fold)) {
    const auto add = [&](const Term& a, const Term& b) { return monoid->Combine(a, b, fresh); };
    const Term neutral = monoid->Neutral(fold->type, fresh);
    return InParts(*fold, InlineReads(fold->body(), fold->accumulator(), neutral, fresh), fresh,
                   add);
  }
  const bool is_table = fold->type.is_array() && !fold->type.element().HasArray();
  if (fold->type.HasArray()) return is_table ? FlaggedParts(*fold, fresh) : nullptr;
  const Term seeded = fold->loop.commutative ? SeededParts(*fold, fresh) : nullptr;
  return seeded ? seeded : FlaggedParts(*fold, fresh);
}

}  // namespace sketchsat::loops
