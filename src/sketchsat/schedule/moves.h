#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/loop_id.h"
#include "sketchsat/schedule/loops/staging.h"
#include "sketchsat/schedule/sites.h"

// A move is one change to the loops of a term in index form, as a plain value. The planner proposes
// moves, and plain saturation binds them as rules; both go through Apply. The equation and the
// conditions of each are in loops/loop_rules.h and loops/reshaping.h.
namespace sketchsat::moves {

// Moves on loops. The first three also change the auxiliary loops that share the id.

struct Split {
  LoopId loop;
  Size tile;
  Pieces pieces;
};
// Splits a loop over tiles into groups of them.
struct GroupTiles {
  LoopId loop;
  int64_t count;
  Pieces pieces;
};
// A fold of updates whose steps do not depend on each other can be made kPar too.
struct Lower {
  LoopId loop;
  LoopKind kind;
  uint8_t dimension = 0;
};
// Makes two loops of one, of which the first has `at` steps.
struct Cut {
  LoopId loop;
  Size at;
};
// Interchanges a loop with the one that is its body. Two folds of updates change places if no
// dependence is reversed. A loop over tiles leaves a fold in time with tiles that overlap, and
// takes along the loops over tiles that directly follow it.
struct Swap {
  LoopId outer;
  LoopId inner;
};
// One step of fission, towards making `inner` the body of `outer`.
struct Distribute {
  LoopId outer;
  LoopId inner;
};
struct MergeReductions {
  LoopId outer;
};
struct PartialResults {
  LoopId fold;
};

// Moves that change which steps a loop has. One that is refused names the dependence in its way. A
// new id may be kNone. Copies of loops have no ids of their own until IdentifyLoops gives them.

// Makes one loop, `both`, of two maps or two folds, of which `inner` is the body of `outer`.
struct Collapse {
  LoopId outer;
  LoopId inner;
  LoopId both;
};
// Makes one loop of two that stand side by side, maps or folds of any lengths. It has the id of
// `first`, whose part of each step comes first. If `second` reads ahead of it, Shift that before.
struct Fuse {
  LoopId first;
  LoopId second;
};
// Makes two loops of one whose steps have two parts. The first keeps the id.
struct Fission {
  LoopId loop;
  LoopId second;
};
// Starts a loop with so many idle steps. A map becomes a fold that fills its result.
struct Shift {
  LoopId loop;
  Size steps;
};
// Gives the first steps of a loop, or the last, to a loop `peeled`. There may be fewer than that.
struct Peel {
  LoopId loop;
  Size steps;
  LoopId peeled;
  bool from_end = false;
};
// Shifts `inner` by `factor` steps for each step of `outer`, which stands anywhere around it. For a
// wavefront, Swap the two next, and Lower `outer` to kPar.
struct Skew {
  LoopId inner;
  LoopId outer;
  int64_t factor = 1;
};

// Has an extern compute what the loop does, with the lets before it if they are part of that.
struct Call {
  LoopId loop;
  ExternRef callee;
  calls::Pending pending = calls::Pending::kNothing;
};

// Moves on arrays.

// One step towards moving the definition of an array out of a loop.
struct Hoist {
  LoopId loop;
  std::string array;
};
// Copies what is read of an array below an anchor into a buffer there.
struct Stage {
  Anchor anchor;
  ArrayName array;
  size_t group = 0;             // which of the ReadGroups is to read the buffer
  std::vector<Size> extents{};  // of the window, in each dimension
  std::vector<loops::FillLoop> loops{};
  Space space = Space::kMemory;
};
// Computes an array where it is read.
struct Inline {
  enum class Where : uint8_t {
    kInItsBuffers,    // in the loops that fill them; other readers keep the whole array
    kInAllReaders,    // and in all others
    kWithoutBuffers,  // and its buffers go too
  };
  std::string array;
  Where where = Where::kWithoutBuffers;
};

// Moves on a whole program.

struct FuseArrays {
  std::vector<std::string> kept;
};
// Inlines every computed array that has no buffer, whatever work that adds.
struct RecomputeArrays {
  std::vector<std::string> kept;
};
struct FuseSiblings {
  int depth;
  // The arrays that count as loops of their own where they are returned.
  std::vector<std::string> returned{};
};
// Makes the plain maps of the arrays that have no buffer mapSeq, so that they are never fused.
struct KeepLoops {};
struct WidenLanes {
  int vector_bytes;
};
struct SimplifyIndices {};
struct HoistFromStores {};
struct ForgetSchedule {};

using Move = std::variant<Split, GroupTiles, Lower, Cut, Swap, Distribute, MergeReductions,
                          PartialResults, Call, Hoist, Stage, Inline, FuseArrays, RecomputeArrays,
                          FuseSiblings, KeepLoops, WidenLanes, SimplifyIndices, HoistFromStores,
                          ForgetSchedule, Collapse, Fuse, Fission, Shift, Peel, Skew>;

struct Moved {
  Term term;              // the very term given, if there was nothing to change
  std::string_view rule;  // what statistics call the move: "splitLoop", "liftFold"
};

// A term equal to `term` wherever the `conditions` hold. If the move cannot be made, the status
// is FailedPrecondition and says what stands in the way. The term may be open, but for the moves
// on a whole program.
absl::StatusOr<Moved> Apply(const Term& term, const Move& move,
                            std::span<const Condition> conditions = {});

// What the move is about, for an explanation: `(i, 32)`. Empty for a move on a whole program.
std::string ArgumentsOf(const Move& move, const LoopTable& table);

}  // namespace sketchsat::moves
