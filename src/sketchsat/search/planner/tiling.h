#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "sketchsat/lang/size.h"
#include "sketchsat/sketches/sketch.h"

// Works out which piece of which loop each loop of a sketch can be.
namespace sketchsat::planner {

// A loop of the program, or a dimension of a buffer.
struct Axis {
  Size trips;
  bool is_fold = false;
  bool is_scan = false;
  bool splittable = true;
  bool regroupable = false;  // whether a piece of this fold may be a map of partial results
  bool optional = false;     // whether it needs no loop, as a dimension of one element does
  // Of two axes that a sketch cannot tell apart, the lower comes first.
  ptrdiff_t source_order = 0;
  // What a sketch may call it after `@`. With none, it answers to any name.
  std::vector<std::string> names{};

  bool AnswersTo(const SketchNode& loop) const {
    return loop.name.empty() || names.empty() || std::ranges::count(names, loop.name) > 0;
  }
};

struct Piece {
  size_t axis = 0;
  Size step;      // in trips of the axis; 1 for its last piece
  Sketch wanted;  // null if the sketch leaves this loop out
};

struct Tiling {
  std::vector<Piece> pieces;  // outermost first
  int left_out = 0;           // pieces that the sketch does not mention
  // Wanted loops that are read in a way that is legal but not the obvious one, such as a map that
  // is taken for partial results.
  int unlikely_readings = 0;
};

struct Tilings {
  std::vector<Tiling> best;  // the likeliest first
  bool is_cut = false;       // whether a cap has left others out
  // If there are none: the first wanted loop that no reading got past.
  size_t stuck_at = 0;
  std::vector<Size> remaining;  // the trips that each axis then had left; 0 if none
};

// `axes` stand outermost first. Pieces that the sketch leaves out keep their place as far as they
// can, but what is left of a tile goes inside the first `enclosing` of the wanted loops.
Tilings Tile(std::span<const Axis> axes, std::span<const Sketch> wanted, size_t enclosing = 0);

// `tiling` with the whole loops that the sketch leaves out moved inside those wanted loops too.
Tiling WithAllEnclosed(Tiling tiling, size_t enclosing);

}  // namespace sketchsat::planner
