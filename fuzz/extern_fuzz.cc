// A file of externs is refused with a place, or else `auto` can weigh calls of them.

#include <vector>

#include "fuzz/fuzzer.h"
#include "fuzz/load_rules.h"
#include "fuzz/mutate_tokens.h"
#include "fuzz/subject.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  static const std::vector<Subject> kSubjects = {
      Subject(kMatmul), Subject(R"(def f[m, n](a: [n][m+1]f32, x: [n]f32, y: [m]f32) =
          generate(m, \i -> y[i] + 2.0 * sum(n, \j -> x[j] * a[j][i + 1])))")};
  const std::optional<RuleBook> book = LoadFuzzedRules(bytes);
  if (!book) return;
  if (book->Externs().empty()) return;
  const std::string& name = book->Externs().front()->name();
  for (const Subject& subject : kSubjects) {
    for (const std::string& sketch :
         {std::string("auto"), name, "map m: " + name, "map m/6: map n/16: " + name}) {
      subject.Try(sketch, {.rules = &*book, .machine = Machine()}).IgnoreError();
    }
  }
}

}  // namespace sketchsat
