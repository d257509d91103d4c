#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/schedule/loop_id.h"

// The rewrites that change which steps a loop has, or that dependences can forbid. Like those of
// loop_rules.h, whose notation this uses, each gives an equal term and adds no condition on the
// sizes. If its conditions do not hold, the status is FailedPrecondition and says why.
namespace sketchsat::loops {

// What these rules know of the term around the loops that they are given.
struct Whereabouts {
  const Term& whole;
  std::span<const Condition> conditions;
  Fresh& fresh;
};

// map(m, i. map(n, j. e))               = split(n, map(m*n, k. e[k/n, k%n]))
// fold(m, z, i a. fold(n, a, j b. e))   = fold(m*n, z, k b. e[k/n, k%n])
// For loops with steps of 1, of which the inner runs over all of its span. Maps must make
// neighbouring dimensions.
absl::StatusOr<Term> Collapse(const Term& outer, LoopId both, const Whereabouts& where);

// map(n, i. e)        = concat(map(min(c, n), i. e), map(n - c, i. e[c + i]))
// and likewise for a fold, as in Cut, and for the last c steps. For any loop, and a c >= 1.
absl::StatusOr<Term> Peel(const Term& loop, const Size& steps, bool from_end, LoopId peeled,
                          const Whereabouts& where);

// fold(n, z, i a. e)  = fold(n + d, z, k a. if d <= k then e[k - d] else a)
// map(n, i. e)        = fold(n, blank, i out. update(out, i, e)), shifted likewise
// For a d >= 0 without indices, and a loop that runs neither in lanes nor on threads.
absl::StatusOr<Term> Shift(const Term& loop, const Size& steps, const Whereabouts& where);

// The same for d = f*i, where i is the index of an `outer` loop of m steps. The loop gets n + f*m
// steps, and a test at both ends. For f < 0, d is -f*(m - 1 - i).
absl::StatusOr<Term> Skew(const Term& loop, const Node& outer, int64_t factor,
                          const Whereabouts& where);

// The fold that the step of `outer` hands its accumulator to, with the tests and the lets between
// the two moved into it; or null.
Term InnerFold(const Node& outer);

// fold(z, i a. fold(a, j b. e)) = fold(z, j a. fold(a, i b. e))
// If no two steps with i < i' and j > j' touch one element of the accumulator, unless both only
// read it. The part of the inner limit that mentions i becomes a test.
absl::StatusOr<Term> SwapUpdates(const Term& outer, const Whereabouts& where);

// The same fold on threads, if no two of its steps touch one element, unless both only read it.
absl::StatusOr<Term> UpdateInParallel(const Term& fold, const Whereabouts& where);

// fold(T, z, k a. tiles(n by s, o. map(s, i. e)))
//   = tiles(n by s, o. let w = fold(T, the window of z, k b. map(s + (l+h)*T, i. e')) in map°(w))
// If e has o and i only as x = s*o + i, and reads `a` only between x - l and x + h, maybe around
// the array's ends. The window is the tile and all that its T steps depend on. Each step computes
// l + h fewer elements than the last, and e' reads the window where e read `a`. The same holds for
// the tiles of several dimensions at once. Some l or h must be above 0.
absl::StatusOr<Term> OverlapTiles(const Term& fold, const Whereabouts& where);

// Of the whole term, in which the two loops stand within the same loops and branches:
//   C[map(i. e), map(i. f)]                = let t = map(i. (e, f)) in C[map°(fst t), map°(snd t)]
//   let x = map(i. e) in C[map(i. f[x[i]])] = the same with map(i. let y = e in (y, f[y]))
//   let x = fold(y, k a. e) in C[fold(z, k b. f)]
//     = let t = fold((y, z), k (a, b). let a' = e in (a', f[x := a'])) in C[x := fst t][snd t]
// The last holds if no later step of the first loop changes what f reads of x, and z reads nothing
// of it. It serves for maps too, as the folds that fill them. The shorter loop gets a test.
absl::StatusOr<Term> Fuse(LoopId first, LoopId second, const Whereabouts& where);

// By how many steps `second` must be shifted for that; nothing if no number will do.
std::optional<int64_t> ShiftForFusion(LoopId first, LoopId second, const Whereabouts& where);

// Of the whole term, the reverse:
//   loop(i. let x = v in e)            = let t = map(i. v) in loop(i. e[t[i]])
//   map(i. (e, f))                     = zip(map(i. e), map(i. f))
//   fold((y, z), k (a, b). let a' = e in (a', f))
//     = let x = fold(y, k a. e) in (x, fold(z, k b. f[a' := x]))
// v must not read an accumulator, nor e read b, nor f read a. No later step may change what f reads
// of a'. A fold that only fills an array becomes a map.
absl::StatusOr<Term> Fission(LoopId loop, LoopId second, const Whereabouts& where);

// For the rules above.

// What a message calls the value of a loop: "`a`", after a let, an accumulator or an input.
std::string NameOfResult(const Term& whole, const Node& loop);

// The steps of a map, one after the other along the first dimension.
Term Stacked(const Term& map);
// The result of `map`, copied from `steps`, a path to such an array.
Term Unstacked(const Head& map, const Term& steps, Fresh& fresh);
// The fold that fills Stacked(map).
absl::StatusOr<Term> AsFilling(const Term& map, Fresh& fresh);

}  // namespace sketchsat::loops
