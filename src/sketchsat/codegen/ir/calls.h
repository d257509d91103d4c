#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "sketchsat/codegen/ir/ir.h"

// Calls of externs. The `value` of such a statement is a kCall node. Its operands are one for each
// argument of the C function, of which an array is given by a load of its first element; and then
// a load of the last element of each array.
namespace sketchsat::ir {

// That of a generated function, with every array strided.
Signature SignatureOfExtern(const Extern& callee);

Stmt CallOf(ExternRef callee, std::vector<Expr> arguments, std::span<const Expr> last_elements);

bool HasCall(std::span<const Stmt> block);

// The passes know what a statement touches by its indices, which a call does not show. So this
// hands `optimize` each run of statements between the calls, as a function of its own. To that, the
// buffers from outside are arguments, which keep their layout and all their stores.
absl::Status BetweenCalls(Function& function, absl::FunctionRef<absl::Status(Function&)> optimize);

}  // namespace sketchsat::ir
