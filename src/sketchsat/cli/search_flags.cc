#include "sketchsat/cli/search_flags.h"

#include <algorithm>
#include <span>

#include "sketchsat/cli/console.h"
#include "sketchsat/runtime/files.h"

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

absl::Status EngineFlags::Check(const std::vector<std::string>& inputs,
                                std::vector<std::string> outputs) const {
  if (std::ranges::count(inputs, "-") > 1) {
    return absl::InvalidArgumentError("only one file can be '-', standard input");
  }
  outputs.insert(outputs.end(), {stats, report, dump_egraph, explain ? "/dev/stderr" : ""});
  std::erase(outputs, "");
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const std::string& input : inputs) {
      if (*output != "-" && IsSameFile(input == "-" ? "/dev/stdin" : input, *output)) {
        return absl::InvalidArgumentError("writing '" + *output + "' would destroy an input");
      }
    }
    for (const std::string& earlier : std::span(outputs.begin(), output)) {
      if (!OutputsCollide(earlier, *output)) continue;
      const auto name = [](const std::string& path) {
        return path == "-" ? "standard output" : "'" + path + "'";
      };
      return absl::InvalidArgumentError("two outputs would go to one file, " + name(earlier) +
                                        " and " + name(*output) + "; give each its own");
    }
  }
  if (dump_egraph.empty() || dump_egraph == "-" || dump_egraph.ends_with(".dot") ||
      dump_egraph.ends_with(".json")) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("--dump-egraph takes a file that ends in .dot or .json, not '" +
                                    dump_egraph + "'");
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
