#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/api/optimization_state.h"
#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Compiles, checks and times a result for these values of its params.
using Timer = absl::FunctionRef<absl::StatusOr<Measurement>(const Optimization&, const SizeValues&,
                                                            bool thorough)>;

// Each param that has choices, starting from its own value. One that the options set keeps that.
std::vector<Knob> KnobsOf(const Optimization::State& optimization);

Tuning TuneParams(const Optimization& optimization, Timer time, const TuneOptions& options);

// Times the sketches that `auto` has proposed, and then tunes the params of the fastest.
Tuning TuneProposals(const Optimization& optimization, Timer time, const TuneOptions& options);

// A sketch file that gives the result again. Not every nest that a strategy makes has a sketch, so
// after one it is a strategy too.
absl::StatusOr<std::string> RepeatingText(const Optimization& optimization,
                                          const SizeValues& params = {});

}  // namespace sketchsat
