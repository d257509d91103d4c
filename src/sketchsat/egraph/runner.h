#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/egraph/rule.h"

namespace sketchsat::egraph {

struct PhaseSeconds {
  double match = 0;  // with looking up right sides
  double apply = 0;
  double rebuild = 0;
  double goal = 0;
};

struct IterationReport {
  size_t nodes = 0;  // when it ended
  size_t classes = 0;
  size_t applications = 0;
  PhaseSeconds phases{};
};

struct RuleReport {
  std::string name;
  size_t matches = 0;
  size_t applications = 0;  // the matches that changed the e-graph
  double match_seconds = 0;
  double apply_seconds = 0;
};

struct RunReport {
  StopReason stop = StopReason::kSaturated;
  double seconds = 0;
  size_t nodes = 0;
  size_t classes = 0;
  size_t applications = 0;
  PhaseSeconds phases{};
  std::vector<IterationReport> iterations{};  // the last may have been cut short
  std::vector<RuleReport> rules{};            // in the order given

  // Makes this the report of both runs, with the later one's stop reason and sizes.
  void Append(const RunReport& later);
};

struct Progress {
  size_t iteration = 0;  // from 1
  size_t nodes = 0;
  size_t classes = 0;
  double seconds = 0;  // of the budget
};

// A rule with more than `match_limit` matches in an iteration sits that one out, and `ban_length`
// more. Both numbers double each time that this happens to it.
struct Backoff {
  size_t match_limit = 1000;
  size_t ban_length = 5;
};

struct RunOptions {
  // Asked before the first iteration and after each, of a rebuilt e-graph.
  std::function<bool(const EGraph&)> goal{};
  // Told after each iteration, and ten times a second during a long one.
  std::function<void(const Progress&)> progress{};
  // Without it, each iteration applies every rule to every match.
  std::optional<Backoff> backoff{};
  // At most; 0 is one for each core. The result does not depend on it, and small e-graphs use one.
  int threads = 1;
  // Stop early enough that the limits on time and memory also allow for one extraction.
  bool then_extract = false;
};

// Applies the rules until the goal holds, nothing changes or a limit is reached. It rebuilds the
// e-graph first, and leaves it indexed.
RunReport Run(EGraph& graph, std::span<const Rule> rules, Budget& budget,
              const RunOptions& options = {});

}  // namespace sketchsat::egraph
