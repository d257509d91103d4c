#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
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
// an access inside its array; those over rows that gcc may read too many of; and those that look up
// bytes or half words, which vectors would slow.
absl::flat_hash_set<const Stmt*> FindGuardedLoops(const Function& function);

// The name of a macro without arguments. gcc does not vectorize a loop that calls it.
std::string UseKeepScalar(Helpers& helpers);

// Goes before all the code of a file. The fault that it avoids is in the ends of any plain loop.
inline constexpr absl::string_view kNoMaskedEnds =
    R"(#if __GNUC__ >= 16 && (defined(__tune_znver4__) || defined(__tune_znver5__) || \
                       defined(__tune_znver6__))
#pragma GCC target("tune=znver3")  // Else gcc ends a loop under a mask that may read past an array.
#endif

)";

}  // namespace sketchsat::ir
