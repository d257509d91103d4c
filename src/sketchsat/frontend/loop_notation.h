#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sketchsat/lang/term.h"

namespace sketchsat {

// The loops and stores of a term in index form, as the parts of a sketch that the term satisfies.
// Auxiliary loops are left out.
struct Outline {
  enum class Kind : uint8_t {
    kLeaf,      // `text` is a sketch of what is computed
    kLoop,      // (body); `text` stands before the colon
    kStore,     // (producer, reader); `text` stands before the brace
    kSequence,  // (nest, nest, ...)
    kCall,      // `text` is the name of the extern, which stands for its loops
  };

  Kind kind = Kind::kLeaf;
  std::string text = "?";
  std::vector<Outline> parts{};
  // The loop, the call, or the let of the store. For a leaf, the innermost let of an array that it
  // fills.
  Term node{};
};

Outline OutlineOf(const Term& term);
// With lines broken and indented.
std::string OutlineText(const Outline& outline);
// On one line, with `?` for what the loops compute.
std::string BriefText(const Outline& outline);

// A loop over indices as a sketch would write it: `mapPar m/32`.
std::string LoopText(const Head& loop);
// Its trip count alone.
std::string TripsText(const Head& loop);
// A size that is to be divided in a trip count, in parentheses if it needs them.
std::string OperandText(const Size& size);

inline std::string LoopNotation(const Term& term) { return OutlineText(OutlineOf(term)); }
inline std::string NestText(const Term& term) { return BriefText(OutlineOf(term)); }

}  // namespace sketchsat
