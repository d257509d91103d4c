#include "sketchsat/api/tuners.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <numeric>

#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/tune.h"

namespace sketchsat {
namespace {

constexpr char kNestKnob[] = "nest";
constexpr double kProposalsBudget = 30;
// Of the budget, for finding the fastest nest. The rest is for its params.
constexpr double kShareForNests = 0.5;

bool HasWinner(const Tuning& tuning) {
  return !tuning.trials.empty() && tuning.trials[0].outcome.ok();
}

}  // namespace

std::vector<Knob> KnobsOf(const Optimization::State& optimization) {
  std::vector<Knob> knobs;
  for (const Param& param : optimization.params) {
    const bool pinned = optimization.options.params.contains(param.name);
    if (param.choices.empty() && !pinned) continue;
    Knob& knob = knobs.emplace_back(Knob{param.name, {}});
    if (pinned || std::ranges::count(param.choices, param.value) > 0) knob.values = {param.value};
    for (const int64_t value : param.choices) {
      if (!pinned && std::ranges::count(knob.values, value) == 0) knob.values.push_back(value);
    }
  }
  return knobs;
}

absl::StatusOr<std::string> RepeatingText(const Optimization& optimization,
                                          const SizeValues& params) {
  if (optimization.state().is_by_strategy) {
    absl::StatusOr<std::string> steps = optimization.Emit(Format::kStrategy, {}, params);
    if (steps.ok()) return steps;
  }
  return optimization.Emit(Format::kSketch, {}, params);
}

Tuning TuneParams(const Optimization& optimization, Timer time, const TuneOptions& options) {
  const auto measure = [&](const SizeValues& values, bool thorough) {
    return time(optimization, values, thorough);
  };
  Tuning tuning = Tune(KnobsOf(optimization.state()), measure, options);
  if (HasWinner(tuning)) {
    tuning.sketch = RepeatingText(optimization, tuning.trials[0].values).value_or("");
  }
  return tuning;
}

Tuning TuneProposals(const Optimization& optimization, Timer time, const TuneOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const Optimization::State& state = optimization.state();
  Options as_written = state.options;
  as_written.choose_loops = false;
  as_written.params.clear();
  as_written.machine = state.machine;

  // Each is searched as the user's own sketch would be, so what is timed is what is written.
  std::map<int64_t, Optimization> nests;
  const auto measure = [&](const SizeValues& values, bool thorough) -> absl::StatusOr<Measurement> {
    const int64_t number = values.at(kNestKnob);
    if (!nests.contains(number)) {
      const Source sketch = {"auto", state.proposals[number - 1].Text()};
      SKETCHSAT_ASSIGN_OR_RETURN(Optimization nest,
                                 Optimization::Search(state.source, {&sketch, 1}, as_written));
      nests.emplace(number, std::move(nest));
    }
    return time(nests.at(number), {}, thorough);
  };
  Knob numbers = {kNestKnob, std::vector<int64_t>(state.proposals.size())};
  std::iota(numbers.values.begin(), numbers.values.end(), 1);
  const double budget = options.budget.value_or(kProposalsBudget);
  Tuning all = Tune({numbers}, measure, {kShareForNests * budget, options.progress});
  if (!HasWinner(all)) return all;

  const int64_t winner = all.trials[0].values.at(kNestKnob);
  all.sketch = state.proposals[winner - 1].Text();
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  if (!all.status.ok() || spent.count() >= budget || KnobsOf(nests.at(winner).state()).empty()) {
    return all;
  }
  Tuning tuned = TuneParams(nests.at(winner), time, {budget - spent.count(), options.progress});
  all.status = tuned.status;
  if (!HasWinner(tuned)) return all;
  all.sketch = state.proposals[winner - 1].Text(tuned.trials[0].values);
  all.choices += tuned.choices - 1;
  std::ranges::copy(tuned.knobs, std::back_inserter(all.knobs));
  // The winner's first trial there was this one again.
  all.trials.erase(all.trials.begin());
  for (Trial& trial : tuned.trials) trial.values[kNestKnob] = winner;
  all.trials.insert(all.trials.begin(), tuned.trials.begin(), tuned.trials.end());
  const auto seconds = [](const Trial& x) {
    return x.outcome.ok() ? x.outcome->seconds : HUGE_VAL;
  };
  std::ranges::stable_sort(all.trials.begin() + 1, all.trials.end(), {}, seconds);
  return all;
}

}  // namespace sketchsat
