// Whole sketches as text: what `--emit sketch` prints, and what `auto` hands to the planner.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/schedule/loop_id.h"
#include "sketchsat/sketches/sketch.h"

namespace sketchsat {

struct WrittenSketch {
  std::vector<Param> params;
  std::string nest;

  // A `.sketch` file, with these values in place of the params' own.
  std::string Text(const SizeValues& values = {}) const;
};

// The named arrays whose place is not the one that they would get by default.
struct ArrayPlaces {
  std::vector<std::string> kept{};     // from fusion
  std::vector<std::string> inlined{};  // computed at each use
};

// Whether a sketch can call an input, or an array of the program, by this name.
bool IsSketchName(const Program& program, const std::string& name);

// The outline of a form of `source`, with what it takes to lead the planner there again: the source
// loop of each piece, and the names of the arrays that are placed.
std::string SpelledOut(Outline outline, const Program& source, const LoopTable& loops,
                       const ArrayPlaces& arrays);

}  // namespace sketchsat
