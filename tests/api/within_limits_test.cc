#include "sketchsat/api/within_limits.h"

#include <gtest/gtest.h>

#include "sketchsat/sketchsat.h"

namespace sketchsat {
namespace {

constexpr char kDoubling[] = "def f[n](xs: [n]f32) = xs |> map(\\x -> x * 2.0)";

TEST(WithinLimits, CancellationStopsLoadingAndEachKindOfCode) {
  egraph::CancellationToken token;
  token.Cancel();
  const egraph::Limits limits = {.cancellation = &token};
  EXPECT_EQ(LoadWithinLimits(limits,
                             [] {
                               return Parse({"f.rise", kDoubling}).status();
                             }),
            absl::CancelledError("interrupted"));
  const Program program = *Parse({"f.rise", kDoubling});
  for (const Format format : {Format::kC, Format::kOpenCl, Format::kOpenClHost, Format::kLoops}) {
    EXPECT_EQ(WithinLimits(limits, 60, "emitting", [&] { return Emit(program, format).status(); }),
              absl::CancelledError("interrupted"));
  }
}

TEST(WithinLimits, TheTimeLimitEndsEndlessCodeGeneration) {
  const Program program = *Parse({"f.rise", kDoubling});
  const absl::Status status = WithinLimits({.seconds = 3}, 0.01, "generating code", [&] {
    while (Emit(program).ok()) continue;
    return absl::OkStatus();
  });
  EXPECT_EQ(status, absl::DeadlineExceededError("generating code reached the time limit of 3 s"));
}

}  // namespace
}  // namespace sketchsat
