// The optimizer as a library: link to sketchsat::sketchsat. docs/library.md is the guide.
//
// Errors are values, nothing is printed, and there is no global state: any number of searches may
// run at once, also on the same Program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/builder.h"        // IWYU pragma: export
#include "sketchsat/egraph/runner.h"  // IWYU pragma: export
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/source.h"  // IWYU pragma: export
#include "sketchsat/machine.h"      // IWYU pragma: export

namespace sketchsat {

// The program in the text of a `.rise` file: its last `def`, or the one called `entry`.
absl::StatusOr<Program> Parse(Source source, std::string_view entry = {});

struct Options {
  // `.rules` files whose rules join those that the search picks from.
  std::vector<Source> rules{};
  // Conditions that those rules may call after `if`. Each gets the terms that it is called on.
  std::map<std::string, std::function<bool(std::span<const Term>)>, std::less<>> predicates{};
  // Values for `param`s, in place of the sketches' own.
  SizeValues params{};
  // The cost of a node given those of its arguments, in place of the default cost. It must be
  // greater than each of theirs.
  std::function<double(const Head& node, std::span<const double> arguments)> cost{};
  // The seconds are for the whole search. `cancellation` stops it from another thread.
  egraph::Limits limits = {.seconds = 10, .nodes = 2'000'000};
  // At most; 0 is one for each core. The result does not depend on it.
  int threads = 1;
  // Called on the searching thread after each iteration, and now and then during a long one.
  std::function<void(const std::string& stage, const egraph::Progress&)> progress{};

  // Whether a last stage follows the sketches' own, whose sketch is `auto`.
  bool choose_loops = false;
  // The machine to choose loops for. With none, a sketch that has `auto` in it is for the host. Any
  // other then assumes the default machine, and gives the same result everywhere.
  std::optional<Machine> machine{};
  // The number of cores to choose for, in place of that machine's.
  std::optional<int> cores{};
  // The sizes to choose for; the others are guessed. The result is right at every size.
  SizeValues estimates{};
  // The header of an `extern` is the file of that name beside its rules file, unless one of these
  // has that path: the folder in the name of the rules, if any, and then the header's name.
  std::vector<Source> headers{};
  // With one, `auto` chooses for a GPU, and a header declares the functions of that host code.
  Gpu gpu = Gpu::kNone;
};

struct StageStatistics {
  std::string name;
  egraph::StopReason stop = egraph::StopReason::kFound;
  double seconds = 0;
  size_t iterations = 0;
  size_t enodes = 0;  // of the stage's largest e-graph
  size_t eclasses = 0;
  size_t rule_applications = 0;
};

struct Result {
  // The error is InvalidArgument for bad input, NotFound with a diagnosis for a sketch that was not
  // reached, or Cancelled.
  absl::StatusOr<Program> program;
  // Up to the first stage that failed.
  std::vector<StageStatistics> stages{};
};

// Takes a program through the stages of these `.sketch` files.
Result Optimize(const Program& program, std::span<const Source> sketches,
                const Options& options = {});

enum class Format : uint8_t {
  kC,
  kHeader,
  kOpenCl,
  kOpenClHost,
  kRise,
  kLoops,
  kSketch,
  kStrategy,
  kCuda
};

// For code. A `.rise` file keeps the program's name, and holds for all sizes.
struct EmitOptions {
  // The function's name, if it is not to be the program's.
  std::string name{};
  // Sizes to specialise for. The signature stays, and the function refuses other values.
  SizeValues sizes{};
  // The arrays whose pointers are followed by a stride for each dimension but the last. A result
  // goes by its name in the header, such as `out`.
  std::vector<std::string> strided{};
  // The parameters whose pointers the caller may also pass for the result.
  std::vector<std::string> in_place{};
};

// What `sketchsat opt --emit` writes.
absl::StatusOr<std::string> Emit(const Program& program, Format format = Format::kC,
                                 const EmitOptions& options = {});

}  // namespace sketchsat
