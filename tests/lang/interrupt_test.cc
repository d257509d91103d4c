#include "sketchsat/lang/interrupt.h"

#include <gtest/gtest.h>

#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/term.h"

namespace sketchsat {
namespace {

// Does a step of work many times, or until it is interrupted.
absl::Status Repeat(absl::FunctionRef<void()> step) {
  return Catching([&] {
           for (int i = 0; i < 10'000; ++i) step();
           return true;
         })
      .status();
}

TEST(Interrupt, StopsWorkOnSizesAndOnTerms) {
  const Size n = Size::Name("n");
  int checks = 0;
  const InterruptScope scope(
      [&] { return ++checks % 3 ? absl::OkStatus() : absl::CancelledError(); });
  EXPECT_EQ(Repeat([&] { (void)(n * n); }), absl::CancelledError());
  EXPECT_EQ(Repeat([&] { MakeVar(0, Scalar::kF32); }), absl::CancelledError());
  EXPECT_EQ(checks, 6);
}

TEST(Interrupt, OnlyTheInnermostScopeCounts) {
  {
    const InterruptScope outer([] { return absl::CancelledError(); });
    {
      const InterruptScope inner(nullptr);
      EXPECT_EQ(Repeat(PollInterrupt), absl::OkStatus());
    }
    EXPECT_EQ(Repeat(PollInterrupt), absl::CancelledError());
  }
  EXPECT_EQ(Repeat(PollInterrupt), absl::OkStatus());
}

}  // namespace
}  // namespace sketchsat
