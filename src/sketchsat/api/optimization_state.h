#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/optimization.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

struct Optimization::State {
  // What was searched, in case it has to be searched again.
  Program source;
  std::vector<Source> sketches;
  Options options;
  bool guides = true;
  std::vector<Param> params;

  Report report;
  Program result;  // in which the params are symbols
  bool general_in_params = true;
  double seconds = 0;
  ResultLoops loops{};
  std::optional<Machine> machine{};  // see SearchResult
  // If `auto` chose the loops: its sketch, and then those that came close.
  std::vector<WrittenSketch> proposals{};
  bool is_by_strategy = false;  // whether the last stage has one

  // The whole sketch of the result for these values of the params.
  absl::StatusOr<WrittenSketch> SketchFor(const SizeValues& values) const;

  // Calls `generate`, and stops it at a limit of the options.
  absl::Status WithinLimits(absl::FunctionRef<absl::Status()> generate) const;
};

}  // namespace sketchsat
