#include "sketchsat/egraph/internal/rewriter.h"

#include <algorithm>
#include <utility>

#include "sketchsat/egraph/internal/proofs.h"
#include "sketchsat/egraph/internal/store.h"

namespace sketchsat::egraph {
namespace {

constexpr size_t kMaxLanes = 16;
constexpr size_t kRootsPerLane = 1024;
constexpr size_t kLanesForThreads = 8;  // fewer would not repay starting them

// A callback may take any time, so the clock is read after this many.
constexpr size_t kCallsPerCheck = 8;

// Calls `visit` with the roots of each operator at which the rule may match, until it returns
// false.
template <typename Visit>
void ForEachTask(const Index& index, const CompiledRule& rule, uint32_t since, Visit visit) {
  const bool anywhere = rule.match.front().test == MatchStep::Test::kFirstOfClass;
  const bool hopeless =
      std::any_of(rule.match.begin() + 1, rule.match.end(),
                  [&](const auto& step) { return index.PositionsOf(step.op).empty(); });
  if (hopeless) return;
  for (size_t i = 0; i < (anywhere ? index.operator_bound() : rule.roots.size()); ++i) {
    const auto roots = index.PositionsOf(anywhere ? static_cast<Operator>(i) : rule.roots[i]);
    if (!roots.empty() && !visit(Matcher::Task{&index, &rule, roots, since})) return;
  }
}

}  // namespace

size_t Rewriter::Width(const CompiledRule& rule) const {
  const bool full = rule.apply || rule.condition || graph_.store().proofs() != nullptr;
  return full ? rule.full_width : rule.nodes;
}

bool Rewriter::HasMoreMatches(const CompiledRule& rule, uint32_t since, size_t than) {
  if (lanes_.empty()) lanes_.resize(1);
  Lane& lane = lanes_.front();
  lane.found.width = 1;
  size_t matches = 0;
  ForEachTask(graph_.store().index(), rule, since, [&](const Matcher::Task& task) {
    lane.matcher.Start(task, 0);
    while (!lane.matcher.done() && matches <= than && watch_.Proceed()) {
      lane.matcher.Fill(lane.found);
      matches += lane.found.count;
    }
    return lane.matcher.done();
  });
  return matches > than;
}

void Rewriter::Apply(const CompiledRule& rule, uint32_t since, RuleReport& report) {
  ForEachTask(graph_.store().index(), rule, since, [&](const Matcher::Task& task) {
    const double start = watch_.now();
    const double applying_before = report.apply_seconds;
    ApplyAt(task, report);
    report.match_seconds += watch_.now() - start - (report.apply_seconds - applying_before);
    return !watch_.stop();
  });
}

void Rewriter::ApplyAt(Matcher::Task task, RuleReport& report) {
  const bool twice = task.rule->build.size() > 1 && task.roots.size() > kRootsPerLane;
  wanted_ = twice ? Wanted::kShallow : Wanted::kAll;
  RunLanes(task, report);
  if (!twice) return;

  std::vector<uint32_t> roots;
  for (Lane& lane : lanes_) {
    roots.insert(roots.end(), lane.deferred.begin(), lane.deferred.end());
    lane.deferred.clear();
  }
  if (roots.empty() || watch_.stop()) return;
  if (wanted_ == Wanted::kShallow) wanted_ = Wanted::kDeep;
  task.roots = roots;
  const size_t matches = report.matches;
  RunLanes(task, report);
  report.matches = matches;
}

bool Rewriter::RunRound(const CompiledRule& rule, size_t lanes, RuleReport& report) {
  bool applied = false;
  const auto job = [&](size_t i) {
    if (i == 0) {
      applied = ApplyReady(rule, lanes, report);
    } else {
      Find(rule, lanes_[i - 1]);
    }
  };
  // A native rule that matches single nodes leaves the lanes next to nothing to do.
  const bool light = rule.apply && rule.match.size() == 1;
  if (lanes < kLanesForThreads || light) {
    for (size_t i = 0; i <= lanes; ++i) job(i);
  } else {
    workers_.Run(lanes + 1, job);
  }
  while (!applied) {
    if (!watch_.stop()) watch_.CountNodes(workers_);
    if (watch_.stop()) return false;
    wanted_ = Wanted::kAll;  // counting repairs nodes, which may make a deep match look shallow
    job(0);
  }
  return true;
}

void Rewriter::RunLanes(Matcher::Task task, RuleReport& report) {
  const CompiledRule& rule = *task.rule;
  task.lanes = std::clamp<size_t>(task.roots.size() / kRootsPerLane, 1, kMaxLanes);
  if (lanes_.size() < task.lanes) lanes_.resize(task.lanes);
  const std::span<Lane> lanes(lanes_.data(), task.lanes);
  for (size_t i = 0; i < lanes.size(); ++i) {
    lanes[i].matcher.Start(task, i);
    lanes[i].found.width = lanes[i].ready.width = Width(rule);
    lanes[i].ready.count = lanes[i].applied = 0;
  }
  while (RunRound(rule, lanes.size(), report)) {
    size_t rows = 0;
    bool done = true;
    for (Lane& lane : lanes) {
      report.matches += lane.matches;
      std::swap(lane.found, lane.ready);
      lane.applied = 0;
      rows += lane.ready.count;
      done = done && lane.matcher.done();
    }
    if (done && rows == 0) return;
    const size_t more_nodes = rows * rule.build.size();
    if (!watch_.Proceed(more_nodes)) return;
    graph_.store().nodes().Reserve(more_nodes, workers_);
  }
}

void Rewriter::Find(const CompiledRule& rule, Lane& lane) const {
  lane.matcher.Fill(lane.found);
  lane.matches = lane.found.count;
  if (!rule.apply) Sift(graph_.store(), rule, wanted_, lane.found, lane.deferred);
}

bool Rewriter::ApplyReady(const CompiledRule& rule, size_t lanes, RuleReport& report) {
  for (Lane& lane : std::span(lanes_.data(), lanes)) {
    if (lane.applied == lane.ready.count) continue;
    const double start = watch_.now();
    const bool finished = rule.apply || rule.condition ? CallOnRows(rule, lane, report)
                                                       : RewriteRows(rule, lane, report);
    report.apply_seconds += watch_.now() - start;
    if (!finished) return false;
  }
  return true;
}

bool Rewriter::RewriteRows(const CompiledRule& rule, Lane& lane, RuleReport& report) {
  while (lane.applied < lane.ready.count) {
    const size_t room = watch_.NodeRoom();
    if (room == 0) return false;
    const size_t fitting = room / (rule.build.size() + 1) + 1;
    const size_t count = std::min({kBlockRows, lane.ready.count - lane.applied, fitting});
    report.applications += Rewrite(graph_.store(), rule, lane.ready, lane.applied, count);
    lane.applied += count;
  }
  return true;
}

bool Rewriter::CallOnRows(const CompiledRule& rule, Lane& lane, RuleReport& report) {
  Store& store = graph_.store();
  for (; lane.applied < lane.ready.count; ++lane.applied) {
    if (watch_.NodeRoom() == 0) return false;
    if ((lane.applied + 1) % kCallsPerCheck == 0 && !watch_.Proceed()) return false;
    const uint32_t* row = lane.ready[lane.applied];
    if (rule.condition) {
      if (!rule.condition(graph_, rule.View(row))) continue;
      report.applications += Rewrite(store, rule, lane.ready, lane.applied, 1);
      continue;
    }
    const size_t changes = store.changes();
    if (Proofs* proofs = store.proofs()) proofs->BeginNative(rule, row);
    rule.apply(graph_, rule.View(row));
    if (Proofs* proofs = store.proofs()) proofs->EndNative();
    if (store.changes() != changes) ++report.applications;
  }
  return true;
}

}  // namespace sketchsat::egraph
