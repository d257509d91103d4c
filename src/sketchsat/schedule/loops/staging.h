#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/lang/reads.h"

// The rewrite that stages an array in a buffer:
//   C[x[outer + inner]] = let t = toMem(map(hull of inner, j. x[outer + j])) in C[t[inner]]
// The copy never leaves x, whether or not C runs.
namespace sketchsat::loops {

// A range of one dimension of an array that holds all that some reads take from it.
struct Window {
  Size start;
  Size extent;  // mentions no loop index
  // What it holds where it reaches over the array's ends: nothing, the first and the last element,
  // or the elements at the other end.
  enum class Ends : uint8_t { kNone, kClamped, kWrapped } ends = Ends::kNone;
};

// An index without the min and max, or the remainder, that keep it within `length`.
Size Unconfined(const Size& index, const Size& length, Window::Ends ends);

// For each dimension of the array that `reads` read, the windows that hold them, tightest first.
// The reads are those of one term, in which their root is free.
std::vector<std::vector<Window>> WindowsOf(std::span<const Read> reads);

// A loop that fills a buffer: a piece of one dimension of the window.
struct FillLoop {
  size_t dimension = 0;
  Size step;
  LoopInfo loop{};
};

struct Staging {
  std::vector<Window> windows;
  // In the order of the buffer's dimensions. The pieces of a window stand coarse to fine, down to a
  // step of 1; a window of one element needs none.
  std::vector<FillLoop> loops;
  Space space = Space::kMemory;
  std::string name{};   // of the buffer
  std::string label{};  // of the reads of it
  // The buffer holds the elements, which must be scalars, converted to this type. If that is
  // another than their own, it serves only the reads that are so converted.
  std::optional<Scalar> converted{};
};

// Whether the loops are such pieces of the windows.
bool FillsItsWindows(const Staging& staging);

// `scope` under the let of a buffer, from which these of its reads now read.
Term Stage(const Term& scope, std::span<const Read> reads, const Staging& staging, Fresh& fresh);

}  // namespace sketchsat::loops
