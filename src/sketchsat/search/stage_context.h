#pragma once

#include "sketchsat/rewrite/term_graph.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

// What the e-graphs of one stage share, and the account of their work.
struct StageContext {
  const SearchOptions& options;
  egraph::Budget& budget;
  TermPool& pool;
  StageReport& report;

  egraph::RunOptions RunOptions() const;
  void Record(const egraph::RunReport& run) const;
  // Keeps a dump of the graph, if one was asked for.
  void Inspect(const TermGraph& graph) const { report.Dump(graph, options.dump_nodes); }
  // Whether a limit has ended the stage.
  bool stopped() const { return report.stop > egraph::StopReason::kImpossible; }
};

}  // namespace sketchsat
