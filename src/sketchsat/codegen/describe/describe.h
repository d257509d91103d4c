// The back end describes its loops to the time model, which so sees the buffers, accumulators and
// unrolled windows that the code really has.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sketchsat/cost/nest.h"
#include "sketchsat/lang/program.h"

namespace sketchsat {

enum class LoopsAs : uint8_t {
  kGenerated,
  // Each loop of the term stays in its place, even in a pipeline that is to share one loop. Loops
  // for a GPU are described too.
  kWritten,
};

// The nests of the program's C code at these sizes, in the order in which they run. All its sizes
// and params need values. Nothing if it has no such code, or if its loops are too deep.
std::optional<std::vector<cost::Nest>> DescribeNests(const Program& program,
                                                     const SizeValues& sizes,
                                                     LoopsAs loops = LoopsAs::kGenerated);

}  // namespace sketchsat
