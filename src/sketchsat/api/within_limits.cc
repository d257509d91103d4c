#include "sketchsat/api/within_limits.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/interrupt.h"

namespace sketchsat {

absl::Status WithinLimits(const egraph::Limits& limits, double seconds, std::string_view doing,
                          absl::FunctionRef<absl::Status()> phase) {
  egraph::Budget budget(limits);
  budget.limits().seconds = seconds;
  absl::Status stopped;
  const InterruptScope scope([&] {
    const std::optional<egraph::StopReason> reason = budget.Check();
    if (!reason) return stopped;
    const std::string reached = std::string(doing) + " reached the ";
    if (reason == egraph::StopReason::kCancelled) {
      stopped = absl::CancelledError("interrupted");
    } else if (reason == egraph::StopReason::kTimeLimit) {
      stopped = absl::DeadlineExceededError(
          absl::StrCat(reached, "time limit of ", limits.seconds, " s"));
    } else {
      stopped = absl::AbortedError(reached + "memory limit");
    }
    return stopped;
  });
  absl::Status status;
  try {
    status = phase();
  } catch (const Failure& failure) {
    status = failure.status;
  }
  // The phase may have caught the interruption itself, and taken it for an error in its input.
  return stopped.ok() ? status : stopped;
}

absl::Status LoadWithinLimits(const egraph::Limits& limits,
                              absl::FunctionRef<absl::Status()> load) {
  constexpr double kLeastSeconds = 0.5;
  return WithinLimits(limits, std::max(limits.seconds, kLeastSeconds), "loading the program", load);
}

}  // namespace sketchsat
