// Cuts the range of a loop in two.

#include <algorithm>
#include <utility>

#include "sketchsat/lang/claim.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"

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

// The `length` steps of the loop from `start` on. A fold begins with `init`.
Term StepsOf(const Node& loop, const Size& start, const Size& length, const Term& init,
             Facts& facts, Fresh& fresh) {
  Head head = loop;
  head.sizes = {length, 1, length};
  const VarId index = fresh();
  Substitution substitution{.indices = {{loop.bound(), start + Size::Index(index)}}};
  const VarId accumulator = fresh();
  if (init) substitution.values[loop.accumulator()] = MakeVar(accumulator, loop.type);
  const Facts::Scope scope(facts);
  facts.EnterLoop(index, length);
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

}  // namespace

Term Cut(const Term& loop, const Size& at, std::span<const Condition> conditions, Fresh& fresh) {
  Facts facts = FactsFrom(conditions);
  const Size rest = RunsOverAll(*loop) ? loop->span() - at : -1;
  if (at.last_index() >= 0 || !facts.ProvesNonNegative(at) || !facts.ProvesNonNegative(rest)) {
    return nullptr;
  }
  const bool folds = loop->op == Op::kFold;
  const Term so_far = folds ? MakeVar(fresh(), loop->type) : nullptr;
  Term first = StepsOf(*loop, 0, at, folds ? loop->args[0] : nullptr, facts, fresh);
  Term second = MapLoopIds(StepsOf(*loop, at, rest, so_far, facts, fresh), CopyOf);
  if (!folds) {
    return MakeTyped({.op = Op::kConcat, .axis = loop->axis},
                     {std::move(first), std::move(second)});
  }
  // With a name, a scalar is not moved to its reader, which may become an auxiliary loop.
  return MakeLet(so_far->var, std::move(first), std::move(second),
                 loop->type.HasArray() ? "" : "soFar");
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
