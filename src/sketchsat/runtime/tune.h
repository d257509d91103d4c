#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

// A param and the values to try for it, of which the first is tried first.
struct Knob {
  std::string name;
  std::vector<int64_t> values;
};

// How many choices of values there are. It is a float since there may be very many.
double CountChoices(const std::vector<Knob>& knobs);

struct Measurement {
  double seconds = 0;
  bool cached = false;
};

struct Trial {
  SizeValues values;
  absl::StatusOr<Measurement> outcome;
};

struct Tuning {
  // The fastest first, and those that failed last.
  std::vector<Trial> trials;
  // Why it ended before it was done, if it did: a cancellation, or a lack of the machine's.
  absl::Status status;
};

struct TuneOptions {
  // The seconds after which no choice is begun but the first. By default there is no limit for up
  // to 32 choices, and else a minute.
  std::optional<double> budget{};
  // Told before each measurement what is known so far.
  std::function<void(const SizeValues& next, const std::vector<Trial>& trials)> progress{};
};

// Times one choice. Asked to be `thorough`, it should time for longer.
using Measure = std::function<absl::StatusOr<Measurement>(const SizeValues& values, bool thorough)>;

// Tries choices best first: each differs in one value from the fastest so far that has such a
// neighbour left. So it climbs, backs out of a local optimum, and given time tries them all. The
// leaders are then timed again. A choice that fails is only ranked last.
Tuning Tune(const std::vector<Knob>& knobs, const Measure& measure,
            const TuneOptions& options = {});

}  // namespace sketchsat
