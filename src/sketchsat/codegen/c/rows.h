#pragma once

#include <span>
#include <vector>

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// A row of a buffer: all the indices of an element, the last being 0.
struct Row {
  BufferRef buffer;
  std::vector<Size> indices;

  Size Start() const { return buffer->Offset(indices); }
};
Row RowOf(const BufferRef& buffer, std::span<const Size> indices);

// The rows that `loop` accesses and that are the same in all its steps, if their offsets are
// involved enough to deserve a name. A row may be listed more than once.
std::vector<Row> FixedRows(const Stmt& loop);

}  // namespace sketchsat::ir
