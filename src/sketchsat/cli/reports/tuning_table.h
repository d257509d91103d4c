#pragma once

#include <string>
#include <vector>

#include "sketchsat/runtime/tune.h"

namespace sketchsat::cli {

// What tune found, in the forms that it can be written in.
struct TuningTable {
  std::vector<Knob> knobs;
  std::vector<Trial> trials;
  double float_operations = 0;  // of one call

  double GigaFlops(const Trial& trial) const {
    return float_operations / trial.outcome->seconds / 1e9;
  }

  std::string Text() const;
  std::string Csv() const;
  std::string Json() const;
};

// "--param mr=6 --param nr=16"
std::string ParamFlags(const std::vector<Knob>& knobs, const SizeValues& values);

}  // namespace sketchsat::cli
