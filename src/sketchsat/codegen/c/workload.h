#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"

// Estimates of the work in parallel loops. They change the speed, never a result.
namespace sketchsat::ir {

// So many operations, times each of the trip counts. These mention no loop index.
struct Work {
  double operations = 0;
  std::vector<Size> trips{};
};

// The terms of a sum that is about how much one run of each outermost parallel loop in `stmt` does.
std::vector<Work> ParallelWork(const Stmt& stmt);

// How the steps of parallel loops are best dealt out to the threads.
enum class Sharing : uint8_t {
  kBlocks,    // they are even, so each thread takes one run of them
  kCyclic,    // they are uneven, and too short to be worth asking for
  kOnDemand,  // they are uneven, and whole nests
};
// For the steps `body` of the loops with these indices.
Sharing SharingOf(const Block& body, std::span<const VarId> indices);

}  // namespace sketchsat::ir
