#include "sketchsat/lang/interrupt.h"

#include <utility>

#include "sketchsat/lang/failure.h"

namespace sketchsat {
namespace {

// A step takes about 100 ns, and a check reads the clock.
constexpr int kPollsPerCheck = 1024;

constinit thread_local InterruptScope* innermost_scope = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<absl::Status()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost_scope, this)) {}

InterruptScope::~InterruptScope() { innermost_scope = outer_; }

void PollInterrupt() {
  InterruptScope* const scope = innermost_scope;
  if (scope == nullptr || --scope->polls_until_check_ > 0) return;
  scope->polls_until_check_ = kPollsPerCheck;
  if (!scope->check_) return;
  if (absl::Status status = scope->check_(); !status.ok()) throw Failure(std::move(status));
}

}  // namespace sketchsat
