#include "sketchsat/search/auto/auto.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/gpu/timing.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/auto/calls.h"
#include "sketchsat/search/auto/gpu/nests.h"
#include "sketchsat/search/auto/placements.h"
#include "sketchsat/search/planner/wanted.h"
#include "sketchsat/search/prediction.h"

namespace sketchsat::autoloops {
namespace {

// A proposal's time is predicted from numbers that stand in for its loops. If the real loops are
// predicted to take more than this much of that, the planner has made something else of it.
constexpr double kAsProposed = 1.3;
constexpr size_t kMostPlanned = 5;
// The planner goes through the whole program for each nest of a sequence.
constexpr size_t kMostNests = 100;
constexpr int64_t kNodesInGpuTries = 16000;
constexpr int64_t kMostGpuTries = 48;
// A slow machine makes fewer tries rather than fail.
constexpr double kShareOfTimeLimit = 0.6;
constexpr double kFasterOnGpu = 0.97;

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

// Tells the alternatives of a sketch apart.
std::set<Sketch> PartsOf(const planner::Planned& nest) {
  std::set<Sketch> parts;
  for (const auto& [loop, part] : nest.draft.Parts()) parts.insert(part);
  return parts;
}

// Warnings are to point at the user's own loops.
void AssignUsersLoops(planner::Draft& draft, const std::set<Sketch>& users_loops) {
  for (const auto& [loop, part] : draft.Parts()) {
    for (const Sketch& users : users_loops) {
      if (part->loop.kind == users->loop.kind && part->sizes == users->sizes) {
        draft.Assign(loop, users);
      }
    }
  }
}

std::vector<RunnerUp> RunnersUp(std::span<const Proposal> proposals,
                                const std::optional<WrittenSketch>& chosen) {
  std::vector<RunnerUp> others;
  for (const Proposal& proposal : proposals) {
    const auto is_same = [&](const WrittenSketch& x) { return x.Text() == proposal.sketch.Text(); };
    if (others.size() == kMostRunnersUp) break;
    if ((chosen && is_same(*chosen)) || std::ranges::any_of(others, is_same, &RunnerUp::sketch)) {
      continue;
    }
    others.push_back({proposal.sketch, proposal.seconds});
  }
  return others;
}

// The fastest of `nest`, which has just what the user's sketch asks for, and the proposals for it.
planner::Planned Completed(StageContext& context, const Program& program, const Term& unscheduled,
                           planner::Planned nest) {
  const auto seconds_of = [&](const planner::Planned& planned) {
    return PredictedSeconds(context.search, program, planned.draft.term());
  };
  const size_t nests = nest.draft.ChainsIn(nest.draft.term()).size();
  if (nests > kMostNests) {
    context.NoteCap(
        absl::StrCat("`auto` leaves a program of more than ", kMostNests, " nests as it is"));
    return nest;
  }
  std::optional<double> least = seconds_of(nest);
  if (!least) return nest;

  const std::set<Sketch> users_loops = PartsOf(nest);
  std::vector<Proposal> proposals = ProposeSketches(nest.draft, unscheduled);
  // What goes wrong with a proposal is none of the user's business.
  const Obstacle obstacle = context.obstacle;
  const planner::Draft asked = nest.draft;
  const size_t tries = std::min({proposals.size(), kMostPlanned, 2 * kMostNests / (nests + 1)});
  // Gives the time of a sketch, and takes its nest if that is the fastest so far.
  const auto follow = [&](const WrittenSketch& sketch) -> std::optional<double> {
    const Sketch goal = GoalOf(sketch, context.search);
    if (!goal) return std::nullopt;
    const std::vector<std::string> caps = context.report.caps;
    std::vector<planner::Planned> planned = planner::PlanNests(context, program, unscheduled, goal);
    context.report.caps = caps;
    const std::optional<double> seconds =
        IsOnlyReading(planned, goal) ? seconds_of(planned[0]) : std::nullopt;
    if (seconds && seconds < least) {
      least = seconds;
      nest = std::move(planned[0]);
      nest.written = sketch;
    }
    return seconds;
  };
  for (const Proposal& proposal : std::span(proposals).first(tries)) {
    if (least <= proposal.seconds * (nest.written ? kAsProposed : 1)) break;
    follow(proposal.sketch);
  }
  if (!context.search.book.Externs().empty()) {
    // They are listed before the other runners-up, so that a user sees the calls that were found.
    const std::vector<Proposal> calls = ProposeCalls(PlacementForCalls(asked, unscheduled), follow);
    proposals.insert(proposals.begin(), calls.begin(), calls.end());
  }
  context.obstacle = obstacle;
  AssignUsersLoops(nest.draft, users_loops);
  nest.runners_up = RunnersUp(proposals, nest.written);
  return nest;
}

// A program that has loops for a GPU keeps them, unless the sketch speaks of loops itself.
bool IsForGpu(const StageContext& context, const Program& program) {
  const SketchNode& sketch = *context.stage.sketch;
  if (sketch.is_auto && HasGpuLoop(program.body)) return false;
  return context.search.options.gpu != Gpu::kNone ||
         AnyPart(sketch, [](const SketchNode& x) { return SpreadsOverDevice(x.loop.kind); });
}

std::optional<double> SecondsOnGpu(SearchState& search, Program program, const Term& body) {
  program.body = body;
  const auto runs = ir::gpu::DescribeKernels(Specialize(std::move(program), search.params),
                                             search.options.gpu, search.sizes);
  if (!runs) return std::nullopt;
  double seconds = 0;
  for (const ir::gpu::KernelRun& run : *runs) seconds += ir::gpu::SecondsOf(run);
  return seconds;
}

// Like Completed. Every proposal is built, so their number shrinks as the program grows.
planner::Planned CompletedForGpu(StageContext& context, const Program& program,
                                 const Term& unscheduled, planner::Planned nest) {
  const std::set<Sketch> users_loops = PartsOf(nest);
  const Obstacle obstacle = context.obstacle;
  const std::vector<std::string> caps = context.report.caps;
  const std::vector<Placement> placements = GpuPlacements(nest.draft, unscheduled);
  std::optional<double> least = SecondsOnGpu(context.search, program, nest.draft.term());
  int64_t tries = 0;
  double deadline = 0;
  const auto judge = [&](const WrittenSketch& sketch) -> std::optional<double> {
    if (nest.written && context.search.budget.elapsed_seconds() > deadline) tries = 0;
    const Sketch goal = GoalOf(sketch, context.search);
    if (!goal) return std::nullopt;
    std::vector<planner::Planned> planned = planner::PlanNests(context, program, unscheduled, goal);
    if (!IsOnlyReading(planned, goal)) return std::nullopt;
    const std::optional<double> seconds =
        SecondsOnGpu(context.search, program, planned[0].draft.term());
    if (seconds && (!least || *seconds < kFasterOnGpu * *least)) {
      least = seconds;
      nest = std::move(planned[0]);
      nest.written = sketch;
    }
    return seconds;
  };
  std::vector<Proposal> proposals;
  bool is_capped = false;
  for (const Placement& placement : placements) {
    deadline += kShareOfTimeLimit * context.search.budget.limits().seconds /
                static_cast<double>(placements.size());
    tries = std::clamp<int64_t>(kNodesInGpuTries / program.body->nodes / std::ssize(placements), 2,
                                kMostGpuTries);
    std::ranges::move(ProposeForGpu(placement, judge, tries), std::back_inserter(proposals));
    is_capped |= tries <= 0;
  }
  context.obstacle = obstacle;
  context.report.caps = caps;
  if (is_capped) context.NoteCap("`auto` did not try every shape for the program's nests");
  AssignUsersLoops(nest.draft, users_loops);
  std::ranges::stable_sort(proposals, {}, &Proposal::seconds);
  nest.runners_up = RunnersUp(proposals, nest.written);
  return nest;
}

}  // namespace

std::vector<planner::Planned> ChooseNests(StageContext& context, const Program& program,
                                          const Term& unscheduled) {
  std::vector<planner::Planned> asked =
      planner::PlanNests(context, program, unscheduled, context.stage.sketch);
  if (asked.empty() || !asked[0].satisfies) return asked;

  std::vector<planner::Planned> nests;
  std::set<std::set<Sketch>> alternatives;
  for (planner::Planned& nest : asked) {
    if (!nest.satisfies || !alternatives.insert(PartsOf(nest)).second) continue;
    nests.push_back((IsForGpu(context, program) ? CompletedForGpu : Completed)(
        context, program, unscheduled, std::move(nest)));
  }
  return nests;
}

}  // namespace sketchsat::autoloops
