#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/search/search.h"

namespace sketchsat {

// A program and what the search made of it, with values for the params.
struct Optimized {
  Program source;
  Program result;
  std::vector<StageReport> stages{};
};

// The text of a file in examples/, or the text itself.
std::string Example(const std::string& name);

// For the texts of a program and of its sketch files.
absl::StatusOr<Optimized> OptimizeText(const std::string& program,
                                       const std::vector<std::string>& sketches,
                                       const SearchOptions& options = {});

// The loops, stores and braces in the text of a sketch, with trip counts of numbers worked out.
std::string LoopsIn(const std::string& sketch);
// Those of the generated code.
std::string LoopsOf(const Program& program);

// Whether the interpreter gives the same for both, on whole numbers that do not round.
absl::Status InterpretsAlike(const Program& source, const Program& result,
                             const std::vector<SizeValues>& sizes);

// The program, printed and loaded again. It must need no more of its sizes than it did.
absl::StatusOr<Program> ReadBack(const Program& program);

}  // namespace sketchsat
