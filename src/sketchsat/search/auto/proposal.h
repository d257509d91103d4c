#pragma once

#include <map>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/search/auto/band_finder.h"
#include "sketchsat/search/auto/band_text.h"
#include "sketchsat/search/planner/draft.h"
#include "sketchsat/search/written.h"

namespace sketchsat::autoloops {

// A program whose arrays have their places, and whose loops are yet to be arranged.
struct Placement {
  planner::Draft draft;
  ParamNames params;  // those of its tiles
  // Whether the loops that the draft has made for its goal are the user's, and so have to stay.
  bool has_fixed_loops = false;

  // Whether `auto` stands in the body of this loop or, if that is null, at the top.
  bool Opens(const Term& loop) const;
  // Whether the user's sketch speaks of this loop, or of one within it.
  bool IsFixed(const Outline& outline) const;
};

struct Proposal {
  WrittenSketch sketch;
  double seconds = 0;
};

// Calls `visit` with the placement's outline and its bands, unless its loops cannot be described.
void WithBands(const Placement& placement,
               absl::FunctionRef<void(const Outline&, BandFinder)> visit);

// Whether a sketch has to keep the leaf's text, which names the input that a `store` copies.
bool CopiesInput(const Outline& leaf);

// Sketches that arrange all the open loops, the most promising first. There are none if the
// program's time cannot be predicted.
std::vector<Proposal> Propose(const Placement& placement);

// What to write for some nests, each by its first loop, in place of what would be proposed.
using Replacements = std::map<LoopId, Outline>;
// Lets `use` write the most promising sketch with any replacements, if there is one.
using SketchWriter = absl::FunctionRef<WrittenSketch(const Replacements&)>;
void WithSketchWriter(const Placement& placement,
                      absl::FunctionRef<void(const Outline&, SketchWriter)> use);

}  // namespace sketchsat::autoloops
