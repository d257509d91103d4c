#include "sketchsat/egraph/runner.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "sketchsat/egraph/internal/rewriter.h"
#include "sketchsat/egraph/internal/store.h"
#include "sketchsat/egraph/internal/watch.h"

namespace sketchsat::egraph {
namespace {

void Add(PhaseSeconds& sum, const PhaseSeconds& more) {
  sum.match += more.match;
  sum.apply += more.apply;
  sum.rebuild += more.rebuild;
  sum.goal += more.goal;
}

void Add(RuleReport& sum, const RuleReport& more) {
  sum.matches += more.matches;
  sum.applications += more.applications;
  sum.match_seconds += more.match_seconds;
  sum.apply_seconds += more.apply_seconds;
}

size_t Doubled(size_t value, size_t times) {
  for (; times > 0 && value <= SIZE_MAX / 4; --times) value *= 2;
  return value;
}

class Runner {
 public:
  Runner(EGraph& graph, std::span<const Rule> rules, Budget& budget, const RunOptions& options)
      : graph_(graph),
        rules_(rules),
        budget_(budget),
        options_(options),
        workers_(options.threads),
        watch_(graph, budget, options),
        rewriter_(graph, workers_, watch_),
        states_(rules.size()) {
    report_.rules.reserve(rules.size());
    for (const Rule& rule : rules) report_.rules.push_back({rule.name()});
  }

  RunReport Run() && {
    const double start = watch_.now();
    report_.stop = Search();
    report_.seconds = watch_.now() - start;
    report_.nodes = graph_.node_count();
    report_.classes = graph_.class_count();
    for (const IterationReport& iteration : report_.iterations) {
      report_.applications += iteration.applications;
      Add(report_.phases, iteration.phases);
    }
    return std::move(report_);
  }

 private:
  struct RuleState {
    uint32_t since = 0;  // the first epoch that the rule has not seen
    size_t bans = 0;
    size_t sits_out = 0;  // iterations
  };

  StopReason Search() {
    if (RebuildAndAsk(report_.phases)) return StopReason::kFound;
    while (true) {
      if (const auto stop = watch_.stop()) return *stop;
      if (graph_.node_count() > budget_.limits().nodes) return StopReason::kNodeLimit;
      if (report_.iterations.size() >= budget_.limits().iterations) {
        return StopReason::kIterationLimit;
      }
      if (!watch_.Proceed()) continue;

      watch_.BeginIteration();
      IterationReport& iteration = report_.iterations.emplace_back();
      const size_t changes = graph_.store().changes();
      const bool complete = ApplyRules(iteration);
      const bool changed = graph_.store().changes() != changes;
      const bool found = changed && RebuildAndAsk(iteration.phases);
      iteration.nodes = graph_.node_count();
      iteration.classes = graph_.class_count();
      watch_.TellProgress();
      if (found) return StopReason::kFound;
      if (changed || watch_.stop()) continue;
      if (complete) return StopReason::kSaturated;
      for (RuleState& state : states_) state.sits_out = 0;  // nothing else is left to do
    }
  }

  // Returns whether the goal holds.
  bool RebuildAndAsk(PhaseSeconds& phases) {
    const double start = watch_.now();
    graph_.store().Rebuild(workers_, &budget_);
    const double rebuilt = watch_.now();
    phases.rebuild += rebuilt - start;
    watch_.OnRebuilt(rebuilt - start);
    if (!options_.goal ||
        watch_.stop().value_or(StopReason::kNodeLimit) != StopReason::kNodeLimit) {
      return false;
    }
    const bool found = options_.goal(graph_);
    phases.goal += watch_.now() - rebuilt;
    watch_.NoteFailures();
    return found;
  }

  // Returns whether every rule took part.
  bool ApplyRules(IterationReport& iteration) {
    bool complete = true;
    for (size_t i = 0; i < rules_.size() && !watch_.stop(); ++i) {
      const CompiledRule& rule = rules_[i].compiled();
      RuleState& state = states_[i];
      if (SitsOut(rule, state)) {
        complete = false;
        continue;
      }
      RuleReport part;
      rewriter_.Apply(rule, state.since, part);
      if (rule.revisit == Revisit::kOnChange) state.since = graph_.store().epoch();

      Add(report_.rules[i], part);
      iteration.applications += part.applications;
      iteration.phases.match += part.match_seconds;
      iteration.phases.apply += part.apply_seconds;
    }
    watch_.NoteFailures();
    return complete;
  }

  bool SitsOut(const CompiledRule& rule, RuleState& state) {
    if (!options_.backoff) return false;
    if (state.sits_out > 0) {
      --state.sits_out;
      return true;
    }
    const size_t limit = Doubled(std::max<size_t>(options_.backoff->match_limit, 1), state.bans);
    if (!rewriter_.HasMoreMatches(rule, state.since, limit)) return watch_.stop().has_value();
    state.sits_out = Doubled(options_.backoff->ban_length, state.bans++);
    return true;
  }

  EGraph& graph_;
  std::span<const Rule> rules_;
  Budget& budget_;
  const RunOptions& options_;
  Workers workers_;
  Watch watch_;
  Rewriter rewriter_;
  std::vector<RuleState> states_;
  RunReport report_;
};

}  // namespace

void RunReport::Append(const RunReport& later) {
  stop = later.stop;
  seconds += later.seconds;
  nodes = later.nodes;
  classes = later.classes;
  applications += later.applications;
  Add(phases, later.phases);
  iterations.insert(iterations.end(), later.iterations.begin(), later.iterations.end());
  for (const RuleReport& rule : later.rules) {
    const auto same = std::ranges::find(rules, rule.name, &RuleReport::name);
    Add(same == rules.end() ? rules.emplace_back(RuleReport{rule.name}) : *same, rule);
  }
}

RunReport Run(EGraph& graph, std::span<const Rule> rules, Budget& budget,
              const RunOptions& options) {
  return Runner(graph, rules, budget, options).Run();
}

}  // namespace sketchsat::egraph
