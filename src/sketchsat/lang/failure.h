#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "sketchsat/lang/source.h"

// Many passes stop at the first error, deep in a recursion. They throw it, and each public function
// turns it into a status with Catching: no Failure leaves the library.
namespace sketchsat {

struct Failure : std::exception {
  explicit Failure(absl::Status status) : status(std::move(status)) {}
  absl::Status status;
};

[[noreturn]] void Fail(const Span& place, std::string_view message, std::string_view fix = {});
// For input that passes one of the bounds in limits.h. `what` is a plural: "levels of nesting".
[[noreturn]] void FailLimit(const Span& place, int64_t limit, std::string_view what,
                            std::string_view fix = {});

// Like Diagnostic, for a second place that helps to understand an error.
std::string Note(const Span& span, std::string_view message);
// Likewise, for what is allowed but unwise.
std::string Warning(const Span& span, std::string_view message, std::string_view fix);

template <typename Function>
auto Catching(const Function& function) -> absl::StatusOr<decltype(function())> {
  try {
    return function();
  } catch (const Failure& failure) {
    return failure.status;
  }
}

// Counts one level of a recursion for as long as it lives.
class Level {
 public:
  Level(int& depth, int limit, const Span& place, std::string_view what) : depth_(depth) {
    if (depth >= limit) FailLimit(place, limit, what);
    ++depth_;
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  int& depth_;
};

// `text` in quotes, cut short if it is long.
std::string Quoted(std::string_view text);
// "did you mean 'x'?" for the candidate that is nearest to `name`; empty if none is near.
std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace sketchsat
