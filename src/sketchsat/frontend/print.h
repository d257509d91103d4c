#pragma once

#include <span>
#include <string>

#include "sketchsat/lang/program.h"

namespace sketchsat {

// A `.rise` file that loads to a program with the same signature, loops, conditions and meaning.
// The program must hold no params: Specialize it first.
std::string PrintProgram(const Program& program);

struct PrintOptions {
  // Lines are broken to fit this many columns; 0 keeps the term on one line.
  int width = 0;
  // What to call Size::Unknown(i), without the `?`.
  std::span<const std::string> size_names{};
};

// A term or a pattern, which may be open. A free variable is `v` and its number.
std::string PrintTerm(const Term& term, const PrintOptions& options = {});

}  // namespace sketchsat
