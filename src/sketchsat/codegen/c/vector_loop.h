#pragma once

#include "sketchsat/codegen/c/streams.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/printer.h"

namespace sketchsat::ir {

// The bytes of the widest element that the kVec loops in `block` hold in vectors; at least 1.
int WidestVectorElement(std::span<const Stmt> block);

// What the vector loops of a function have in common.
struct VectorContext {
  // WidestVectorElement of the function, so that all its loops cut an accumulator alike.
  int widest = 1;
  Streams streams;
  // For each result in a stream, the variable that tells whether it is too large for the caches.
  absl::flat_hash_map<BufferRef, std::string> is_large{};
  // The unrolled maps around the loop being written, up to the first loop that is not unrolled.
  std::vector<const Loop*> unrolled{};
};

// Writes a kVec loop of simple statements as a loop over vectors of the machine's width.
void PrintVectorLoop(const Stmt& loop, const VectorContext& context, Printer& printer);

// The lanes of the widest vectors to use: a power of two that divides `trips`, unless that would
// leave most of a register empty.
int MostLanes(int64_t trips, int widest);

}  // namespace sketchsat::ir
