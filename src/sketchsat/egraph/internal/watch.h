#pragma once

#include <cstddef>
#include <optional>

#include "sketchsat/egraph/egraph.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/limits.h"
#include "sketchsat/egraph/runner.h"

namespace sketchsat::egraph {

// Holds a run to its limits, leaving time and memory for the rebuild that must end it, and tells
// of its progress. Once it has a reason to stop, it keeps it.
class Watch {
 public:
  Watch(EGraph& graph, Budget& budget, const RunOptions& options);

  std::optional<StopReason> stop() const { return stop_; }
  double now() const { return budget_.elapsed_seconds(); }

  // Whether the run may go on, and add up to `more_nodes`.
  bool Proceed(size_t more_nodes = 0);
  // Stops the run if the budget has failed anyone else: a rebuild, a rule or the goal.
  void NoteFailures();

  // How many nodes may be added before they must be counted. Some may prove to be the same.
  size_t NodeRoom() const;
  // Restores congruence, and stops the run if there are too many nodes even so.
  void CountNodes(Workers& workers);

  void OnRebuilt(double seconds);
  void BeginIteration() { ++iteration_; }
  void TellProgress();

 private:
  EGraph& graph_;
  Budget& budget_;
  const RunOptions& options_;
  size_t failures_;
  size_t iteration_ = 0;
  double next_progress_;
  double rebuild_seconds_per_id_;
  std::optional<StopReason> stop_;
};

}  // namespace sketchsat::egraph
