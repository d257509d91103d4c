#pragma once

#include <span>
#include <string>
#include <vector>

#include "sketchsat/lang/term.h"

// The arrays that are passed to an extern, as they are read off the program's indices.
namespace sketchsat::calls {

// An array by its element, in which each coordinate is a free index.
struct Operand {
  std::vector<VarId> coordinates;
  Term element;

  Term At(std::span<const Size> indices, Fresh& fresh) const;
  // Whether its rows lie in memory as an extern needs them, if they are this long.
  bool IsInRows(const Size& row) const;
  // What is wrong with it if not: "`b` has a stride of n along them".
  std::string WhyNotInRows() const;
};

// The array whose element at `indices` is `element`. Its element is null unless the indices are
// those of different loops.
Operand OperandAlongLoops(const Term& element, std::span<const Size> indices, Fresh& fresh);
// Likewise for any indices, as the last dimensions of the array that `element` reads. Null if it is
// no such read.
Operand OperandAlongDimensions(const Term& element, std::span<const Size> indices, Fresh& fresh);

// The operand that the auxiliary maps of a call spell out.
Operand OperandOf(const Term& maps);

// Each index of a path from the first on, and the length of the dimension that it is for.
std::vector<std::pair<Size, Size>> IndicesAndLengths(const Term& path);

}  // namespace sketchsat::calls
