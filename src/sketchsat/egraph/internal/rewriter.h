#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sketchsat/egraph/internal/compiled_rule.h"
#include "sketchsat/egraph/internal/matcher.h"
#include "sketchsat/egraph/internal/right_side.h"
#include "sketchsat/egraph/internal/watch.h"
#include "sketchsat/egraph/internal/workers.h"
#include "sketchsat/egraph/runner.h"

namespace sketchsat::egraph {

// Applies a rule to its matches in the index.
//
// The roots are dealt to lanes, and the work goes in rounds. In each, every lane finds its next few
// matches while the calling thread applies those of the round before, lane by lane. The lanes read
// only what the last rebuild left, and their number depends only on that of the roots: so the
// outcome is the same on any number of threads.
class Rewriter {
 public:
  Rewriter(EGraph& graph, Workers& workers, Watch& watch)
      : graph_(graph), workers_(workers), watch_(watch) {}

  // Both take the matches that have a node of epoch `since` or later, and stop when the watch does.
  void Apply(const CompiledRule& rule, uint32_t since, RuleReport& report);
  bool HasMoreMatches(const CompiledRule& rule, uint32_t since, size_t than);

 private:
  struct alignas(128) Lane {
    Matcher matcher;
    Rows found;
    size_t matches = 0;
    std::vector<uint32_t> deferred;  // roots
    Rows ready;                      // to be applied
    size_t applied = 0;
  };

  size_t Width(const CompiledRule& rule) const;
  void ApplyAt(Matcher::Task task, RuleReport& report);
  void RunLanes(Matcher::Task task, RuleReport& report);
  // Returns false if the watch has stopped.
  bool RunRound(const CompiledRule& rule, size_t lanes, RuleReport& report);
  void Find(const CompiledRule& rule, Lane& lane) const;
  // These pause, and return false, when the nodes must be counted or the watch has stopped.
  bool ApplyReady(const CompiledRule& rule, size_t lanes, RuleReport& report);
  bool RewriteRows(const CompiledRule& rule, Lane& lane, RuleReport& report);
  bool CallOnRows(const CompiledRule& rule, Lane& lane, RuleReport& report);

  EGraph& graph_;
  Workers& workers_;
  Watch& watch_;
  std::vector<Lane> lanes_;
  Wanted wanted_ = Wanted::kAll;
};

}  // namespace sketchsat::egraph
