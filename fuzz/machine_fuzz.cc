// A machine file is refused by its name, or else it reads back, and `auto` can choose for it.

#include <set>
#include <vector>

#include "fuzz/fuzzer.h"
#include "fuzz/subject.h"
#include "sketchsat/machine.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  static const std::vector<Subject> kSubjects = {Subject(kMatmul),
                                                 Subject(R"(def f[m, n](x: [m+1][n+1]f32) =
          let e = generate(m + 1, \i -> generate(n, \j -> x[i][j] * x[i][j + 1])) in
          generate(m, \i -> generate(n, \j -> e[i][j] + e[i + 1][j])))")};
  const absl::StatusOr<Machine> machine = ParseMachine({"fuzz.json", bytes});
  if (!machine.ok()) {
    const std::string message(machine.status().message());
    return Require(message.find("fuzz.json") != std::string::npos, message);
  }
  const std::string text = MachineJson(*machine);
  const absl::StatusOr<Machine> again = ParseMachine({"printed.json", text});
  Require(again.ok() && *again == *machine, text);
  // Most changes to the text leave the machine as it was, and a search takes far longer.
  static std::set<std::string> tried;
  if (!tried.insert(text).second) return;
  for (const Subject& subject : kSubjects) {
    const absl::Status status = subject.Try("auto", {.machine = *machine});
    Require(status.ok(), text + status.ToString());
  }
}

}  // namespace sketchsat
