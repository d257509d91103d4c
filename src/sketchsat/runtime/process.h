#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sketchsat {

struct ProcessOptions {
  std::vector<std::string> environment{};  // NAME=VALUE, on top of ours
  double time_limit = std::numeric_limits<double>::infinity();
  std::function<bool()> is_cancelled{};  // asked many times a second
};

struct ProcessResult {
  int exit_status = 0;
  int signal = 0;      // that killed it, or 0
  std::string output;  // standard output and standard error together

  bool ok() const { return exit_status == 0 && signal == 0; }
};

// The start of what a process printed, to follow a message.
std::string QuoteOutput(const ProcessResult& result);

// Runs a program to its end, with no shell between and nothing on its input. It is Unavailable if
// it cannot start. On a time-out or a cancellation it is killed with all that it started.
absl::StatusOr<ProcessResult> RunProcess(const std::vector<std::string>& command,
                                         const ProcessOptions& options = {});

// The value of a variable of the environment, unless it is unset or empty.
std::string VariableOr(const char* name, std::string otherwise = "");

// The words of `text`, with quotes and backslashes taken as a shell takes them. Nothing is
// expanded, unlike with wordexp, and a quote that is never closed is a character like any other.
std::vector<std::string> ShellWords(absl::string_view text);

}  // namespace sketchsat
