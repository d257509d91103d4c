#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sketchsat/cli/reports/record.h"
#include "sketchsat/cli/search_flags.h"
#include "sketchsat/rewrite/rule_book.h"
#include "sketchsat/search/search.h"

namespace sketchsat::cli {

// The arguments that opt, run and tune share.
struct JobFlags : SearchFlags {
  std::string program;
  std::vector<std::string> sketches;

  // The command's own flags stand between the files and the flags of the search.
  std::vector<Flag> Around(std::vector<Flag> own);
};

// The values of a flag that takes NAME=NUMBER, any number of times or with commas between.
absl::StatusOr<SizeValues> ParseValues(const std::string& flag,
                                       const std::vector<std::string>& words);

// A program with its sketches and rules.
class Job {
 public:
  // The flags must outlive it. `outputs` are the files that the command itself will write.
  static absl::StatusOr<Job> Load(const JobFlags& flags, const std::vector<std::string>& outputs);

  const Program& source() const { return source_; }
  const std::vector<Param>& params() const { return schedule_.params; }
  // The values given with --param.
  const SizeValues& overrides() const { return overrides_; }

  // Searches, and has `emit` make code of the result, in which the params have their values.
  // Whether or not that works, it writes what the flags ask to be told.
  absl::Status Optimize(absl::FunctionRef<absl::StatusOr<std::string>(const Program&)> emit);

  // After Optimize: the result for other values of the params. It searches again only if the first
  // search depended on their values.
  absl::StatusOr<Program> ResultFor(const SizeValues& values) const;

 private:
  explicit Job(const JobFlags& flags) : flags_(&flags) {}

  SearchResult RunSearch(const Schedule& schedule, bool recorded) const;
  SearchRecord Record(absl::Status status, std::string code) const;

  const JobFlags* flags_;
  Source text_;
  Program source_;
  SizeValues overrides_;
  Schedule schedule_;
  RuleBook rules_;
  SearchResult result_;
};

}  // namespace sketchsat::cli
