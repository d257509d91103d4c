#pragma once

#include <functional>

#include "absl/status/status.h"

// Lets long work on sizes, facts and terms heed a budget that is not handed to every function.
namespace sketchsat {

// While it lives, this thread calls `check` now and then as it makes sizes and terms, and throws a
// Failure with the first status that is not OK. So open it inside Catching (see failure.h).
//
// Only the innermost scope counts. One with a null `check` lets work finish regardless, such as the
// report of a search that ran out of time.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<absl::Status()> check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void PollInterrupt();

  std::function<absl::Status()> check_;
  InterruptScope* outer_;
  int polls_until_check_ = 0;
};

// Counts one small step of work. Only the first and then about one in a thousand run the check.
void PollInterrupt();

}  // namespace sketchsat
