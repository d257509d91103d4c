#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

// Reads the sketch files of one run, resolving their names against `program`. A file may use the
// params and named sketches of those before it. `overrides` are the values from `--param`; one that
// names no param is an error. The names after `using` are not checked.
absl::StatusOr<Schedule> ParseSchedule(std::span<const Source> files, const Program& program,
                                       const SizeValues& overrides = {},
                                       std::span<const ExternRef> externs = {});

// Throws a Failure if these values of the params leave a trip count, or a divisor in one, less than
// 1. The search takes any size that is made of params for a tile that has elements. Tells
// whether all other values would pass too.
bool CheckTripCounts(const Sketch& sketch, const SizeValues& params);

// The sketch in the notation that it is read from, on one line.
std::string PrintSketch(const Sketch& sketch);

}  // namespace sketchsat
