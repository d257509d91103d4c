#include "sketchsat/search/planner/unguided.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/saturation.h"
#include "sketchsat/schedule/loops/monoid.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/layout.h"
#include "sketchsat/search/planner/stores.h"
#include "sketchsat/search/saturate/move_rules.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

// The e-graph keeps every order of the loops that an earlier plan went through. So each saturation
// knows its loops by ids of its own, and none of those orders can come back in its result.
class Aliases {
 public:
  explicit Aliases(LoopTable& table) : table_(table) {}

  LoopId Of(LoopId id) {
    if (id == LoopId::kNone) return id;
    const auto [alias, is_new] = aliases_.try_emplace(id);
    if (is_new) originals_[alias->second = table_.Add()] = id;
    return alias->second;
  }
  LoopId Original(LoopId alias) const { return originals_.at(alias); }

  Plan Of(Plan plan) {
    for (PlannedLoop& loop : plan.loops) loop.id = Of(loop.id);
    for (moves::Split& split : plan.splits) {
      split = {Of(split.loop), split.tile, {Of(split.pieces.outer), Of(split.pieces.inner)}};
    }
    return plan;
  }

 private:
  LoopTable& table_;
  absl::flat_hash_map<LoopId, LoopId> aliases_;
  absl::flat_hash_map<LoopId, LoopId> originals_;
};

const PlannedLoop* InPlan(const Plan& plan, const Head& loop) {
  const int position = IsIndexLoop(loop.op) ? plan.Position(IdOf(loop)) : -1;
  return position < 0 ? nullptr : &plan.loops[position];
}

// Whether it is a fold that is yet to become a map of partial results.
bool AwaitsPartialResults(const Plan& plan, const Head& loop) {
  return loop.op == Op::kFold && InPlan(plan, loop) != nullptr && InPlan(plan, loop)->is_partial;
}

// A rule sees only the representative of most classes, so that must be the term that has come
// furthest. This cost is the size of a term, and much more for all that the plan has yet to change.
TermCost DistanceFrom(const Plan& plan) {
  return [&plan](const Head& head, std::span<const double> arguments) {
    constexpr double kMove = 1e9;
    constexpr double kDirectRead = 1e6;
    constexpr double kPlace = 1e3;
    constexpr double kNesting = 1.1;
    double cost = std::accumulate(arguments.begin(), arguments.end(), 1.0);
    if (head.op == Op::kInput) return kDirectRead;
    if (head.op == Op::kStore) return cost / kDirectRead;
    if (!IsIndexLoop(head.op)) return cost;
    // A split may leave two loops to be made maps and lowered, and one more to be split.
    for (auto* split = plan.SplitOf(IdOf(head)); split; split = plan.SplitOf(split->pieces.inner)) {
      cost += 5 * kMove;
    }
    const PlannedLoop* planned = InPlan(plan, head);
    if (planned == nullptr) return cost;
    if (planned->LoweringOf(head)) cost += kMove;
    if (AwaitsPartialResults(plan, head)) cost += 2 * kMove;
    if (head.loop.auxiliary) return cost;
    // What is nested deeper weighs more, so the sum is least with the heaviest loop outermost.
    return kNesting * cost +
           kPlace * static_cast<double>(plan.loops.data() + plan.loops.size() - planned);
  };
}

// The moves on loops, each held to the places where the plan calls for it.
std::vector<TermRule> GatedRules(const Plan& plan) {
  using Moves = std::vector<moves::Move>;
  const std::vector<LoopId> folds = FoldOrder(plan);
  const auto place_among_folds = [folds](const Head& fold) {
    return std::find(folds.begin(), folds.end(), IdOf(fold)) - folds.begin();
  };
  std::vector<TermRule> rules = InterchangeRules([=, &plan](const Head& outer, const Head& inner) {
    if (InPlan(plan, outer) == nullptr || InPlan(plan, inner) == nullptr) return false;
    if (!AwaitsPartialResults(plan, outer) && !AwaitsPartialResults(plan, inner)) {
      return InPlan(plan, inner) < InPlan(plan, outer);
    }
    return outer.op == inner.op && place_among_folds(inner) < place_among_folds(outer);
  });
  const auto add = [&](const char* name, std::vector<Op> ops, std::function<bool(const Head&)> gate,
                       Proposal propose) {
    rules.push_back(MoveRule(name, std::move(ops), std::move(propose)));
    rules.back().gate = std::move(gate);
  };
  const auto splits = [&plan](const Head& loop) { return plan.SplitOf(IdOf(loop)) != nullptr; };
  add("splitLoop", {Op::kGenerate, Op::kFold}, splits,
      [&plan](const Term& loop) -> Moves { return {*plan.SplitOf(IdOf(*loop))}; });
  add(
      "lowerLoop", {Op::kGenerate, Op::kTiles, Op::kFold},
      [&plan](const Head& loop) {
        return InPlan(plan, loop) && InPlan(plan, loop)->LoweringOf(loop);
      },
      [&plan](const Term& loop) -> Moves { return {*InPlan(plan, *loop)->LoweringOf(*loop)}; });
  add(
      "mergeReductions", {Op::kFold},
      [=, &plan](const Head& fold) { return InPlan(plan, fold) != nullptr || splits(fold); },
      [](const Term& fold) -> Moves { return {moves::MergeReductions{IdOf(*fold)}}; });
  // Where steps may be reordered, those that the partial results are to last through come first.
  add(
      "partialResults", {Op::kFold},
      [&plan](const Head& fold) { return AwaitsPartialResults(plan, fold); },
      [=](const Term& fold) -> Moves {
        const auto is_inside = [&](LoopId id) { return FindLoop(fold, id) != nullptr; };
        if (loops::Monoid::Of(*fold) &&
            !std::all_of(folds.begin() + place_among_folds(*fold), folds.end(), is_inside)) {
          return {};
        }
        return {moves::PartialResults{IdOf(*fold)}};
      });
  return rules;
}

// Stages an input at its anchor, once just the loops `inside` stand below that.
TermRule StageRule(StageContext& context, const WantedStore& store, const Anchor& anchor,
                   LoopId first, const std::vector<LoopId>& inside,
                   const std::vector<LoopId>& outside, Obstacle& obstacle) {
  const auto propose = [=, &context, &store,
                        &obstacle](const Term& term) -> std::vector<moves::Move> {
    const Term scope = TermAt(term, anchor);
    const auto holds = [&](LoopId id) { return FindLoop(scope, id) != nullptr; };
    if (!scope || holds(first) || !std::ranges::all_of(inside, holds) ||
        std::ranges::any_of(outside, holds)) {
      return {};
    }
    std::optional<moves::Stage> move = ChooseLayout(context, term, store, anchor, obstacle);
    if (!move) return {};
    for (loops::FillLoop& fill : move->loops) {
      SetId(fill.loop, &fill == move->loops.data() ? first : LoopId::kNone);
    }
    return {*std::move(move)};
  };
  TermRule rule = MoveRule("stageArray", {}, propose);
  if (anchor.loop != LoopId::kNone) {
    rule.ops = {Op::kGenerate, Op::kTiles, Op::kFold};
    rule.gate = [anchor](const Head& x) { return IdOf(x) == anchor.loop && IsVisible(x); };
  } else if (anchor.buffer != LoopId::kNone) {
    rule.ops = {Op::kStore};
  }
  return rule;
}

// The sketch of a buffer whose first loop is `first`, above `reader`.
Sketch BufferSketch(const WantedStore& store, LoopId first, Sketch reader) {
  const std::vector<Sketch>& fill = store.producer.loops;
  auto sketch = std::make_shared<SketchNode>(*store.sketch);
  sketch->parts = {LoopSketch(first, true, fill.empty() ? LoopInfo{} : fill[0]->loop),
                   reader ? std::move(reader) : std::make_shared<SketchNode>()};
  return sketch;
}

// The cheapest term that satisfies the goal, once the rules have led to one; else null.
Term Saturate(StageContext& context, std::span<const TermRule> rules, const Sketch& goal,
              const TermCost& cost) {
  egraph::Budget& budget = context.search.budget;
  Term reached;
  egraph::RunOptions options = context.RunOptions();
  options.goal = [&](const egraph::EGraph& /*graph*/) {
    if (Satisfies(context.graph, goal, {.budget = &budget})) {
      reached = Extract(context.graph, goal, cost, {.budget = &budget});
    }
    return reached != nullptr;
  };
  Saturation saturation(context.graph, {}, budget, options);
  for (const TermRule& rule : rules) saturation.Add(rule);
  const bool has_saturated = saturation.Run();
  context.graph.SetCost(nullptr);
  context.Record(saturation.report());
  if (!reached && !has_saturated) context.Stop(saturation.report().stop);
  return reached;
}

}  // namespace

std::optional<Obstacle> ArrangeBySaturation(Draft& draft, const Plan& planned,
                                            const WantedNest& wanted, const Scope& scope) {
  const bool stages = wanted.parts.empty() &&
                      std::ranges::all_of(wanted.stores, &WantedStore::is_input) &&
                      !Any(draft.term(), [](const Node& x) { return x.op == Op::kStore; });
  size_t stores = stages ? wanted.stores.size() : 0;
  if (stores == 0 && IsArranged(draft.term(), planned)) return std::nullopt;
  StageContext& context = draft.context();
  Aliases aliases(draft.loops());
  const Plan plan = aliases.Of(planned);
  Obstacle obstacle = {.place = wanted.loops.empty() ? Span{} : wanted.loops[0]->place,
                       .cause = "no rule leads to this nest",
                       .fix = "a guided search would say which step fails",
                       .phase = Obstacle::Phase::kOrder};

  // The goal and the rules for the stores are built from the inside out.
  std::vector<TermRule> rules = GatedRules(plan);
  std::vector<LoopId> outside = plan.Ids();
  std::vector<LoopId> inside;
  Sketch goal;
  for (;; outside.pop_back()) {
    for (; stores > 0 && plan.Depth(wanted.stores[stores - 1].level) == outside.size(); --stores) {
      const WantedStore& store = wanted.stores[stores - 1];
      const Anchor anchor = AnchorOf(store, planned, scope);
      const LoopId first = aliases.Of(draft.loops().Add());
      rules.push_back(StageRule(context, store,
                                {aliases.Of(anchor.loop), aliases.Of(anchor.buffer)}, first, inside,
                                outside, obstacle));
      goal = BufferSketch(store, first, goal);
      inside.push_back(first);
    }
    if (outside.empty()) break;
    const PlannedLoop& loop = plan.loops[outside.size() - 1];
    goal = LoopSketch(loop.id, loop.is_map, {.kind = loop.kind, .dimension = loop.dimension}, goal);
    inside.push_back(loop.id);
  }

  const Term start = MapLoopIds(draft.term(), [&](LoopId id) { return aliases.Of(id); });
  const TermCost distance = DistanceFrom(plan);
  context.Join(draft.start().body, start, draft.Derivation());
  context.graph.SetCost(distance);
  const Term reached = Saturate(context, rules, goal, distance);
  if (!reached) return obstacle;
  // The e-graph numbers variables by depth, while moves tell arrays apart by their variables.
  Fresh fresh(reached);
  const Term result = MapLoopIds(reached, [&](LoopId id) { return aliases.Original(id); });
  draft.Take(Substitute(result, {}, fresh), context.Derivation(start, reached));
  VerifyStep(draft.term(), "saturation");
  draft.IdentifyLoops();
  // The goal does not see auxiliary loops, so it may have held before those were lowered.
  for (const PlannedLoop& loop : planned.loops)
    draft.Try(moves::Lower{loop.id, loop.kind, loop.dimension});
  return std::nullopt;
}

}  // namespace sketchsat::planner
