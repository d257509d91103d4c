#include "sketchsat/search/planner/realize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/gates.h"
#include "sketchsat/search/planner/stores.h"

namespace sketchsat::planner {
namespace {

// Plans that fail mostly fail for one reason, so few are tried.
constexpr size_t kMaxFailedPlans = 8;

bool LeavesOpen(const Plan& plan) {
  return std::ranges::any_of(
      plan.loops, [](const PlannedLoop& loop) { return !loop.wanted || !loop.wanted->sizes[0]; });
}

class Realizer {
 public:
  explicit Realizer(Obstacle& obstacle) : furthest_(obstacle) {}

  std::vector<Draft> All(const Draft& start, const WantedNest& wanted, Scope& scope, size_t most) {
    const WantedNest branch = FirstBranch(wanted);
    Scope where = scope;
    where.in_sequence |= !wanted.parts.empty();
    Obstacle obstacle;
    const std::vector<Plan> plans = PlanNest(start.term(), branch, where, obstacle);
    if (plans.empty()) NoteObstacle(furthest_, obstacle, start.term());
    std::vector<Draft> drafts;
    std::vector<const Plan*> done;
    std::vector<Origin> taken = scope.taken;
    size_t failures = 0;
    for (const Plan& plan : plans) {
      if (!done.empty() && (plan.drawbacks > done[0]->drawbacks || !LeavesOpen(*done[0]))) break;
      // Loops that the sketch cannot tell apart keep their order, whatever it costs.
      const auto is_twin = [&](const Plan* other) {
        return plan.HasSameLoops(*other) && WantedOrder(plan) != WantedOrder(*other);
      };
      if (std::ranges::any_of(done, is_twin)) continue;
      Draft draft = start;
      Scope claimed = scope;
      if (Follow(draft, plan, wanted, branch, claimed)) {
        if (done.empty()) taken = claimed.taken;
        drafts.push_back(std::move(draft));
        done.push_back(&plan);
      } else {
        ++failures;
      }
      if (drafts.size() == most || failures == kMaxFailedPlans || start.context().stopped()) break;
    }
    scope.taken = std::move(taken);
    return drafts;
  }

 private:
  static std::vector<Origin> WantedOrder(const Plan& plan) {
    std::vector<Origin> order;
    for (const PlannedLoop& loop : plan.loops) {
      if (loop.wanted) order.push_back(loop.origin());
    }
    return order;
  }

  bool First(Draft& draft, const WantedNest& wanted, Scope& scope) {
    if (wanted.loops.empty() && wanted.stores.empty() && wanted.parts.empty()) return true;
    std::vector<Draft> drafts = All(draft, wanted, scope, 1);
    if (!drafts.empty()) draft = std::move(drafts[0]);
    return !drafts.empty();
  }

  bool Follow(Draft& draft, const Plan& plan, const WantedNest& wanted, const WantedNest& branch,
              Scope& scope) {
    for (const WantedStore& store : branch.stores) HoistDefinition(draft, store, plan);
    if (!draft.context().options.guides) {
      if (!Saturate(draft, plan, wanted, scope)) return false;
    } else if (std::optional<Obstacle> obstacle = ArrangeByGuides(draft, plan)) {
      NoteObstacle(furthest_, *std::move(obstacle), draft.term());
      return false;
    }
    return Complete(draft, plan, wanted, 0, scope);
  }

  // Without guides: the loops, and the stores too if all are of inputs, in one e-graph.
  bool Saturate(Draft& draft, const Plan& plan, const WantedNest& wanted, const Scope& scope) {
    const auto is_new_copy = [&](const WantedStore& store) {
      return store.is_input && !Any(draft.term(), [](const Node& x) { return x.op == Op::kStore; });
    };
    const bool stages = wanted.parts.empty() && std::ranges::all_of(wanted.stores, is_new_copy);
    if ((!stages || wanted.stores.empty()) && IsArranged(draft.term(), plan)) return true;
    Obstacle obstacle = {.place = wanted.loops.empty() ? Span{} : wanted.loops[0]->place,
                         .cause = "no rule leads to this nest",
                         .fix = "leave out --no-guides to learn which step fails",
                         .phase = Obstacle::Phase::kOrder};
    std::vector<TermRule> rules;
    std::vector<Origin> inside;
    Sketch goal;
    Origin first = NextOrigin(draft.term());
    size_t stores = stages ? wanted.stores.size() : 0;
    for (size_t depth = plan.loops.size() + 1; depth-- > 0;) {
      for (; stores > 0 && plan.Depth(wanted.stores[stores - 1].level) == depth; --stores) {
        const WantedStore& store = wanted.stores[stores - 1];
        const auto ready = [inside, &plan, depth](const Term& body) {
          const auto holds = [&](Origin origin) { return FindLoop(body, origin) != nullptr; };
          return std::ranges::all_of(inside, holds) &&
                 std::ranges::none_of(std::span(plan.loops).first(depth), holds,
                                      &PlannedLoop::origin);
        };
        rules.push_back(StageRule(store, AnchorOf(store, plan, scope), first, ready, obstacle));
        goal = StoreGuide(store, first, goal);
        inside.push_back(std::exchange(first, first + kOriginSpacing * kOriginSpacing));
      }
      if (depth == 0) break;
      goal = LoopSketch(plan.loops[depth - 1].head, goal);
      inside.push_back(plan.loops[depth - 1].origin());
    }
    if (ArrangeAtOnce(draft, plan, rules, goal)) return true;
    NoteObstacle(furthest_, std::move(obstacle), draft.term());
    return false;
  }

  // Does what is left of a nest whose loops, below `above` wanted ones, are arranged as planned.
  bool Complete(Draft& draft, const Plan& plan, const WantedNest& wanted, size_t above,
                Scope& scope) {
    const size_t level = above + wanted.loops.size();
    const size_t depth = plan.Depth(level);
    if (!wanted.parts.empty()) {
      Scope inner = scope;
      inner.in_sequence = true;
      if (depth > 0) inner.below = plan.loops[depth - 1].origin();
      if (!Complete(draft, plan, wanted.parts[0], level, inner)) return false;
      for (const WantedNest& part : std::span(wanted.parts).subspan(1)) {
        if (First(draft, part, inner)) continue;
        // It may spell out the loops that finish a reduction.
        draft.Relabel(SeparateCopies(draft.term(), true));
        if (!First(draft, part, inner)) return false;
      }
      scope.taken = inner.taken;
    }
    if (scope.in_sequence) Claim(draft, plan, plan.Depth(above), depth, scope);
    std::vector<Origin> placed;
    for (size_t i = wanted.stores.size(); i-- > 0;) {
      WantedStore store = wanted.stores[i];
      store.level += above;
      if (!Place(draft, store, AnchorOf(store, plan, scope), placed)) return false;
    }
    return true;
  }

  // Gives a nest of a sequence its loops for itself, by fission where it shares them.
  static void Claim(Draft& draft, const Plan& plan, size_t begin, size_t end, Scope& scope) {
    while (begin < end && !plan.loops[begin].wanted) ++begin;
    for (size_t i = end; i-- > begin + 1;) {
      const auto is_pair = [&](const Head& outer, const Head& inner) {
        return outer.loop.origin == plan.loops[i - 1].origin() && outer.op != Op::kFold &&
               inner.loop.origin == plan.loops[i].origin();
      };
      const auto is_shared = [&] {
        const Origin pair[] = {plan.loops[i - 1].origin(), plan.loops[i].origin()};
        const std::vector<Term> loops = FindLoops(draft.term(), pair);
        return !loops.empty() && ChainsOf(loops[0]).size() > ChainsOf(loops[1]).size();
      };
      while (is_shared() && draft.Apply(DistributeRule(is_pair))) {
      }
    }
    draft.Relabel(SeparateCopies(draft.term()));
    if (begin < end) scope.taken.push_back(plan.loops[end - 1].origin());
  }

  bool Place(Draft& draft, const WantedStore& store, const Anchor& anchor,
             std::vector<Origin>& placed) {
    if (const Origin first = FindStore(draft.term(), store, anchor, placed); first != 0) {
      Scope scope = {.producer = first};
      if (First(draft, store.producer, scope)) {
        placed.push_back(first);
        return true;
      }
    }
    Obstacle obstacle;
    const std::optional<Origin> first = PlaceStore(draft, store, anchor, obstacle);
    if (!first) {
      NoteObstacle(furthest_, std::move(obstacle), draft.term());
      return false;
    }
    placed.push_back(*first);
    Scope scope = {.producer = *first};
    return First(draft, store.producer, scope);
  }

  Obstacle& furthest_;
};

}  // namespace

void NoteObstacle(Obstacle& furthest, Obstacle obstacle, const Term& closest) {
  if (obstacle.phase <= furthest.phase) return;
  furthest = std::move(obstacle);
  if (!furthest.closest) furthest.closest = closest;
}

std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted, size_t most,
                           Obstacle& obstacle) {
  Scope everywhere;
  return Realizer(obstacle).All(draft, wanted, everywhere, most);
}

}  // namespace sketchsat::planner
