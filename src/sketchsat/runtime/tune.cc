#include "sketchsat/runtime/tune.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <set>

namespace sketchsat {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFewChoices = 32;
constexpr double kDefaultBudget = 60;
constexpr size_t kLeaders = 4;
// Of the budget, for the first round. The rest is for timing the leaders again.
constexpr double kExploringShare = 0.85;

double Seconds(const Trial& trial) {
  return trial.outcome.ok() ? trial.outcome->seconds : kInfinity;
}

double CountChoices(const std::vector<Knob>& knobs) {
  double count = 1;
  for (const Knob& knob : knobs) count *= static_cast<double>(knob.values.size());
  return count;
}

class Tuner {
 public:
  Tuner(const std::vector<Knob>& knobs, const Measure& measure, const TuneOptions& options)
      : knobs_(knobs),
        measure_(measure),
        options_(options),
        budget_(options.budget.value_or(CountChoices(knobs) <= kFewChoices ? kInfinity
                                                                           : kDefaultBudget)) {}

  Tuning Run() && {
    Explore();
    ConfirmLeaders();
    return std::move(tuning_);
  }

 private:
  bool MayGoOn(double seconds) const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    return tuning_.status.ok() && elapsed.count() < seconds;
  }

  // Nothing if the failure is not this choice's alone.
  std::optional<Trial> Try(const SizeValues& values, bool thorough) {
    if (options_.progress) options_.progress(values, tuning_);
    Trial trial{values, measure_(values, thorough)};
    const absl::Status& status = trial.outcome.status();
    if (absl::IsCancelled(status) || (absl::IsUnavailable(status) && tuning_.trials.empty())) {
      tuning_.status = status;
      return std::nullopt;
    }
    return trial;
  }

  void Explore() {
    std::optional<SizeValues> next(std::in_place);
    for (const Knob& knob : knobs_) (*next)[knob.name] = knob.values.front();
    do {
      tried_.insert(*next);
      if (std::optional<Trial> trial = Try(*next, /*thorough=*/false)) {
        auto& trials = tuning_.trials;
        trials.insert(std::ranges::upper_bound(trials, Seconds(*trial), {}, Seconds), *trial);
      }
      next = NextChoice();
    } while (next && MayGoOn(kExploringShare * budget_));
  }

  // The knobs take turns, so that a short budget is not spent on the first alone.
  std::optional<SizeValues> NextChoice() {
    for (const Trial& trial : tuning_.trials) {
      for (size_t i = 0; i < knobs_.size(); ++i) {
        const Knob& knob = knobs_[turn_++ % knobs_.size()];
        if (auto neighbour = Neighbour(trial.values, knob)) return neighbour;
      }
    }
    return std::nullopt;
  }

  // The untried choice that turns this knob least.
  std::optional<SizeValues> Neighbour(SizeValues choice, const Knob& knob) const {
    int64_t& value = choice[knob.name];
    std::vector<int64_t> values = knob.values;
    std::ranges::stable_sort(values, {}, [&](int64_t other) { return std::abs(other - value); });
    for (const int64_t other : values) {
      value = other;
      if (!tried_.contains(choice)) return choice;
    }
    return std::nullopt;
  }

  // Noise only ever adds time, so the least of two timings is the better estimate.
  void ConfirmLeaders() {
    std::vector<Trial>& trials = tuning_.trials;
    if (trials.size() < 2) return;
    for (size_t i = 0; i < std::min(kLeaders, trials.size()) && MayGoOn(budget_); ++i) {
      if (!trials[i].outcome.ok()) break;
      const std::optional<Trial> again = Try(trials[i].values, /*thorough=*/true);
      if (again && (!again->outcome.ok() || Seconds(*again) < Seconds(trials[i]))) {
        trials[i] = *again;
      }
    }
    std::ranges::stable_sort(trials, {}, Seconds);
  }

  const std::vector<Knob>& knobs_;
  const Measure& measure_;
  const TuneOptions& options_;
  const double budget_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::set<SizeValues> tried_;
  size_t turn_ = 0;
  Tuning tuning_{.knobs = knobs_, .choices = CountChoices(knobs_)};
};

}  // namespace

Tuning Tune(const std::vector<Knob>& knobs, const Measure& measure, const TuneOptions& options) {
  return Tuner(knobs, measure, options).Run();
}

}  // namespace sketchsat
