#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/extern.h"

// The rule from the body of an extern to a call of it, on terms in index form:
//
//   map(i. S)    = call(map(i. S))                                  if S is the body's element
//   map(i. C[S]) = let t = call(map(i. S)) in map(i. C[t[i]])       for a part of the element
//
// Both sides are compared with their lets written out, and with each associative fold started from
// its neutral element: fold(z, k a. a + e) is z + fold(0, k a. a + e). Beyond that,
//  - an operator that commutes matches in either order;
//  - a scalar factor of the body that the term lacks is 1, and an addend that it lacks is 0;
//  - a read of a parameter matches any element that depends on no other of the body's indices.
// An associative fold of the body does not match one that keeps its order. What the call needs of
// the sizes goes into its test: that no loop is empty, that each is as long as the body's, that
// the body's conditions hold, and that the operands lie within their arrays.
namespace sketchsat::calls {

// The form of an extern's body that is matched. Null if it would be too large.
Term PatternOf(const Term& body);

// The loops that the extern's name stands for in a sketch, outermost first: the maps of its
// result, and its folds if they stand one within the other.
std::vector<Term> LoopsOf(const Extern& callee);

// What is not held against a match yet, as moves may still mend it.
enum class Pending : uint8_t { kNothing, kStores, kTilesAndStores };

// A term with a call that is equal to `term`, which may be open. If there is none, the status is
// FailedPrecondition, and tells of the nearest miss. With anything pending, the result is only good
// to be looked at.
absl::StatusOr<Term> Call(const Term& term, const ExternRef& callee, Fresh& fresh,
                          Pending pending = Pending::kNothing);

// The parameters whose arrays are copied anew for each run of this call, as they are not in rows.
std::vector<std::string> CopiedOperands(const Node& call);

// Maps that stand one within the other, with the innermost in lanes.
Term InLanes(const Term& maps, Fresh& fresh);
// The loops of a call as they run where it cannot: in lanes, and in registers if they are few.
Term Fallback(const Node& call, Fresh& fresh);

}  // namespace sketchsat::calls
