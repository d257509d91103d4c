#pragma once

#include <optional>

#include "sketchsat/machine.h"
#include "sketchsat/search/written.h"

namespace sketchsat {

// What it takes to write down the loops of a search's result.
struct ResultLoops {
  Program program{};  // with params, and with the ids of `table`
  LoopTable table{};
  ArrayPlaces arrays{};
  // The sketch that `auto` wrote for it, if it did.
  std::optional<WrittenSketch> written{};
};

// Whether it has a loop that only a GPU runs.
bool HasGpuLoop(const Term& term);

// The whole sketch of the result, with these params. Its tiles are fitted to the machine if there
// is one; if not, a comment shows what the C does on wide vectors.
WrittenSketch WholeSketch(ResultLoops result, const Program& source, std::vector<Param> params,
                          const std::optional<Machine>& machine);

// The result with these values for its params, and with its tiles fitted to the machine.
Program FittedProgram(const Program& result, const SizeValues& params, const Machine& machine);

}  // namespace sketchsat
