#include "sketchsat/cli/search_flags.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "sketchsat/api/within_limits.h"
#include "sketchsat/cli/advice.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/runtime/files.h"

namespace sketchsat::cli {
namespace {

absl::Status WriteReports(const EngineFlags& flags, const Report& report, const Source& program) {
  if (!flags.stats.empty())
    SKETCHSAT_RETURN_IF_ERROR(WriteFile(flags.stats, report.StatisticsJson()));
  if (const std::string& path = flags.dump_egraph; !path.empty()) {
    const std::string text = path.ends_with(".dot") ? report.EGraphDot() : report.EGraphJson();
    if (text.empty()) {
      Note("sketchsat: note: no e-graph was built, so '" + path + "' is not written");
    } else {
      SKETCHSAT_RETURN_IF_ERROR(WriteFile(path, text));
    }
  }
  return flags.report.empty() ? absl::OkStatus() : WriteFile(flags.report, report.Html(program));
}

}  // namespace

absl::StatusOr<SizeValues> ParseValues(const std::string& flag,
                                       const std::vector<std::string>& words) {
  SizeValues values;
  for (const std::string& word : words) {
    for (const absl::string_view item : absl::StrSplit(word, ',')) {
      const std::pair<std::string, std::string> sides =
          absl::StrSplit(item, absl::MaxSplits('=', 1));
      const std::string name(absl::StripAsciiWhitespace(sides.first));
      int64_t value = 0;
      if (name.empty() || !absl::SimpleAtoi(sides.second, &value) || value < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(flag, " takes a name and a whole number, as in n=64, not '", item, "'"));
      }
      values[name] = value;
    }
  }
  return values;
}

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

absl::Status EngineFlags::Publish(const Report& told, const Source& program) const {
  if (const std::string steps = explain ? told.Derivation() : ""; !steps.empty()) Note(steps);
  if (told.status().ok()) {
    for (const std::string& note : told.Notes()) Note("sketchsat: note: " + note);
    for (const std::string& warning : told.Warnings()) {
      if (!tries_small_sizes || !IsAboutSmallSizes(warning)) Note(warning);
    }
  }
  absl::Status written = WriteReports(*this, told, program);
  if (told.status().ok()) return written;
  if (!written.ok()) Note("sketchsat: error: " + std::string(written.message()));
  return told.status();
}

void SearchFlags::AddTo(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {
                   {"--entry", "NAME", &entry, "Use this def rather than the last"},
                   {"--rules", "FILE", &rules, "Add the rules in this file"},
                   {"--param", "NAME=VALUE", &params, "Override a param of the sketch"},
                   {"--no-guides", "", &no_guides, "Find the order of the moves by saturation"},
               });
  EngineFlags::AddTo(flags);
}

absl::StatusOr<Program> SearchFlags::LoadEntry(const Source& source) const {
  absl::StatusOr<Program> program;
  SKETCHSAT_RETURN_IF_ERROR(LoadWithinLimits(
      Limits(Options().limits), [&] { return (program = Parse(source, entry)).status(); }));
  return program;
}

absl::StatusOr<Options> SearchFlags::ReadOptions() const {
  Options options;
  SKETCHSAT_ASSIGN_OR_RETURN(options.params, ParseValues("--param", params));
  SKETCHSAT_ASSIGN_OR_RETURN(options.rules, ReadSources(rules));
  options.limits = Limits(options.limits);
  options.threads = Threads();
  return options;
}

SearchSettings SearchFlags::Settings() const {
  return {.guides = !no_guides,
          .derivation = explain,
          .egraph = !dump_egraph.empty(),
          .page = !report.empty()};
}

decltype(Options::progress) ProgressOn(ProgressLine& line) {
  return [&line](const std::string& stage, const egraph::Progress& now) {
    line.Show(absl::StrFormat("stage %s: iteration %d, %d e-nodes, %.1f s", stage, now.iteration,
                              now.nodes, now.seconds));
  };
}

}  // namespace sketchsat::cli
