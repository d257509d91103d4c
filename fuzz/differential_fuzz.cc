// The bytes choose a well-typed program and a way to rewrite it: see tests/random.

#include <vector>

#include "fuzz/fuzzer.h"
#include "tests/random/differential.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  if (bytes.empty()) return;
  const std::vector<uint8_t> choices(bytes.begin() + 1, bytes.end());
  // The C compiler takes as long as all the rest does for several programs.
  const Treatment treatment = {static_cast<Rewriting>(static_cast<uint8_t>(bytes[0]) % 5),
                               std::hash<std::string>()(bytes) % 4 == 0};
  std::string drawn;
  const Outcome outcome =
      RunTrial(choices, treatment, [&](const std::string& text) { drawn += text; });
  Require(outcome.step.empty(), outcome.step + "\n" + drawn + outcome.details);
}

}  // namespace sketchsat
