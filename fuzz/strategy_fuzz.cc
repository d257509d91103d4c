// A strategy is refused, or fails, or keeps the values of each of a few programs.

#include <vector>

#include "fuzz/fuzzer.h"
#include "fuzz/mutate_tokens.h"
#include "fuzz/subject.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  // They have the names that the examples use.
  static const std::vector<Subject> kSubjects = {
      Subject(kMatmul), Subject(R"(def f[n](x: [n+1]f32) =
          let e = generate(n + 1, \j -> x[j] * x[j]) in generate(n, \i -> e[i + 1] - e[i]))"),
      Subject(R"(def f[m, n](x: [m+1][n+1]f32) = fold(m, x, \i a -> fold(n, a, \j a ->
          set(a, i + 1, j + 1, max(a[i][j + 1], a[i + 1][j]) + x[i][j]))))"),
      Subject(R"(def f[t, n](x: [n]f32) =
          fold(t, x, \k a -> generate(n, \i -> max(a[max(i - 1, 0)], a[min(i + 1, n - 1)]) + x[i])))")};
  // Other text is the business of the fuzzer of sketches, which gets through far more of it.
  if (bytes.find("by") == std::string::npos) return;
  for (const Subject& subject : kSubjects) {
    const absl::Status status = subject.Try(bytes);
    Require(status.ok() || status.message().find(".sketch:") != std::string::npos,
            status.ToString());
  }
}

}  // namespace sketchsat
