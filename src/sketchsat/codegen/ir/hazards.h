#pragma once

#include <cstdint>
#include <span>

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// What may be assumed of the steps of a loop that is not `ordered`.
enum class StepOrder : uint8_t {
  kAny,      // nothing, since a pass may yet change their order
  kPrinted,  // that they run as C runs them
};

// Whether two arrays of one shape could be the same memory while `block` runs: it is sure to read
// no element of the one after it has changed that of the other. "No" means "not shown".
bool MayShareMemory(const Function& function, std::span<const Stmt> block, const BufferRef& read,
                    const BufferRef& written, StepOrder order);

// Whether the value of a store is the element of `source` at the same indices.
bool KeepsElement(const Stmt& store, const BufferRef& source);

}  // namespace sketchsat::ir
