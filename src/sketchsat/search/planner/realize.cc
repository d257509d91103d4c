#include "sketchsat/search/planner/realize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/calls.h"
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
    std::vector<Plan> plans = PlanNest(start, branch, where, obstacle);
    if (plans.empty()) context_.obstacle.KeepFurthest(obstacle, start.term());
    if (most == 1) PreferWholeVectors(plans);

    std::vector<Draft> drafts;
    std::vector<const Plan*> done;
    std::vector<LoopId> taken = scope.taken;
    size_t failures = 0;
    for (const Plan& plan : plans) {
      if (!done.empty() && plan.drawbacks > done[0]->drawbacks) break;
      if (!done.empty() && !IsRival(plan, done)) continue;
      if (drafts.size() == most || failures == kMaxFailedPlans) {
        if (most > 1 || drafts.empty())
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

  // Whether the cost should compare a plan with those that have been followed.
  static bool IsRival(const Plan& plan, std::span<const Plan* const> done) {
    if (!LeavesOpen(*done[0]) && plan.unlikely_readings > done[0]->unlikely_readings) return false;
    // Loops that the sketch cannot tell apart keep their order, unless that makes accesses strided.
    return std::ranges::none_of(done, [&](const Plan* other) {
      return plan.HasSameLoops(*other) && plan.strided >= other->strided &&
             (WantedOrder(plan) != WantedOrder(*other) || !LeavesOpen(plan));
    });
  }

  // The cost sees only one reading of a producer, or of a later nest of a sequence.
  static void PreferWholeVectors(std::vector<Plan>& plans) {
    const auto has_lanes = [](const PlannedLoop& loop) { return loop.kind == LoopKind::kVec; };
    if (plans.empty() || std::ranges::none_of(plans[0].loops, has_lanes)) return;
    const auto end = std::ranges::find_if(plans, [&](const Plan& plan) {
      return plan.drawbacks > plans[0].drawbacks ||
             plan.unlikely_readings > plans[0].unlikely_readings ||
             !std::ranges::is_permutation(plan.Sources(), plans[0].Sources());
    });
    std::ranges::stable_sort(plans.begin(), end, {}, &Plan::strided);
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
    for (const PlannedLoop& loop : plan.loops) {
      if (loop.wanted) draft.Assign(loop.id, loop.wanted);
    }
    if (scope.in_sequence || !wanted.parts.empty()) {
      ClaimBeforeTiling(draft, plan, plan.Depth(SharedLevels(wanted)));
    }
    if (std::optional<Obstacle> obstacle = context_.search.options.guides
                                               ? Arrange(draft, plan)
                                               : ArrangeBySaturation(draft, plan, wanted, scope)) {
      context_.obstacle.KeepFurthest(*std::move(obstacle), draft.term());
      return false;
    }
    return Complete(draft, plan, wanted, 0, scope) && CallFits(draft, plan);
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

  // The number of loops that the first nest of a sequence is to share with others.
  static size_t SharedLevels(const WantedNest& nest) {
    return nest.parts.empty() ? 0 : nest.loops.size() + SharedLevels(nest.parts[0]);
  }

  // Makes the first `shared` loops of the plan, and gives the nest what is left of its loops for
  // itself. So it can tile them in its own way, and later nests in theirs.
  static void ClaimBeforeTiling(Draft& draft, const Plan& plan, size_t shared) {
    std::vector<LoopId> ids = plan.Sources();
    const std::vector<Term> sources = FindLoops(draft.term(), ids);
    if (sources.empty() || draft.ChainsIn(sources[0]).size() == 1) return;
    std::ranges::transform(sources, ids.begin(), [](const Term& loop) { return IdOf(*loop); });
    Draft claimed = draft;
    for (size_t i = 0; i < shared; ++i) {
      if (ids.size() <= i) return;
      if (const moves::Split* split = plan.SplitOf(ids[i])) {
        if (!claimed.Try(*split)) return;
        ids[i] = split->pieces.inner;
        ids.insert(ids.begin() + static_cast<ptrdiff_t>(i), split->pieces.outer);
      }
      // Shared loops that are yet to be interchanged must stay around all the nests.
      if (ids[i] != plan.loops[i].id) return;
    }
    if (Unshare(claimed, std::span(ids).subspan(shared))) draft = std::move(claimed);
  }

  // Gives a nest of a sequence its loops for itself, by fission where it shares them.
  static void Claim(Draft& draft, const Plan& plan, size_t begin, size_t end, Scope& scope) {
    while (begin < end && !plan.loops[begin].wanted) ++begin;
    const std::vector<LoopId> ids = plan.Ids();
    Unshare(draft, std::span(ids).subspan(begin, end - begin));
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

std::vector<Draft> Realize(const Draft& draft, const WantedNest& wanted, moves::Inline::Where where,
                           const Anchor& within) {
  Scope scope = {.anchor = within};
  return Realizer(draft.context(), where).All(draft, wanted, scope, kMaxReadings);
}

}  // namespace sketchsat::planner
