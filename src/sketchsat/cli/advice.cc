#include "sketchsat/cli/advice.h"

#include <string>
#include <utility>

namespace sketchsat::cli {
namespace {

constexpr char kTimeNote[] = "--time-limit sets that limit";
constexpr char kMemoryNote[] = "--memory-limit sets that limit";

// Words of a message, and the note for it. tests/cli/test_advice.py keeps the two in step.
constexpr std::pair<std::string_view, std::string_view> kNotes[] = {
    {"no value for the size", "--size NAME=N gives a size its value"},
    {"specialise the code for fixed sizes", "--size does so for `sketchsat opt`"},
    {"give the function another name", "--name does so"},
    {"do not run in plain C", "use --emit opencl, opencl-host or cuda, or such a --target"},
    {"Running CUDA code takes", "--emit cuda and --target cuda-cpu need no toolkit and no GPU"},
    {"Running code takes a C compiler", "--target interp needs none"},
    {"there is no OpenCL device", "--emit opencl and --target interp need none"},
    {"OpenCL is not installed", "--emit opencl and --target interp do not need it"},
    {"loading the program reached the time limit", kTimeNote},
    {"loading the program reached the memory limit", kMemoryNote},
    {"generating the code reached the time limit", kTimeNote},
    {"generating the code reached the memory limit", kMemoryNote},
};

}  // namespace

bool IsAboutSmallSizes(std::string_view warning) {
  return warning.find(" of work at these sizes") != std::string_view::npos;
}

absl::Status WithNote(const absl::Status& status, std::string_view note) {
  if (status.ok()) return status;
  std::string message(status.message());
  if (!message.ends_with('\n')) message += '\n';
  return {status.code(), message.append("note: ").append(note)};
}

absl::Status WithAdvice(const absl::Status& status, egraph::StopReason stop) {
  switch (stop) {
    case egraph::StopReason::kSaturated:
      return WithNote(status, "--rules FILE adds rules of your own");
    case egraph::StopReason::kNodeLimit:
      return WithNote(status, "--node-limit sets that limit");
    case egraph::StopReason::kTimeLimit:
      return WithNote(status, kTimeNote);
    case egraph::StopReason::kMemoryLimit:
      return WithNote(status, kMemoryNote);
    default:
      return status;
  }
}

absl::Status WithAdvice(const absl::Status& status) {
  const std::string message(status.message());
  for (const auto& [words, note] : kNotes) {
    if (message.find(words) != std::string::npos) return WithNote(status, note);
  }
  return status;
}

}  // namespace sketchsat::cli
