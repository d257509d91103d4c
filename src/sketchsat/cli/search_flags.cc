#include "sketchsat/cli/search_flags.h"

#include <algorithm>

#include "sketchsat/cli/console.h"

namespace sketchsat::cli {

void EngineFlags::AddTo(std::vector<Flag>& flags) {
  const auto positive = [](Flag flag) {
    flag.minimum = 1;
    return flag;
  };
  flags.insert(
      flags.end(),
      {
          positive({"--threads", "N", &threads, "Use this many threads"}),
          {"--time-limit", "SECONDS", &time_limit, "Stop the search after this long"},
          positive({"--memory-limit", "MB", &memory_limit, "Stop the search at this much memory"}),
          positive({"--node-limit", "N", &node_limit, "Stop the search at this many e-nodes"}),
          {"--stats", "FILE", &stats, "Write the search's statistics as JSON"},
          {"--explain", "", &explain, "Print the derivation, one rule to a step"},
          {"--report", "FILE.html", &report, "Write a page about the search"},
          {"--dump-egraph", "FILE", &dump_egraph, "Write the last e-graph, as .dot or .json"},
      });
}

egraph::Limits EngineFlags::Limits(egraph::Limits defaults) const {
  if (time_limit) defaults.seconds = *time_limit;
  if (memory_limit) defaults.memory_bytes = std::min(*memory_limit, int64_t{1} << 40) << 20;
  if (node_limit) defaults.nodes = *node_limit;
  defaults.cancellation = &Interrupt();
  return defaults;
}

int EngineFlags::Threads() const {
  constexpr int64_t kMostThreads = 1024;
  return static_cast<int>(std::min(threads.value_or(0), kMostThreads));
}

size_t EngineFlags::DumpNodes() const {
  if (!dump_egraph.empty()) return SIZE_MAX;
  return report.empty() ? 0 : kMostNodesDrawn;
}

void SearchFlags::AddTo(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {
                   {"--entry", "NAME", &entry, "Use this def rather than the last"},
                   {"--rules", "FILE", &rules, "Add the rules in this file"},
                   {"--param", "NAME=VALUE", &params, "Override a param of the sketch"},
                   {"--no-guides", "", &no_guides, "Derive no intermediate sketches"},
               });
  EngineFlags::AddTo(flags);
}

}  // namespace sketchsat::cli
