#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sketchsat/egraph/runner.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/rewrite/explanation.h"
#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/search/result_sketch.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

class RuleBook;

struct SearchOptions {
  // The library with the user's rules added; null for the library alone.
  const RuleBook* rules = nullptr;
  // Whether the planner makes its moves one by one. If not, they all run as rules, held to the
  // plan.
  bool guides = true;
  // The time is that of the whole search.
  egraph::Limits limits = {.seconds = 10, .nodes = 2'000'000};
  int threads = 1;
  // The cost of a node given those of its arguments, in place of a stage's default cost.
  TermCost cost{};
  std::function<void(const std::string& stage, const egraph::Progress&)> progress{};
  // What to choose loops for. With no machine, a sketch that has `auto` in it is for the host, and
  // any other for the default one. Sizes that have no estimate are guessed.
  std::optional<Machine> machine{};
  std::optional<int> cores{};  // in place of the machine's
  SizeValues estimates{};
  Gpu gpu = Gpu::kNone;

  bool explain = false;   // fill in StageReport::derivation
  size_t dump_nodes = 0;  // fill in StageReport::egraph_json and egraph_dot up to this size
  bool lockstep = false;  // whether every rule runs in every iteration: see Saturation
};

// One nest of a result: its loops at the estimated sizes, its predicted time, and what bounds that.
struct NestEstimate {
  std::string loops;
  double seconds = 0;
  std::string bound;
};

// A sketch whose nests lost to the result.
struct RunnerUp {
  WrittenSketch sketch;
  double seconds = 0;
};

inline constexpr size_t kMostRunnersUp = 5;

struct StageReport {
  std::string name;
  bool found = false;
  egraph::StopReason stop = egraph::StopReason::kSaturated;
  double seconds = 0;
  // The runs on the stage's e-graph end to end, and its size when the stage ended.
  egraph::RunReport runs{};
  size_t enodes = 0;
  size_t eclasses = 0;
  // The nests that the planner's moves passed through, in loop notation.
  std::vector<std::string> guides{};
  // What the search left untried because of a cap of its own.
  std::vector<std::string> caps{};
  // What the user should be told although the stage succeeded.
  std::vector<std::string> notes{};
  std::vector<RunnerUp> runners_up{};
  // The body that the stage ended with or, if it failed, the closest. Params are still symbols.
  Term reached{};
  std::vector<RewriteStep> derivation{};
  std::string egraph_json{};
  std::string egraph_dot{};

  void Add(const egraph::RunReport& run);
  // Keeps the graph, if it has at most so many nodes.
  void Dump(const TermGraph& graph, size_t most_nodes);
};

struct SearchResult {
  // NotFound if a sketch was not reached, with the whole diagnosis as its message; Cancelled; or
  // InvalidArgument for bad input, such as an unknown rule after `using`.
  absl::Status status{};
  // If the status is OK: the last stage's program, in which params are still symbols.
  Program program{};
  // Whether the program holds for any values of the params. If not, the search had to use their
  // values, and other values need a search of their own.
  bool general_in_params = true;
  std::vector<StageReport> stages{};  // up to the first that failed
  double seconds = 0;

  ResultLoops loops{};
  // The machine that was chosen for, unless that was the default one for want of another.
  std::optional<Machine> machine{};
  // If the last stage was planned and its result has C code: what it is predicted to take, and
  // what in the sketch makes it slow.
  std::optional<double> predicted_seconds{};
  std::vector<NestEstimate> nests{};
  std::vector<std::string> warnings{};
};

// Takes `program` through the stages in turn. With no stages, the result is the program itself.
SearchResult Search(const Program& program, const Schedule& schedule,
                    const SearchOptions& options = {});

}  // namespace sketchsat
