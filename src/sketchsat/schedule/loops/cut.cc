// Cuts the range of a loop in two.

#include <algorithm>
#include <utility>

#include "sketchsat/lang/claim.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

bool RunsOverAll(const Node& loop) {
  return (loop.op == Op::kGenerate || loop.op == Op::kFold) && loop.step() == 1 &&
         loop.limit() == loop.span();
}

Facts FactsFrom(std::span<const Condition> conditions) {
  Facts facts;
  for (const Condition& condition : conditions) facts.Assume(condition.size);
  return facts;
}

Term WithoutDecidedTests(const Term& term, const Facts& facts) {
  if (IsComparison(term->op) || IsLogical(term->op)) {
    for (const bool value : {true, false}) {
      if (Claim::Of(*term, !value).IsRefutedBy(facts))
        return MakeInteger(Scalar::kBool, value ? 1 : 0);
    }
  }
  Term inner = MapArgs(term, [&](const Term& arg) { return WithoutDecidedTests(arg, facts); });
  if (inner->op != Op::kIf || inner->args[0]->op != Op::kLiteral) return inner;
  return inner->args[inner->args[0]->integer != 0 ? 1 : 2];
}

// The steps of the loop from `start` on, as a loop with these sizes. A fold begins with `init`.
Term StepsOf(const Node& loop, const Size& start, std::vector<Size> sizes, const Term& init,
             Facts& facts, Fresh& fresh) {
  Head head = loop;
  head.sizes = std::move(sizes);
  const VarId index = fresh();
  Substitution substitution{.indices = {{loop.bound(), start + Size::Index(index)}}};
  const VarId accumulator = fresh();
  if (init) substitution.values[loop.accumulator()] = MakeVar(accumulator, loop.type);
  const Facts::Scope scope(facts);
  facts.EnterLoop(index, head.count());
  Term body = WithoutDecidedTests(Substitute(loop.body(), std::move(substitution), fresh), facts);
  return init ? MakeFold(std::move(head), init, index, accumulator, std::move(body))
              : MakeLoop(std::move(head), index, std::move(body));
}

// Adds the first value of `index` for which each part of the claim is not as for those before.
void AddTurns(const Claim& claim, VarId index, std::vector<Size>& turns) {
  for (const Claim& part : claim.parts) AddTurns(part, index, turns);
  const std::optional<Size::Linear> linear = claim.size.LinearIn(index);
  if (!linear || linear->rest.last_index() >= 0) return;
  const int64_t slope = linear->coefficient.constant().value_or(0);
  if (slope == 0) return;
  Size turn = slope > 0 ? CeilDiv(-linear->rest, slope) : CeilDiv(linear->rest + 1, -slope);
  if (std::ranges::count(turns, turn) == 0) turns.push_back(std::move(turn));
}

// One loop after the other. If they are folds, the second starts from `so_far`.
Term InTurn(Term first, const Term& so_far, Term second) {
  if (!so_far) {
    const Head concat = {.op = Op::kConcat, .axis = first->axis};
    return MakeTyped(concat, {std::move(first), std::move(second)});
  }
  // With a name, a scalar is not moved to its reader, which may become an auxiliary loop.
  return MakeLet(so_far->var, std::move(first), std::move(second),
                 so_far->type.HasArray() ? "" : "soFar");
}

}  // namespace

Term Cut(const Term& loop, const Size& at, std::span<const Condition> conditions, Fresh& fresh) {
  Facts facts = FactsFrom(conditions);
  const Size rest = RunsOverAll(*loop) ? loop->span() - at : -1;
  if (at.last_index() >= 0 || !facts.ProvesNonNegative(at) || !facts.ProvesNonNegative(rest)) {
    return nullptr;
  }
  const bool folds = loop->op == Op::kFold;
  const Term so_far = folds ? MakeVar(fresh(), loop->type) : nullptr;
  Term first = StepsOf(*loop, 0, {at, 1, at}, folds ? loop->args[0] : nullptr, facts, fresh);
  Term second = MapLoopIds(StepsOf(*loop, at, {rest, 1, rest}, so_far, facts, fresh), CopyOf);
  return InTurn(std::move(first), so_far, std::move(second));
}

absl::StatusOr<Term> Peel(const Term& loop, const Size& steps, bool from_end, LoopId peeled,
                          const Whereabouts& where) {
  if (steps.last_index() >= 0 || !Facts().ProvesLess(0, steps))
    return absl::FailedPreconditionError("at least one step must be peeled");
  if (IsEndless(loop->span()) || (from_end && loop->limit() != loop->span()))
    return absl::FailedPreconditionError("its last step is not the same in every run");
  Facts facts = FactsFrom(where.conditions);
  const Size& step = loop->step();
  // The first step of the second loop if it has one, and the elements that the first one spans.
  const Size start = from_end ? loop->trips() - facts.Simplify(Min(steps, loop->trips())) : steps;
  const Size at = from_end ? step * start : facts.Simplify(Min(step * steps, loop->span()));
  const Size rest = loop->span() - at;
  const Size first_limit = from_end                        ? step * (loop->trips() - steps)
                           : loop->limit() == loop->span() ? at
                                                           : Min(at, loop->limit());
  const Size second_limit = from_end ? rest : loop->limit() - step * steps;

  Head head = *loop;
  if (std::exchange(head.loop.scans, false)) head.loop.associative = head.loop.commutative = false;
  const Term whole = MakeTerm(std::move(head), loop->args);
  const bool folds = loop->op == Op::kFold;
  const Term so_far = folds ? MakeVar(where.fresh(), loop->type) : nullptr;
  Term parts[] = {StepsOf(*whole, 0, {at, step, first_limit}, folds ? loop->args[0] : nullptr,
                          facts, where.fresh),
                  StepsOf(*whole, start, {rest, step, second_limit}, so_far, facts, where.fresh)};
  Term& own = parts[from_end ? 1 : 0];
  const auto renamed = [&](LoopId id) {
    return id == IdOf(*loop) && peeled != LoopId::kNone ? peeled : CopyOf(id);
  };
  own = MapLoopIds(own, renamed);
  // The loops that start a fold are not copied, and so keep their ids.
  if (folds && !from_end) own = WithArgs(own, {loop->args[0], own->args[1]});
  Term both = InTurn(parts[0], so_far, parts[1]);
  if (both->type != loop->type)
    return absl::FailedPreconditionError("the lengths of the two parts do not add up to its own");
  return both;
}

std::vector<Size> TurningPoints(const Node& loop, std::span<const Condition> conditions) {
  if (!RunsOverAll(loop)) return {};
  std::vector<Size> turns;
  Walk(loop.body(), [&](const Term& node) {
    if (IsComparison(node->op)) AddTurns(Claim::Of(*node, true), loop.bound(), turns);
    return true;
  });
  const Facts facts = FactsFrom(conditions);
  std::erase_if(turns, [&](const Size& turn) {
    return facts.ProvesLessEqual(turn, 0) || facts.ProvesLessEqual(loop.span(), turn);
  });
  return turns;
}

}  // namespace sketchsat::loops
