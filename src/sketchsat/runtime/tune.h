#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Times one choice. Asked to be `thorough`, it should time for longer.
using Measure = std::function<absl::StatusOr<Measurement>(const SizeValues& values, bool thorough)>;

// Tries choices best first: each differs in one value from the fastest so far that has such a
// neighbour left. So it climbs, backs out of a local optimum, and given time tries them all. The
// leaders are then timed again. A choice that fails is only ranked last.
Tuning Tune(const std::vector<Knob>& knobs, const Measure& measure,
            const TuneOptions& options = {});

}  // namespace sketchsat
