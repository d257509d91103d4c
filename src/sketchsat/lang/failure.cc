#include "sketchsat/lang/failure.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace sketchsat {
namespace {

constexpr size_t kLongestWord = 48;

// The insertions, deletions, changes and swaps of neighbours that turn `a` into `b`, in any case.
int EditDistance(std::string_view a, std::string_view b) {
  std::array<std::array<int, kLongestWord + 1>, kLongestWord + 1> cost{};
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = static_cast<int>(i + j);
      if (i == 0 || j == 0) continue;
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

void Fail(const Span& place, std::string_view message, std::string_view fix) {
  throw Failure(ErrorAt(place, message, fix));
}

void FailLimit(const Span& place, int64_t limit, std::string_view what, std::string_view fix) {
  Fail(place, absl::StrCat("this passes the limit of ", limit, " ", std::string(what)), fix);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 200;
  return "'" + std::string(text.substr(0, kLongest)) + (text.size() > kLongest ? "...'" : "'");
}

std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates) {
  if (name.size() > kLongestWord) return {};
  std::string_view nearest;
  int least = static_cast<int>(name.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kLongestWord || candidate == name) continue;
    if (const int distance = EditDistance(name, candidate); distance < least) {
      nearest = candidate;
      least = distance;
    }
  }
  return nearest.empty() ? "" : "did you mean " + Quoted(nearest) + "?";
}

}  // namespace sketchsat
