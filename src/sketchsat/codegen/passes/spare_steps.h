#pragma once

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/ir.h"

namespace sketchsat::ir {

// The partial kUnroll and kVec loops that could run on to their trips without harm, as far as their
// stores go: the further steps would write just elements of locals that nothing else touches.
//
//   new acc[8]
//   vec j < n: acc[j] = xs[j]       this one
//   vec j < n: out[j] = acc[j]      but not this one
//
// Each has at least one step, and each of its stores has the loop's index in one place, by itself.
absl::flat_hash_set<const Stmt*> FindLoopsWithSpareSteps(const Function& function);

}  // namespace sketchsat::ir
