#pragma once

#include "absl/status/status.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/egraph/limits.h"

namespace sketchsat::cli {

inline constexpr size_t kMostNodesDrawn = 300;

// The flags of every command that grows an e-graph.
struct EngineFlags {
  std::optional<int64_t> threads;
  std::optional<double> time_limit;     // seconds
  std::optional<int64_t> memory_limit;  // MiB
  std::optional<int64_t> node_limit;
  std::string stats;
  bool explain = false;
  std::string report;
  std::string dump_egraph;

  void AddTo(std::vector<Flag>& flags);

  // Bad usage that can be told before the search. The command reads the files `inputs`, and writes
  // `outputs` beside those named here; "-" is among them if it prints a result.
  absl::Status Check(const std::vector<std::string>& inputs,
                     std::vector<std::string> outputs = {"-"}) const;
  // `defaults` with the limits that were given, and with Ctrl-C as the cancellation.
  egraph::Limits Limits(egraph::Limits defaults) const;
  // For RunOptions::threads: 0, one for each core, unless the flag was given.
  int Threads() const;
  // The largest e-graph that must be dumped, for --dump-egraph or to be drawn in the report.
  size_t DumpNodes() const;
};

// Those, and the flags of a search on programs.
struct SearchFlags : EngineFlags {
  std::string entry;
  std::vector<std::string> rules;
  std::vector<std::string> params;
  bool no_guides = false;

  void AddTo(std::vector<Flag>& flags);
};

}  // namespace sketchsat::cli
