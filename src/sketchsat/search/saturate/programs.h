#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/search/stage_context.h"

namespace sketchsat {

// What a saturation has made of the stage's program.
struct Rewrites {
  std::vector<Term> spellings;  // of the program, as they were loaded
  std::vector<TermId> results;  // of the rules that may change its loops
};

// The programs that use some of the rewrites, cheapest first. Each is in index form, with arrays
// for what it would compute repeatedly and for the subterms that pass `stored`, and joins the
// e-graph.
//
// No bottom-up extraction could find these: what a rewrite is worth shows only once the arrays are
// back, and the cheapest program need not be one that can have the sketch's loops.
std::vector<Program> RewrittenPrograms(StageContext& context, const Rewrites& rewrites,
                                       absl::FunctionRef<bool(const Node&)> stored);

// `program`, in index form, with such arrays, if those need nothing more of the sizes.
Term WithSharedArrays(StageContext& context, const Program& program,
                      absl::FunctionRef<bool(const Node&)> stored);

}  // namespace sketchsat
