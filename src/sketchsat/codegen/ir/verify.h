#pragma once

#include <span>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "sketchsat/codegen/ir/ir.h"

// Checks of what the passes promise each other. A failure is a bug in whatever made the IR, never
// the user's mistake: its code is kInternal.
namespace sketchsat::ir {

// Checks that
//  - each buffer is an argument, a table, or declared once and used only in the rest of that block;
//  - each size names only the function's sizes and the indices of the loops around it, and shapes
//    and trips name no index;
//  - an access has an index for each dimension, and no store is to a read-only buffer;
//  - each expression has the operands and the type that its op requires;
//  - a loop's number is below `next_var` and not that of a loop around it, its constant bounds lie
//    within its trips, and if it is ordered it is of a sequential kind;
//  - a statement has only the parts that its kind uses.
// It does not check that accesses are in bounds.
absl::Status Verify(const Function& function);

// Likewise if Verifying(), with the name of the pass that has just run in the message.
absl::Status VerifyAfter(absl::string_view pass, const Function& function);

// Likewise for a block that was cut out of `function`, such as a device's kernel. It runs inside
// `loops`, and is handed `buffers`.
absl::Status VerifyAfter(absl::string_view pass, const Function& function, const Block& block,
                         std::span<const Loop> loops, std::span<const BufferRef> buffers);

}  // namespace sketchsat::ir
