#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/search/search.h"

namespace sketchsat::cli {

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

// What a command that searched has to tell of it, whatever the language of its terms.
struct SearchRecord {
  std::string title;     // the name of the program's file
  std::string source{};  // what the search started from
  absl::Status status{};
  double seconds = 0;
  std::vector<StageRecord> stages{};
  std::string code{};  // what the command made of the result
};

// The derivation that takes `start` through these rewrites.
std::vector<StepRecord> RecordSteps(const Term& start, std::span<const RewriteStep> rewrites);
std::string PrintSteps(std::span<const StepRecord> steps);

std::string StatsJson(const SearchRecord& record);
// A page that needs nothing else. It draws the e-graph of each stage that has a small egraph_json.
std::string ReportHtml(const SearchRecord& record);

// Writes what --stats, --dump-egraph and --report ask for, and for --explain prints the derivation
// to standard error. Call it after a failed search too.
absl::Status Publish(const EngineFlags& flags, const SearchRecord& record);

}  // namespace sketchsat::cli
