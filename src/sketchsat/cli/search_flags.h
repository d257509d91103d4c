#pragma once

#include "absl/status/statusor.h"
#include "sketchsat/cli/command.h"
#include "sketchsat/cli/console.h"
#include "sketchsat/optimization.h"

namespace sketchsat::cli {

// The values of a flag that takes NAME=NUMBER, any number of times or with commas between.
absl::StatusOr<SizeValues> ParseValues(const std::string& flag,
                                       const std::vector<std::string>& words);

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
  // No flag: the command only tries the code out, so nobody minds if its sizes are small.
  bool tries_small_sizes = false;

  void AddTo(std::vector<Flag>& flags);

  // Bad usage that can be told before the search. The command reads the files `inputs`, and writes
  // `outputs` beside those named here; "-" is among them if it prints a result.
  absl::Status Check(const std::vector<std::string>& inputs,
                     std::vector<std::string> outputs = {"-"}) const;
  // `defaults` with the limits that were given, and with Ctrl-C as the cancellation.
  egraph::Limits Limits(egraph::Limits defaults) const;
  // For RunOptions::threads: 0, one for each core, unless the flag was given.
  int Threads() const;

  // Writes what --stats, --dump-egraph and --report ask for, and for --explain prints the
  // derivation to standard error. Returns the report's failure if it has one, and else any in
  // writing.
  absl::Status Publish(const Report& told, const Source& program) const;
};

// Those, and the flags of a search on programs.
struct SearchFlags : EngineFlags {
  std::string entry;
  std::vector<std::string> rules;
  std::vector<std::string> params;
  bool no_guides = false;

  void AddTo(std::vector<Flag>& flags);

  // It reads the files of rules.
  absl::StatusOr<Options> ReadOptions() const;
  // The program in `source`, unless loading it reaches a limit.
  absl::StatusOr<Program> LoadEntry(const Source& source) const;
  SearchSettings Settings() const;
};

// What shows a search's progress on the line.
decltype(Options::progress) ProgressOn(ProgressLine& line);

}  // namespace sketchsat::cli
