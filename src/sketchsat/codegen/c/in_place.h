#pragma once

#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// Sets Buffer::alias for each input that the signature lets be the result's array, if the C of the
// function is sure to read each of its elements before the result's is changed. No pass may follow,
// since passes reorder the accesses of different buffers. The other such inputs need a copy.
void FindAliases(Function& function);

// The input with an alias, if all that the statement does is to copy its elements to that.
BufferRef CopiedToAlias(const Stmt& stmt);

}  // namespace sketchsat::ir
