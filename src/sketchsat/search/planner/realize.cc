#include "sketchsat/search/planner/realize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/stores.h"
#include "sketchsat/search/planner/unguided.h"

namespace sketchsat::planner {
namespace {

// How many readings of a sketch that leaves something open are handed to the cost.
constexpr size_t kMaxReadings = 4;
// Plans that fail mostly fail for one reason, so few are tried.
constexpr size_t kMaxFailedPlans = 8;

bool LeavesOpen(const Plan& plan) {
  return std::ranges::any_of(
      plan.loops, [](const PlannedLoop& loop) { return !loop.wanted || !loop.wanted->sizes[0]; });
}

class Realizer {
 public:
  Realizer(StageContext& context, moves::Inline::Where where) : context_(context), where_(where) {}

  // Follows the likeliest plans for the nest, until `most` have succeeded.
  std::vector<Draft> All(const Draft& start, const WantedNest& wanted, Scope& scope, size_t most) {
    const WantedNest branch = FirstBranch(wanted);
    Scope where = scope;
    where.in_sequence |= !wanted.parts.empty();
    Obstacle obstacle;
    const std::vector<Plan> plans = PlanNest(start, branch, where, obstacle);
    if (plans.empty()) context_.obstacle.KeepFurthest(obstacle, start.term());
    std::vector<Draft> drafts;
    std::vector<const Plan*> done;
    std::vector<LoopId> taken = scope.taken;
    size_t failures = 0;
    for (const Plan& plan : plans) {
      if (!done.empty() && (plan.drawbacks > done[0]->drawbacks || !LeavesOpen(*done[0]))) break;
      // Loops that the sketch cannot tell apart keep their order, whatever it costs.
      const auto is_twin = [&](const Plan* other) {
        return plan.HasSameLoops(*other) && WantedOrder(plan) != WantedOrder(*other);
      };
      if (std::ranges::any_of(done, is_twin)) continue;
      if (drafts.size() == most || failures == kMaxFailedPlans) {
        context_.NoteCap("only the likeliest readings of what the sketch leaves open were tried");
        break;
      }
      Draft draft = start;
      Scope claimed = scope;
      if (Follow(draft, plan, wanted, branch, claimed)) {
        if (done.empty()) taken = claimed.taken;
        drafts.push_back(std::move(draft));
        done.push_back(&plan);
      } else {
        ++failures;
      }
    }
    scope.taken = std::move(taken);
    return drafts;
  }

 private:
  static std::vector<LoopId> WantedOrder(const Plan& plan) {
    std::vector<LoopId> order;
    for (const PlannedLoop& loop : plan.loops) {
      if (loop.wanted) order.push_back(loop.id);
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
    if (std::optional<Obstacle> obstacle = context_.search.options.guides
                                               ? Arrange(draft, plan)
                                               : ArrangeBySaturation(draft, plan, wanted, scope)) {
      context_.obstacle.KeepFurthest(*std::move(obstacle), draft.term());
      return false;
    }
    return Complete(draft, plan, wanted, 0, scope);
  }

  // Does what is left of a nest whose loops, below `above` wanted ones, are arranged as planned.
  bool Complete(Draft& draft, const Plan& plan, const WantedNest& wanted, size_t above,
                Scope& scope) {
    const size_t level = above + wanted.loops.size();
    const size_t depth = plan.Depth(level);
    if (!wanted.parts.empty()) {
      Scope inner = scope;
      inner.in_sequence = true;
      if (depth > 0) inner.anchor.loop = plan.loops[depth - 1].id;
      if (!Complete(draft, plan, wanted.parts[0], level, inner)) return false;
      for (const WantedNest& part : std::span(wanted.parts).subspan(1)) {
        if (First(draft, part, inner)) continue;
        // It may spell out the loops that finish a reduction.
        draft.IdentifyLoops(/*reveal=*/true);
        if (!First(draft, part, inner)) return false;
      }
      scope.taken = inner.taken;
    }
    if (scope.in_sequence) Claim(draft, plan, plan.Depth(above), depth, scope);
    std::vector<LoopId> placed;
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
      const LoopId pair[] = {plan.loops[i - 1].id, plan.loops[i].id};
      const auto is_shared = [&] {
        const std::vector<Term> loops = FindLoops(draft.term(), pair);
        return !loops.empty() && loops[0]->op != Op::kFold &&
               draft.ChainsIn(loops[0]).size() > draft.ChainsIn(loops[1]).size();
      };
      while (is_shared() && draft.Try(moves::Distribute{pair[0], pair[1]})) {
      }
    }
    draft.IdentifyLoops();
    if (begin < end) scope.taken.push_back(plan.loops[end - 1].id);
  }

  // Takes a buffer that the term has for the store, or else makes one; then plans its producer.
  bool Place(Draft& draft, const WantedStore& store, const Anchor& anchor,
             std::vector<LoopId>& placed) {
    if (const LoopId first = FindStore(draft, store, anchor, placed); first != LoopId::kNone) {
      Scope scope = {.anchor = {.buffer = first}};
      if (First(draft, store.producer, scope)) {
        placed.push_back(first);
        return true;
      }
    }
    Obstacle obstacle;
    const std::optional<LoopId> first = PlaceStore(draft, store, anchor, where_, obstacle);
    if (!first) {
      context_.obstacle.KeepFurthest(std::move(obstacle), draft.term());
      return false;
    }
    placed.push_back(*first);
    Scope scope = {.anchor = {.buffer = *first}};
    return First(draft, store.producer, scope);
  }

  StageContext& context_;
  moves::Inline::Where where_;
};

}  // namespace

std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted,
                           moves::Inline::Where where) {
  Scope everywhere;
  return Realizer(draft.context(), where).All(draft, wanted, everywhere, kMaxReadings);
}

}  // namespace sketchsat::planner
