#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sketchsat/schedule/sites.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat::planner {

struct WantedStore;

// A sketch in loop notation that has no alternatives left, laid out for planning.
struct WantedNest {
  std::vector<Sketch> loops{};      // outermost first
  std::vector<WantedStore> stores;  // Clang refuses `{}` for an incomplete type
  // Below the loops stands a sequence of further nests, or else the leaf.
  std::vector<WantedNest> parts{};
  Sketch leaf{};
  std::vector<Sketch> inlined{};
};

struct WantedStore {
  Sketch sketch;     // the `store` or, if a sequence calls for it, the first loop of its producer
  size_t level = 0;  // the number of loops around it
  WantedNest producer{};
  std::string array{};  // empty if the sketch does not say
  bool is_input = false;
  std::optional<Scalar> converted{};  // see ArrayName

  ArrayName name() const { return {array, is_input, converted}; }
  bool copies() const { return name().is_copied(); }
};

// Whether the sketch speaks of loops and buffers, and not of the program's maps and views.
bool IsLoopSketch(const Sketch& sketch);

// Whether it has a loop, a store or an `inline`.
bool HasLoopNotation(const Sketch& sketch);

// One nest for each choice among the sketch's alternatives. If there are more than kMaxChoices, it
// gives only the first ones, but more than that many.
inline constexpr size_t kMaxChoices = 1024;
std::vector<WantedNest> WantedNests(const Sketch& sketch);

// The stores of `nest` and of all nests within it, in the order in which they are written.
std::vector<WantedStore*> AllStores(WantedNest& nest);

// How many innermost loops it asks for.
size_t CountChains(const WantedNest& nest);

// The nest with, in place of each sequence, the last nest of it: the one that makes the result.
WantedNest LastBranch(const WantedNest& nest);
// Likewise with the first.
WantedNest FirstBranch(const WantedNest& nest);

// The nest with all but the last nest of its sequence read as producers of what that one reads.
WantedNest WithProducers(const WantedNest& nest);

// The names of the program's arrays that the sketch speaks of.
std::vector<std::string> ArraysNamedIn(const Sketch& sketch);

// Whether a store, or a nest of a sequence, may be about an array that the program does not have
// yet.
bool HasUnnamedProducer(const Sketch& sketch);
// The ops that the elements of such arrays have outermost, where the sketch tells.
std::vector<Op> UnnamedProducers(const Sketch& sketch);

// The sketch without its expressions: just its loops and stores.
Sketch WithoutLeaves(const Sketch& sketch);

// The sketch with values in place of params.
Sketch WithValues(const Sketch& sketch, const SizeValues& values);

}  // namespace sketchsat::planner
