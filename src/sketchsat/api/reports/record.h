#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/optimization.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

inline constexpr size_t kMostNodesDrawn = 300;

// A step of a derivation. The first has no rule: it shows where the derivation starts.
struct StepRecord {
  std::string rule;
  std::string term;    // all of it, after the step
  std::string nest{};  // its loops, if the step changed them
};

struct StageRecord {
  StageReport report;
  std::string sketch{};  // the goal
  std::string reached{};
  std::vector<StepRecord> steps{};
};

// What a Report tells of a search, whatever the language of its terms.
struct SearchRecord {
  absl::Status status{};
  double seconds = 0;
  std::vector<StageRecord> stages{};
  // See SearchResult.
  std::optional<double> predicted_seconds{};
  std::vector<NestEstimate> nests{};
  std::vector<std::string> warnings{};
};

// The largest e-graph that a search with these settings has to keep.
size_t MostNodesRecorded(const SearchSettings& settings);

// The derivation that takes `start` through these rewrites.
std::vector<StepRecord> RecordSteps(const Term& start, std::span<const RewriteStep> rewrites);

// With three significant digits and a unit: "12.3 ms".
std::string FormatSeconds(double seconds);

}  // namespace sketchsat
