#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sketchsat/lang/program.h"
#include "tests/support/dice.h"

namespace sketchsat {

// A program that combines its inputs over some dimensions and reduces others.
struct Contraction {
  struct Dimension {
    std::string size;
    bool is_reduced = false;
  };
  std::vector<Dimension> dimensions;
  std::map<std::string, std::vector<size_t>> inputs;  // their dimensions, outermost first
  std::string text;
};

Contraction DrawContraction(Dice& dice);

// A legal nest for it, and what the generated code must then do.
struct RandomNest {
  std::string sketch;
  std::string loops;  // the sketch with its params' values
  bool regroups = false;
  // For each input: whether it is read from a buffer, and by how many elements the read moves with
  // each loop of the main nest at LargeSizes. A loop of one trip moves nothing.
  struct Access {
    bool is_stored = false;
    std::vector<int64_t> strides{};
  };
  std::map<std::string, Access> accesses;
};

RandomNest DrawNest(const Contraction& program, Dice& dice, int most_loops = 10);

SizeValues LargeSizes(const Contraction& program);

}  // namespace sketchsat
