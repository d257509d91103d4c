#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/fuzzer.h"
#include "sketchsat/frontend/load.h"
#include "sketchsat/search/search.h"
#include "sketchsat/sketches/parse.h"
#include "tests/random/oracle.h"

namespace sketchsat {

// A program on which a fuzzer tries its input.
class Subject {
 public:
  // `definition` may use `sum` and `set`.
  explicit Subject(const std::string& definition)
      : program_(LoadProgram({"fuzz.rise", kHelpers + definition}).value()),
        oracle_(OracleOf(program_)) {}

  // The sketch is refused with a place, or is not reached, or gives a program with the same values.
  absl::Status Try(const std::string& sketch, SearchOptions options = {}) const {
    const std::vector<Source> files = {{"fuzz.sketch", sketch}};
    const absl::StatusOr<Schedule> schedule = ParseSchedule(files, program_);
    if (!schedule.ok()) return schedule.status();
    options.limits = {.seconds = 1, .nodes = 20'000};
    const SearchResult result = Search(program_, *schedule, options);
    if (absl::IsNotFound(result.status) || absl::IsInvalidArgument(result.status))
      return result.status;
    Require(result.status.ok(), result.status.ToString());
    try {
      const Program found = Specialize(result.program, schedule->ParamValues());
      Oracle oracle = oracle_;
      oracle.KeepSizesOf(found);
      CheckUnlessRefused(oracle, found, "search", false);
    } catch (const Fault& fault) {
      Require(false, fault.step + "\n" + fault.details);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr char kHelpers[] = R"(
      def sum(n, f) = generate(n, f) |> reduce(add, 0.0)
      def set(a, i, j, x) = update(a, i, update(a[i], j, x))
      )";

  static Oracle OracleOf(const Program& program) {
    const std::array<uint8_t, 1> seed = {1};
    Choices choices(seed);
    Oracle oracle(program, choices);
    Require(!oracle.empty(), "no small sizes give exact results");
    return oracle;
  }

  Program program_;
  Oracle oracle_;
};

inline constexpr char kMatmul[] = R"(def f[m, n, k](a: [m][k]f32, b: [k][n]f32) =
    generate(m, \i -> generate(n, \j -> sum(k, \p -> a[i][p] * b[p][j]))))";

}  // namespace sketchsat
