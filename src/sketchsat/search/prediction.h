#pragma once

#include <optional>
#include <vector>

#include "sketchsat/cost/time.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// The nests of a program's C code, and the time that each is predicted to take.
struct Prediction {
  std::vector<cost::Nest> nests;
  std::vector<cost::NestTime> times;
  double seconds = 0;
};

// For `program` with this body in index form, at the search's sizes and on its machine. Nothing if
// it has no C code, as a program with OpenCL loops has none.
std::optional<Prediction> Predict(SearchState& search, const Program& program, const Term& body);
std::optional<double> PredictedSeconds(SearchState& search, const Program& program,
                                       const Term& body);

// A line for each of the nests that take a fair share of the time.
std::vector<NestEstimate> EstimatesOf(const Prediction& prediction, const LoopTable& loops);

}  // namespace sketchsat
