#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/describe/samples.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/cost/nest.h"

namespace sketchsat::ir {

// What is known of a buffer wherever it is accessed.
struct BufferFacts {
  int number = 0;
  size_t depth = 0;          // the number of loops around its declaration
  cost::AxisSet varies = 0;  // of a kValue: the loops along which it does
  bool is_line_buffer = false;
};
using KnownBuffers = absl::flat_hash_map<const Buffer*, BufferFacts>;

// Counts the accesses and the arithmetic of simple statements that stand in the loops `vars`.
// It leaves the axes, and what depends on the rest of the program, to the caller.
cost::Work WorkOf(std::span<const Stmt> run, std::span<const VarId> vars,
                  const StepSamples& samples, KnownBuffers& buffers);

}  // namespace sketchsat::ir
