#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sketchsat/codegen/lower/place.h"
#include "sketchsat/lang/term.h"

namespace sketchsat::ir {

// How a step of a fold may overwrite one leaf of its accumulator. A later value allows more.
enum class Update : uint8_t {
  kIntoCopy,     // it may read an element that it has already changed
  kInPlace,      // it reads other elements, but only before they change, or those that do not
  kElementwise,  // each element is read just for itself
};

// What an array that is made by updates starts from; for a pair, what each half does.
std::vector<Term> BasesOf(const Term& value);

// For each let whose value is made where its bases lie, which of them that goes for.
using Takeovers = absl::flat_hash_map<const Node*, std::vector<bool>>;

// How a term in index form can be written over a variable that it reads. These are kInPlace:
//
//   let total = sum(a) in generate(n, \i -> a[i] / total)
//   generate(n, \i -> if i == step then a[i] + a[i - 1] else a[i])
//   let b = update(a, i, a[j]) in update(b, j, b[0] + b[i])
//
// The plan decides which buffers there are, so it is made of the term. ir/hazards.h asks the like
// of two buffers in loops that exist.
struct StepPlan {
  Term step;                    // the one that was given, or it with some values computed aside
  std::vector<Update> updates;  // of each leaf
  Takeovers takeovers{};
  // Whether it reads only elements that the place has, although that is trimmed.
  bool reads_within = true;
};

// `loops` stand around the step, outermost first.
StepPlan PlanStep(const Term& step, VarId variable, const Place& place,
                  std::span<const Node* const> loops, Fresh& fresh);

}  // namespace sketchsat::ir
