#include "sketchsat/search/planner/arrange.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"
#include "sketchsat/search/planner/gates.h"

namespace sketchsat::planner {
namespace {

using Order = std::vector<Origin>;

ptrdiff_t Rank(const Order& order, Origin origin) {
  return std::ranges::find(order, origin) - order.begin();
}

Order OriginsOf(std::span<const Term> loops) {
  Order origins;
  for (const Term& loop : loops) origins.push_back(loop->loop.origin);
  return origins;
}

Order SourcesOf(const Plan& plan) {
  Order sources;
  for (const PlannedLoop& loop : plan.loops) {
    if (std::ranges::count(sources, loop.source) == 0) sources.push_back(loop.source);
  }
  return sources;
}

Sketch Guide(std::span<const Head> loops) {
  Sketch guide;
  for (size_t i = loops.size(); i-- > 0;) guide = LoopSketch(loops[i], guide);
  return guide;
}

std::vector<Head> HeadsOf(std::span<const Term> loops) {
  std::vector<Head> heads;
  for (const Term& loop : loops) heads.push_back({.op = loop->op, .loop = loop->loop});
  return heads;
}

bool WasFold(const PlannedLoop& loop) { return loop.is_partial || loop.head.op == Op::kFold; }

// The order for the pieces of folds while all are still folds. Lanes go outside the steps that they
// are to last through, up to the first plain map above those, so that they are summed only once.
Order FoldOrder(const Plan& plan, bool lanes_move) {
  Order order;
  size_t run_start = 0;  // of the folds that follow each other in `order`
  bool run_ended = false;
  for (const PlannedLoop& loop : plan.loops) {
    const LoopKind kind = loop.head.loop.kind;
    if (!WasFold(loop)) {
      run_ended |= kind != LoopKind::kVec && kind != LoopKind::kUnroll;
    } else if (loop.is_partial && lanes_move) {
      order.insert(order.begin() + static_cast<ptrdiff_t>(run_start++), loop.origin());
    } else {
      if (std::exchange(run_ended, false)) run_start = order.size();
      order.push_back(loop.origin());
    }
  }
  return order;
}

class Arranger {
 public:
  Arranger(Draft& draft, const Plan& plan)
      : draft_(draft), plan_(plan), origins_(plan.Origins()), cost_(Unfinished(plan)) {}

  bool Run() {
    MergeReductions();
    return SplitAll() && Lower() && Regroup() && Lower() && Sort(origins_);
  }

  Obstacle obstacle;

 private:
  std::vector<Term> Loops() const { return FindLoops(draft_.term(), origins_); }

  // Nested sums share one accumulator, if any loop is to move across them.
  void MergeReductions() {
    const Order sources = SourcesOf(plan_);
    const std::vector<Term> loops = FindLoops(draft_.term(), sources);
    const Order now = OriginsOf(loops);
    const auto by_source = [&](const PlannedLoop& loop) { return Rank(now, loop.source); };
    const bool moves = !std::ranges::is_sorted(plan_.loops, {}, by_source) ||
                       std::ranges::any_of(plan_.loops, &PlannedLoop::is_partial);
    const auto can_merge = [&](const Term& loop) {
      Fresh fresh(loop);
      return loops::MergeReductions(loop, fresh) != nullptr;
    };
    while (moves && std::ranges::any_of(FindLoops(draft_.term(), sources), can_merge) &&
           draft_.Apply(MergeRule(plan_))) {
    }
  }

  bool SplitAll() {
    for (const Origin source : SourcesOf(plan_)) {
      if (!plan_.tiles.contains(source)) continue;
      const auto is_piece = [source](Origin x) {
        return x >= source && x < source + kOriginSpacing;
      };
      const Term whole = FindLoop(draft_.term(), source);
      std::vector<Head> pieces;
      for (const PlannedLoop& loop : plan_.loops) {
        if (loop.source != source) continue;
        pieces.push_back(loop.is_partial ? Head{.op = Op::kFold, .loop = {.origin = loop.origin()}}
                                         : loop.head);
      }
      const TermRule rules[] = {SplitRule(plan_, is_piece), LowerRule(plan_)};
      if (!whole || !draft_.Reach(Guide(pieces), rules, cost_))
        return Fail(source, "cannot be split");
    }
    return true;
  }

  bool Lower() {
    std::vector<Head> heads = HeadsOf(Loops());
    bool pending = false;
    for (Head& head : heads) {
      const Head& planned = plan_.loops[plan_.Position(head.loop.origin)].head;
      if ((planned.op == Op::kFold) != (head.op == Op::kFold)) continue;
      pending |=
          head.loop.kind != planned.loop.kind || head.loop.dimension != planned.loop.dimension;
      head = planned;
    }
    const TermRule rules[] = {LowerRule(plan_)};
    return !pending || draft_.Reach(Guide(heads), rules, cost_) ||
           Fail(heads[0].loop.origin, "cannot run in that way");
  }

  // Puts the folds in their order, and makes the maps of partial results.
  bool Regroup() {
    const Draft before = draft_;
    const Order with_lanes = FoldOrder(plan_, true);
    if (!SortFolds(with_lanes)) {
      draft_ = before;
      const Order as_wanted = FoldOrder(plan_, false);
      if (as_wanted == with_lanes || !SortFolds(as_wanted)) return false;
    }
    return std::ranges::all_of(plan_.loops, [&](const PlannedLoop& loop) {
      if (!loop.is_partial) return true;
      const Origin origin = loop.origin();
      const TermRule rules[] = {
          PartialRule([origin](const Term& fold) { return fold->loop.origin == origin; })};
      const Head map = {.op = Op::kGenerate, .loop = {.origin = origin}};
      return draft_.Reach(LoopSketch(map), rules, cost_) ||
             Fail(origin, "has an operator whose partial results cannot be combined");
    });
  }

  // Folds can change places only where their accumulators are single elements, so the maps among
  // and below them move out first.
  bool SortFolds(const Order& folds) {
    Order order = OriginsOf(Loops());
    size_t settled = 0;
    const auto first = std::ranges::find_if(order, [&](Origin origin) {
      const PlannedLoop& loop = plan_.loops[plan_.Position(origin)];
      return WasFold(loop) && (loop.is_partial || origin != folds[settled++]);
    });
    if (first == order.end()) return true;
    std::stable_sort(first, order.end(), [&](Origin a, Origin b) {
      const auto key = [&](Origin origin) {
        const int position = plan_.Position(origin);
        const bool is_fold = WasFold(plan_.loops[position]);
        return std::pair<bool, ptrdiff_t>(is_fold, is_fold ? Rank(folds, origin) : position);
      };
      return key(a) < key(b);
    });
    return Sort(order);
  }

  // Maps are ordered before folds are lifted, so that the loops that start an accumulator come out
  // in the order of those that fill it.
  static int Urgency(const Head& outer, const Head& inner) {
    if (outer.op == Op::kFold) return inner.op == Op::kFold ? 2 : 1;
    return inner.op == Op::kFold ? 3 : 0;
  }

  bool Sort(const Order& order) {
    for (;;) {
      const std::vector<Term> loops = Loops();
      if (loops.size() != order.size()) return Fail(order[0], "cannot be brought into this nest");
      const auto rank = [&](size_t i) { return Rank(order, loops[i]->loop.origin); };
      size_t next = 0;
      for (size_t i = 1; i < loops.size(); ++i) {
        if (rank(i) > rank(i - 1)) continue;
        if (next == 0 ||
            Urgency(*loops[i - 1], *loops[i]) < Urgency(*loops[next - 1], *loops[next])) {
          next = i;
        }
      }
      if (next == 0) return true;
      if (!Swap(loops, next)) return false;
    }
  }

  bool Swap(std::span<const Term> loops, size_t position) {
    const Node& outer = *loops[position - 1];
    const Node& inner = *loops[position];
    const auto is_pair = [&](const Head& a, const Head& b) {
      return a.loop.origin == outer.loop.origin && b.loop.origin == inner.loop.origin;
    };
    std::vector<Head> heads = HeadsOf(loops);
    std::swap(heads[position - 1], heads[position]);
    if (draft_.Reach(Guide(heads), SwapRules(is_pair), cost_)) return true;
    return Fail(inner.loop.origin, absl::StrCat("cannot move outside `", LoopText(outer),
                                                "`: ", WhyFixed(outer, inner)));
  }

  static std::string WhyFixed(const Node& outer, const Node& inner) {
    if (outer.op != Op::kFold) {
      return inner.limit().Mentions(outer.bound())
                 ? "it is a finer piece of the same loop"
                 : "a condition, a view or a buffer stands between them";
    }
    if (inner.op != Op::kFold) {
      return "each step of the reduction depends on more of the last than one element";
    }
    if (!outer.loop.associative || !inner.loop.associative) {
      return "the order of the steps of a `reduceSeq` is fixed";
    }
    return "the order of a reduction is fixed, unless both loops add to one accumulator by "
           "`add`, `mul`, `min` or `max`";
  }

  bool Fail(Origin origin, const std::string& problem) {
    const auto is_wanted = [](const PlannedLoop& loop) { return loop.wanted != nullptr; };
    auto blamed = std::ranges::find_if(plan_.loops, [&](const PlannedLoop& loop) {
      return is_wanted(loop) && (loop.origin() == origin || loop.source == origin);
    });
    if (blamed == plan_.loops.end()) blamed = std::ranges::find_if(plan_.loops, is_wanted);
    const Term loop = FindLoop(draft_.term(), origin);
    obstacle = {.place = blamed == plan_.loops.end() ? Span{} : blamed->wanted->place,
                .cause = absl::StrCat(loop ? "`" + LoopText(*loop) + "`" : "a loop", " ", problem),
                .phase = Obstacle::Phase::kOrder,
                .closest = draft_.term()};
    return false;
  }

  Draft& draft_;
  const Plan& plan_;
  Order origins_;
  TermCost cost_;
};

}  // namespace

bool IsArranged(const Term& term, const Plan& plan) {
  const auto is_done = [](const Term& loop, const PlannedLoop& planned) {
    const LoopInfo& how = planned.head.loop;
    return loop->loop.origin == how.origin && loop->loop.kind == how.kind &&
           loop->loop.dimension == how.dimension &&
           (loop->op == Op::kFold) == (planned.head.op == Op::kFold);
  };
  return std::ranges::equal(FindLoops(term, plan.Origins()), plan.loops, is_done);
}

std::optional<Obstacle> ArrangeByGuides(Draft& draft, const Plan& plan) {
  if (IsArranged(draft.term(), plan)) return std::nullopt;
  Arranger arranger(draft, plan);
  return arranger.Run() ? std::nullopt : std::optional(std::move(arranger.obstacle));
}

bool ArrangeAtOnce(Draft& draft, const Plan& plan, std::span<const TermRule> more,
                   const Sketch& goal) {
  const Order folds = FoldOrder(plan, true);
  const auto is_pending = [&](const Head& loop) {
    return loop.op == Op::kFold && plan.loops[plan.Position(loop.loop.origin)].is_partial;
  };
  const auto is_inverted = [&](const Head& outer, const Head& inner) {
    const int above = plan.Position(outer.loop.origin);
    const int below = plan.Position(inner.loop.origin);
    if (above < 0 || below < 0 || outer.loop.auxiliary != inner.loop.auxiliary) return false;
    if (!is_pending(outer) && !is_pending(inner)) return below < above;
    return outer.op == inner.op && Rank(folds, inner.loop.origin) < Rank(folds, outer.loop.origin);
  };
  const auto is_ready = [&](const Term& fold) {
    if (plan.Position(fold->loop.origin) < 0 || !is_pending(*fold)) return false;
    if (!loops::Monoid::Of(*fold)) return true;
    return std::all_of(folds.begin() + Rank(folds, fold->loop.origin), folds.end(),
                       [&](Origin inner) { return FindLoop(fold, inner) != nullptr; });
  };
  std::vector<TermRule> rules = SwapRules(is_inverted);
  rules.push_back(SplitRule(plan, [](Origin /*origin*/) { return true; }));
  rules.insert(rules.end(), {LowerRule(plan), MergeRule(plan), PartialRule(is_ready)});
  rules.insert(rules.end(), more.begin(), more.end());
  return draft.Reach(goal, rules, Unsettled(plan));
}

}  // namespace sketchsat::planner
