#include "sketchsat/search/auto/auto.h"

#include <algorithm>

#include "sketchsat/search/auto/placements.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/prediction.h"

namespace sketchsat::autoloops {
namespace {

// A proposal's time is predicted from numbers that stand in for its loops. If the real loops are
// predicted to take more than this much of that, the planner has made something else of it.
constexpr double kAsProposed = 1.3;
constexpr size_t kMostPlanned = 5;

// Whether the sketch speaks of all the loops of the one nest that it leads to. Otherwise it might
// lead elsewhere at other sizes, or on another machine.
bool IsOnlyReading(std::span<const planner::Planned> planned, const Sketch& goal) {
  if (planned.empty() || !planned[0].satisfies) return false;
  const planner::Draft& draft = planned[0].draft;
  const auto is_alike = [&](const planner::Planned& other) {
    return !other.satisfies || NestText(other.draft.term()) == NestText(draft.term());
  };
  return std::ranges::all_of(planned.subspan(1), is_alike) &&
         draft.ChainsIn(draft.term()).size() == planner::CountChains(planner::WantedNests(goal)[0]);
}

}  // namespace

std::vector<planner::Planned> ChooseNest(StageContext& context, const Program& program,
                                         const Term& unscheduled) {
  std::vector<planner::Planned> nests =
      planner::PlanNests(context, program, unscheduled, context.stage.sketch);
  if (nests.empty() || !nests[0].satisfies) return nests;
  nests.erase(nests.begin() + 1, nests.end());
  const auto seconds_of = [&](const planner::Planned& planned) {
    return PredictedSeconds(context.search, program, planned.draft.term());
  };
  std::optional<double> least = seconds_of(nests[0]);
  if (!least) return nests;

  // What goes wrong with a proposal is none of the user's business.
  const Obstacle obstacle = context.obstacle;
  const std::map<LoopId, Sketch> users_loops = nests[0].draft.Parts();
  const std::vector<Proposal> proposals = ProposeSketches(nests[0].draft, unscheduled);
  const std::vector<std::string> caps = context.report.caps;
  const Proposal* chosen = nullptr;
  for (size_t i = 0; i < std::min(proposals.size(), kMostPlanned); ++i) {
    const Proposal& proposal = proposals[i];
    if (*least <= proposal.seconds * (chosen == nullptr ? 1 : kAsProposed)) break;
    const Sketch goal = GoalOf(proposal.sketch, context.search.source);
    if (!goal) continue;
    std::vector<planner::Planned> planned = planner::PlanNests(context, program, unscheduled, goal);
    const std::optional<double> seconds =
        IsOnlyReading(planned, goal) ? seconds_of(planned[0]) : std::nullopt;
    if (std::getenv("AUTO_DEBUG"))
      std::fprintf(stderr, "-- proposed %.1f us, real %.1f us (%d) %s\n%s", proposal.seconds * 1e6,
                   seconds.value_or(0) * 1e6, (int)planned.size(),
                   seconds ? "" : context.obstacle.cause.c_str(), proposal.sketch.Text().c_str());
    context.obstacle = {};
    if (!seconds || *seconds >= *least) continue;
    least = seconds;
    chosen = &proposal;
    nests[0] = std::move(planned[0]);
    nests[0].written = proposal.sketch;
  }
  context.obstacle = obstacle;
  // Warnings are to point at the user's own loops.
  for (const auto& [loop, part] : nests[0].draft.Parts()) {
    for (const auto& [user_loop, user_part] : users_loops) {
      if (part->loop.kind == user_part->loop.kind && part->sizes == user_part->sizes) {
        nests[0].draft.Assign(loop, user_part);
      }
    }
  }
  context.report.caps = caps;

  for (const Proposal& proposal : proposals) {
    std::vector<RunnerUp>& others = nests[0].runners_up;
    const auto is_same = [&](const WrittenSketch& x) { return x.Text() == proposal.sketch.Text(); };
    if (others.size() == kMostRunnersUp || (chosen != nullptr && is_same(chosen->sketch)) ||
        std::ranges::any_of(others, is_same, &RunnerUp::sketch)) {
      continue;
    }
    if (std::getenv("AUTO_DEBUG"))
      std::fprintf(stderr, "-- other %.1f us %s\n", proposal.seconds * 1e6,
                   proposal.sketch.Text().c_str());
    others.push_back({proposal.sketch, proposal.seconds});
  }
  return nests;
}

}  // namespace sketchsat::autoloops
