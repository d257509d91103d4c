#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/term.h"
#include "sketchsat/schedule/loop_id.h"

// The rewrites of loops in index form. Each takes a term, which may be open, and returns an equal
// one, or null if its conditions do not hold. None adds a condition on the sizes.
//
// In the comments, `map` is kGenerate or kTiles, and `map°` is an auxiliary one.
namespace sketchsat::loops {

// map(n, i. e)        = tiles(n by s, o. map(min(s, n - s*o), i. e[s*o + i]))
// fold(n, z, i a. e)  = fold(n by s, z, o a. fold(min(s, n - s*o), a, i a. e[s*o + i]))
// For a loop with a step of 1. The steps of a fold keep their order, and z is used once.
Term Split(const Term& loop, const Size& tile, Pieces pieces, Fresh& fresh);

// The inner limit of such a split: min(s, n - s*o), or just s if that divides n.
Size LimitInTile(const Size& limit, const Size& tile, VarId outer);

// map(n, i. e)        = concat(map(c, i. e), map(n - c, i. e[c + i]))
// fold(n, z, i a. e)  = let t = fold(c, z, i a. e) in fold(n - c, t, i a. e[c + i])
// For a loop over all of its span with a step of 1, and a c without indices for which the
// conditions show that 0 <= c <= n. Each part loses the tests that its range decides. The loops of
// the second have no ids of their own yet.
Term Cut(const Term& loop, const Size& at, std::span<const Condition> conditions, Fresh& fresh);

// The values of c, without indices, at which a test on the index of such a loop may turn.
std::vector<Size> TurningPoints(const Node& loop, std::span<const Condition> conditions);

// tiles(n by s, o. e) = tiles(n by s*c, p. tiles(min(s*c, n - s*c*p) by s, q. e[c*p + q]))
Term GroupTiles(const Term& loop, int64_t count, Pieces pieces, Fresh& fresh);

// tiles(n by s, o. map(s, i. e[s*o + i])) = tiles(n by w, o. map(w, i. e[w*o + i]))
// For a plain loop around straight-line code in lanes, where w elements fill a vector and s divides
// w. The same holds for the join of a map over such lanes.
Term WidenLanes(const Term& tiles, int vector_bytes);

// The same loop, run in the way that `how` says. A fold can only be plain or unrolled.
Term Lower(const Term& loop, const LoopInfo& how);

// map(i. map(j. e)) = map(j. map(i. e)), with the axes changed to keep the layout.
// The two must make different dimensions, and the inner limit must not mention i.
Term SwapMaps(const Term& outer);

// map(i. fold(z, k a. e)) = fold(map°(i. z), k A. map(i. e[a := A[i]]))
// The fold's limit must not mention i.
Term LiftFold(const Term& map, Fresh& fresh);

// The reverse, if each element of a step reads only the same element of the accumulator. What
// a step leaves unspecified is so in the fold's result, even if there are no steps.
Term SinkFold(const Term& fold, Fresh& fresh);

// map(i. fold(upTo l, z, k a. e)) = map(i. fold(upTo L, z, k a. if k < l then e else a))
// map(i. map(upTo l, j. e))       = map(i. map(upTo L, j. if j < l then e else 0))
// For an l that mentions i, as in a triangle. L is a bound on it for all i, so the two loops can
// then be interchanged. They must not be pieces of one map.
Term SquareOff(const Term& map, Fresh& fresh);

// fold(z, i a. fold(a, j b. e)) = fold(z, j a. fold(a, i b. e))
// Both must be associative, and e must combine b with something else by an operator that commutes.
// The part of the inner limit that mentions i becomes a test around e.
Term SwapFolds(const Term& outer, Fresh& fresh);

// fold(z, i a. a + fold(0, j b. b + e)) = fold(z, i a. fold(a, j b. b + e))
// For two associative folds with one operator, and its neutral element for 0. For a minimum or
// a maximum, the literal z will do as well.
Term MergeReductions(const Term& outer, Fresh& fresh);

// fold(z, i a. a + e) = let parts = map(i. 0 + e) in fold°(z, i a. a + parts[i])
// For an associative fold, whose step may be further folds. If the operator has no neutral element
// that is known, each part starts from its first operand; or, where indices do not tell which that
// is, it carries a flag that says whether it has begun. The parts of a reduceByIndex are tables.
Term PartialResults(const Term& fold, Fresh& fresh);

// The same move, for a scan. Of its finest piece it makes
//   let parts = map(i. e) in scan°(z, i a. a + parts[i])
// and of its coarsest, whose steps are blocks,
//   let own = map(o. the scan of block o alone) in
//   let before = scan°(z, o a. a + the last of block o-1) in
//   map°(o. map°(i. before[o] + own[o][i]))
Term PartialScans(const Term& scan, Fresh& fresh);

using NodeTest = absl::FunctionRef<bool(const Node&)>;

// Takes one step towards making the loop that passes `is_inner` the very body of `outer`:
//   map(i. let x = v in C[loop(j. e)]) = map(i. C[loop(j. let x = v in e)])  if v has no loop
//   map(i. C[e]) = let t = map(i. e) in map(i. C[t[i]])  for that loop, or a let that it needs
//   map(i. view(e)) = view(map(i. e))  for a transpose, join or split of other dimensions
//   map(i. pick(p, r. e)) = pick(p, r. map(i. e))  if p has no i, and there is surely a choice
//   map(i. concat(a, b)) = concat(map(i. a), map(i. b))  likewise
//   if c then C[fold(z, k a. e)] else o
//     = let t = fold(z, k a. if c then e else a) in if c then C[t] else o
// The last comes first, so that the e of the second stands in no branch. It holds for maps, for the
// other branch, and for the right of && and ||; a c that has a loop gets a let of its own first.
// Of two visible maps, the one around that loop keeps the id. If that loop is the body already,
// the step is SquareOff.
Term Distribute(const Term& outer, NodeTest is_inner, Fresh& fresh);

// The same steps, towards moving the let that passes `is_let`, and stands in no branch, out of the
// loop.
Term HoistArray(const Term& loop, NodeTest is_let, Fresh& fresh);

// let t = map(i. e) in C[t[j]] = C[e[j]], at every read.
Term InlineArray(const Term& let, Fresh& fresh);

// In the maps that fill the buffers of a closed term:
//   map(i. let x = v in e) = let x = v in map(i. e)  if v has no i, and stays in bounds without it
//   map(i. let x = v in e) = let t = map(i. v) in map(i. e[t[i]])  if t can then leave an outer map
Term HoistFromStores(const Term& term, std::span<const Condition> conditions);

// In a closed term, wherever two plain loops of one range stand side by side within fewer than
// `depth` others:
//   (map(i. a), map(i. b)) = unzip(map(i. (a, b)))
//   C[fold(y, k a. e), fold(z, k b. f)] = let t = fold((y, z), k (a, b). (e, f)) in C[fst t, snd t]
//   fold(z, k a. unzip(e)) = unzip(fold(zip z, k b. e[a := unzip b]))
// The folds must be over scalars, stand in no branch of C, and use nothing that C binds. A half
// of a pair that is one of the `returned` arrays counts as a map that copies it.
Term FuseSiblings(const Term& term, int depth, std::span<const std::string> returned = {});

// A closed term without its tiles, interchanges, lowered loops and copies: the inverse of the rules
// above and of staging, as far as it can be told what they did.
Term ForgetSchedule(const Term& term);

// Whether a sketch would see a loop in `term`.
bool HasVisibleLoop(const Term& term);

}  // namespace sketchsat::loops
