#pragma once

#include "absl/status/status.h"
#include "sketchsat/lang/term.h"

// Checks of what the passes promise each other. A failure is a bug in whatever made the term, never
// the user's mistake: its code is kInternal, and it names the nodes that lead to the fault.
namespace sketchsat {

// Checks a closed term, such as the body of a program:
//  - each variable and loop index is bound, and no binder reuses the number of one around it;
//  - a loop index occurs only in a kSize, the index of a kAt or the limit of a loop;
//  - each node has the arguments, sizes, axis and marks that its op allows;
//  - each node's type follows from those of its arguments, and holds no unknown.
// It does not check that reads are in bounds: see conditions.h.
absl::Status Verify(const Term& term);

// Likewise, and checks the invariants that schedule/index_form.h lists.
absl::Status VerifyIndexForm(const Term& term);

}  // namespace sketchsat
