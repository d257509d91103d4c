#include "sketchsat/search/planner/gates.h"

#include <numeric>
#include <utility>

#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::planner {
namespace {

std::vector<Op> AllLoops() { return {Op::kGenerate, Op::kTiles, Op::kFold}; }

std::vector<Term> Results(Term term) {
  return term ? std::vector<Term>{std::move(term)} : std::vector<Term>{};
}

// How the plan wants this loop to run, if it does not yet.
const LoopInfo* PendingKind(const Plan& plan, const Head& loop) {
  const int position = plan.Position(loop.loop.origin);
  if (position < 0) return nullptr;
  const Head& planned = plan.loops[position].head;
  const bool done =
      planned.loop.kind == loop.loop.kind && planned.loop.dimension == loop.loop.dimension;
  return done || (planned.op == Op::kFold) != (loop.op == Op::kFold) ? nullptr : &planned.loop;
}

TermRule SwapRule(std::string name, bool outer_folds, bool inner_folds, const SwapTest& wanted,
                  Term (*swap)(const Term&, Fresh&)) {
  return {.name = std::move(name),
          .ops = outer_folds ? std::vector{Op::kFold} : std::vector{Op::kGenerate, Op::kTiles},
          .inner_gate =
              [=](const Head& outer, const Head& inner) {
                return IsIndexLoop(inner.op) && (inner.op == Op::kFold) == inner_folds &&
                       wanted(outer, inner);
              },
          .rewrite = [=](const Term& term, Fresh& fresh) { return Results(swap(term, fresh)); }};
}

Term Pinned(const Term& term) {
  if (term->loop.auxiliary || term->op == Op::kStore) return term;
  Term inner = MapArgs(term, Pinned);
  const bool plain = term->op == Op::kGenerate && term->loop.kind == LoopKind::kPlain;
  return plain ? loops::Lower(inner, {.kind = LoopKind::kSeq}) : inner;
}

}  // namespace

TermRule SplitRule(const Plan& plan, OriginTest which) {
  return {.name = "splitLoop",
          .ops = {Op::kGenerate, Op::kFold},
          .gate =
              [&plan, which = std::move(which)](const Head& loop) {
                return plan.tiles.contains(loop.loop.origin) && which(loop.loop.origin);
              },
          .rewrite =
              [&plan](const Term& loop, Fresh& fresh) {
                return Results(loops::Split(loop, plan.tiles.at(loop->loop.origin), fresh));
              }};
}

TermRule LowerRule(const Plan& plan) {
  return {.name = "lowerLoop",
          .ops = AllLoops(),
          .gate = [&plan](const Head& loop) { return PendingKind(plan, loop) != nullptr; },
          .rewrite =
              [&plan](const Term& loop, Fresh& /*fresh*/) {
                return Results(loops::Lower(loop, *PendingKind(plan, *loop)));
              }};
}

TermRule MergeRule(const Plan& plan) {
  return {.name = "mergeReductions",
          .ops = {Op::kFold},
          .gate =
              [&plan](const Head& fold) {
                return plan.Position(fold.loop.origin) >= 0 ||
                       plan.tiles.contains(fold.loop.origin);
              },
          .rewrite = [](const Term& fold,
                        Fresh& fresh) { return Results(loops::MergeReductions(fold, fresh)); }};
}

TermRule PartialRule(std::function<bool(const Term& fold)> ready) {
  return {.name = "partialResults",
          .ops = {Op::kFold},
          .gate = [](const Head& fold) { return fold.loop.associative && !fold.loop.auxiliary; },
          .rewrite =
              [ready = std::move(ready)](const Term& fold, Fresh& fresh) {
                return Results(ready(fold) ? loops::PartialResults(fold, fresh) : nullptr);
              }};
}

std::vector<TermRule> SwapRules(const SwapTest& wanted) {
  const auto swap_maps = [](const Term& outer, Fresh& /*fresh*/) { return loops::SwapMaps(outer); };
  return {SwapRule("swapMaps", false, false, wanted, swap_maps),
          SwapRule("liftFold", false, true, wanted, loops::LiftFold),
          SwapRule("sinkFold", true, false, wanted, loops::SinkFold),
          SwapRule("swapFolds", true, true, wanted, loops::SwapFolds), DistributeRule(wanted)};
}

TermRule DistributeRule(SwapTest wanted) {
  return {
      .name = "distributeLoop",
      .ops = AllLoops(),
      .gate = [](const Head& outer) { return !outer.loop.auxiliary; },
      .inner_gate = [](const Head& /*outer*/, const Head& inner) { return !IsIndexLoop(inner.op); },
      .rewrite =
          [wanted = std::move(wanted)](const Term& outer, Fresh& fresh) {
            const auto is_to_pass = [&](const Node& node) {
              return IsVisible(node) && wanted(*outer, node);
            };
            const auto is_inner = [&](const Node& node) {
              return IsVisible(node) && (is_to_pass(node) || Any(node.body(), is_to_pass));
            };
            return Results(Any(outer->body(), is_to_pass)
                               ? loops::Distribute(outer, is_inner, fresh)
                               : nullptr);
          }};
}

TermRule HoistRule(Origin loop, std::string array) {
  return {.name = "hoistArray",
          .ops = AllLoops(),
          .gate = [loop](const Head& head) { return head.loop.origin == loop; },
          .rewrite =
              [array = std::move(array)](const Term& term, Fresh& fresh) {
                const auto is_let = [&](const Node& x) {
                  return x.op == Op::kLet && x.name == array;
                };
                return Results(loops::HoistArray(term, is_let, fresh));
              }};
}

TermRule InlineRule(std::string array) {
  return {.name = "inlineArray",
          .ops = {Op::kLet},
          .gate = [array = std::move(array)](const Head& let) { return let.name == array; },
          .rewrite =
              [](const Term& let, Fresh& fresh) {
                const auto copies = std::ssize(FindReads(let->body(), let->bound()));
                const bool fits = copies * let->args[0]->nodes + let->nodes <= limits::kTermNodes;
                return Results(fits ? loops::InlineArray(let, fresh) : nullptr);
              }};
}

TermRule PinRule() {
  return {.name = "lowerLoop", .ops = {Op::kLet}, .rewrite = [](const Term& let, Fresh& /*fresh*/) {
            const Term value = Pinned(let->args[0]);
            return Results(value == let->args[0] ? nullptr : WithArgs(let, {value, let->args[1]}));
          }};
}

TermCost Unfinished(const Plan& plan) {
  return [&plan](const Head& head, std::span<const double> arguments) {
    constexpr double kPending = 1e9;
    double cost = std::accumulate(arguments.begin(), arguments.end(), 1.0);

    if (!IsIndexLoop(head.op)) return cost;
    if (PendingKind(plan, head) != nullptr) cost += kPending;
    const int position = plan.Position(head.loop.origin);
    if (position >= 0 && plan.loops[position].is_partial && head.op == Op::kFold)
      cost += 2 * kPending;
    // A split may leave two loops to be made maps and lowered, and one more to be split.
    for (Origin piece = head.loop.origin; plan.tiles.contains(piece); piece += 2)
      cost += 5 * kPending;
    return cost;
  };
}

TermCost Unsettled(const Plan& plan) {
  return
      [&plan, unfinished = Unfinished(plan)](const Head& head, std::span<const double> arguments) {
        constexpr double kDirectRead = 1e6;
        constexpr double kPlace = 1e3;
        constexpr double kNesting = 1.1;
        const double cost = unfinished(head, arguments);
        if (head.op == Op::kInput) return kDirectRead;
        if (head.op == Op::kStore) return cost / kDirectRead;
        const int position = IsVisible(head) ? plan.Position(head.loop.origin) : -1;
        if (position < 0) return cost;
        // What is nested deeper weighs more, so the sum is least with the heaviest loop outermost.
        return kNesting * cost + kPlace * static_cast<double>(std::ssize(plan.loops) - position);
      };
}

}  // namespace sketchsat::planner
