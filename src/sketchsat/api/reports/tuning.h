#pragma once

#include <string>

#include "sketchsat/runtime/types.h"

namespace sketchsat {

// Of a trial that did not fail.
inline double GigaFlops(const Tuning& tuning, const Trial& trial) {
  return tuning.float_operations / trial.outcome->seconds / 1e9;
}

// The trials as a table for people to read.
std::string TuningText(const Tuning& tuning);

}  // namespace sketchsat
