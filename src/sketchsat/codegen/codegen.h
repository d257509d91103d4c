#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/codegen/passing.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/machine.h"

namespace sketchsat {

// The programs given to these functions have had their params replaced by Specialize. They need not
// be in index form. Errors are InvalidArgument.

struct CodegenOptions {
  // The function's name, if it is not to be the entry's.
  std::string name{};
  // Sizes to specialise the code for. The signature stays, and other values return 1.
  SizeValues sizes{};
  // The machine that the program's tiles already fit. With none, the C fits them to the vectors
  // that it is compiled for (see schedule/fit.h), and otherwise assumes the default machine.
  std::optional<Machine> machine{};
  Passing passing{};
};

// Fails if a parameter or the result is a function, if C cannot export the name, or if an array
// cannot be passed as the options say.
absl::StatusOr<Signature> SignatureOf(const Program& program, const CodegenOptions& options = {});

// A self-contained C11 file that defines the function. Fails if the program has loops for a GPU.
// Compile it with `-O3 -march=native -fopenmp` and link it with `-lm`.
absl::StatusOr<std::string> EmitC(const Program& program, const CodegenOptions& options = {});

// A header that declares the function, for C and C++. For a `gpu`, or if the program has loops for
// one, it also declares what the host code adds.
absl::StatusOr<std::string> EmitHeader(const Program& program, const CodegenOptions& options = {},
                                       Gpu gpu = Gpu::kNone);

// The loops of the generated code, as a sketch that the program satisfies.
absl::StatusOr<std::string> EmitLoops(const Program& program, const CodegenOptions& options = {});

// A warning for each update that has to copy its array in every step of a loop.
std::vector<std::string> CopyWarnings(const Program& program);

}  // namespace sketchsat
