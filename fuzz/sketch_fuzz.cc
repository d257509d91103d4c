// A sketch file is refused with a place, or else each stage prints and can be matched.

#include <vector>

#include "fuzz/fuzzer.h"
#include "fuzz/mutate_tokens.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/sketches/parse.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat {

void Fuzz(const std::string& bytes) {
  // It has the names that the examples use.
  static const Program kProgram = *LoadProgram({"fuzz.rise", R"(
      def f[m, n, k, h, w](a: [m][k]f32, b: [k][n]f32) =
        let bx = transpose(b) in
        map(\row -> map(\col -> zip(row, col) |> map(\(x, y) -> x * y) |> reduce(add, 0.0), bx), a))"});
  static const Term kIndexed = ToIndexForm(kProgram.body);
  const std::vector<Source> files = {{"fuzz.sketch", bytes}};
  const absl::StatusOr<Schedule> schedule = ParseSchedule(files, kProgram);
  if (!schedule.ok()) {
    const std::string message(schedule.status().message());
    return Require(message.starts_with("fuzz.sketch:"), message);
  }
  for (const Stage& stage : schedule->stages) {
    const std::string text = PrintSketch(stage.sketch);
    Require(text.size() > 500 || syntax::ParseSketch({"printed", text}).ok(), text);
    Satisfies(kProgram.body, stage.sketch);
    Satisfies(kIndexed, stage.sketch);
  }
}

}  // namespace sketchsat
