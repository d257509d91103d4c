#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/ir.h"
#include "sketchsat/codegen/print/helpers.h"

// A compiler that vectorizes this loop turns its test into a mask:
//
//   for (i = 0; i < 8; i++) out[i] = i < 6 ? xs[i] : 0;
//
// gcc may then choose an instruction that touches the masked lanes too, here xs[6] and xs[7], and
// the program crashes if they lie on the next page. Such loops are kept scalar.
namespace sketchsat::ir {

// The loops, other than kVec ones, in which a test that differs between the steps is all that keeps
// an access inside its array; and those that look up bytes or half words, which vectors would slow.
absl::flat_hash_set<const Stmt*> FindGuardedLoops(const Function& function);

// The name of a macro without arguments. gcc does not vectorize a loop that calls it.
std::string UseKeepScalar(Helpers& helpers);

}  // namespace sketchsat::ir
