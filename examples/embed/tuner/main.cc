// A host that searches once, times the choices of a param on this machine, and takes the code of
// the fastest.
#include <iostream>

#include "sketchsat/runner.h"

namespace {

using namespace sketchsat;

absl::StatusOr<std::string> FastestCode(const Program& program, const Source& sketch) {
  const auto found = Optimization::Search(program, {&sketch, 1}, {}, {.derivation = true});
  if (!found.ok()) return found.status();
  std::cerr << found->report().Derivation();

  const auto runner = Runner::Create(*found, {.sizes = {{"n", 1000}}});
  if (!runner.ok()) return runner.status();
  const auto tuning = runner->Tune({.budget = 0.5});
  if (!tuning.ok()) return tuning.status();
  if (!tuning->status.ok()) return tuning->status;
  const Trial& best = tuning->trials.front();
  if (!best.outcome.ok()) return best.outcome.status();
  return found->Emit(Format::kC, {}, best.values);
}

}  // namespace

int main() {
  const auto program = Parse({"twice.rise", R"(def twice[n](x: [n]f32) = map(\v -> 2.0 * v, x))"});
  const Source sketch = {"lanes.sketch", "param t = 4 in {4, 8}  map n/t: mapVec t: ?"};
  const auto code = program.ok() ? FastestCode(*program, sketch) : program.status();
  if (!code.ok()) {
    std::cerr << code.status().message() << "\n";
    return 1;
  }
  std::cout << *code;
}
