#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/lang/term.h"
#include "sketchsat/sketches/sketch.h"

// The loops of a term in index form, as the planner sees them. It tells them apart by origin.
namespace sketchsat::planner {

using Origin = int32_t;

// The room between the origins of two source loops, for the pieces of the first.
inline constexpr Origin kOriginSpacing = 128;

// `term` with its loops numbered that far apart, in the order of the origins that they had. Loops
// that had none come last, in the order in which they are written.
Term NumberLoops(const Term& term);
// `term` with origins of their own for the copies that fission and inlining made of a loop. With
// `reveal`, the auxiliary loops that follow a reduction become such loops too.
Term SeparateCopies(const Term& term, bool reveal = false);
// An origin above all those in `term`.
Origin NextOrigin(const Term& term);

// The label that marks the let and the reads of an array while it waits to be stored.
inline std::string ReadLabel(const std::string& array) { return array + "[]"; }
inline bool IsMarked(const Head& head) { return head.name.ends_with("[]"); }

// Visible loops that stand one within the other, outermost first, down to an innermost one.
struct Chain {
  std::vector<Term> loops;
  // The lets in whose values it stands.
  std::vector<Term> within;
};

// In the order in which they run. The loops of a marked array are on none: they will be replaced.
std::vector<Chain> ChainsOf(const Term& term);

// The loops with these origins on a chain that has them all, outermost first; or none.
std::vector<Term> FindLoops(const Term& term, std::span<const Origin> origins);

// The first visible loop with this origin, or null.
Term FindLoop(const Term& term, Origin origin);

inline bool IsVisible(const Head& head) { return IsIndexLoop(head.op) && !head.loop.auxiliary; }

// The sketch of that very loop, over `body` or over anything.
Sketch LoopSketch(const Head& loop, Sketch body = nullptr);

}  // namespace sketchsat::planner
