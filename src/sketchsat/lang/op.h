#pragma once

#include <cstdint>

namespace sketchsat {

// What a node of a term is. Primitives are always applied to all their arguments, and a function
// argument is always a lambda. Each comment gives [the node's sizes] and (its arguments).
enum class Op : uint8_t {
  // The calculus. kLambda is the only binder.
  kVar,
  kLambda,  // (body)
  kApply,   // (function, argument): of a function-typed input or pattern variable, or a redex
  kLet,     // (value, \x -> body); `name` is the user's name for x, or empty
  kInput,   // the parameter of the entry called `name`
  kHole,    // in a pattern, the variable called `name`

  // Data.
  kLiteral,
  kSize,   // [size] as an i64. A loop index is used as a value this way, never by kVar.
  kArray,  // (element, ...)
  kPair,
  kFst,
  kSnd,
  kIf,  // (condition, then, else); only the branch taken is evaluated

  // Scalars.
  kCast,  // (x), to the node's type
  kNeg,
  kNot,
  kAbs,
  kFloor,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kTanh,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kRem,
  kMin,
  kMax,
  kPow,
  kEq,
  kNe,
  kLt,
  kLe,
  kGt,
  kGe,
  kAnd,
  kOr,

  // Loops over arrays. `loop` says which of the lowered forms it is.
  kMap,     // (\x -> e, xs)
  kReduce,  // (\acc -> \x -> e, init, xs)

  // Loops over indices, all with the sizes [span, step, limit]. The index counts the steps that
  // cover the first `limit` of `span` elements: 0 <= i < ceil(limit / step). The limit is at most
  // the span and may mention outer indices. Elements of a result past it are unspecified.
  kGenerate,  // (\i -> e): stacks the e along a new dimension at `axis`, one for each step
  kTiles,     // (\i -> e): lays the e, `step` long at `axis`, end to end, and trims them to `span`
  kFold,      // (init, \i -> \acc -> e)

  // Views. In index form the first five act below `axis` dimensions; elsewhere `axis` is 0.
  kZip,        // (xs, ys)
  kUnzip,      // (xs)
  kJoin,       // (xs)
  kTranspose,  // (xs)
  kSplit,      // [chunk] (xs)
  kSlide,      // [size, step] (xs)
  kTake,       // [count] (xs)
  kDrop,       // [count] (xs)
  kPadClamp,   // [left, right] (xs)
  kPadCst,     // [left, right] (value, xs)
  kAt,         // [index] (xs)

  kStore,  // (x), kept in the memory `space`
};

enum class LoopKind : uint8_t {
  kPlain,  // map, reduce, reduceSeq, generate: sequential, and free to be fused
  kSeq,    // mapSeq
  kUnroll,
  kVec,
  kPar,
  kGlobal,
  kWorkGroup,
  kLocal,
};

enum class Space : uint8_t { kMemory, kLocal, kPrivate };

// How a loop runs and where it came from. None of it changes the loop's value.
struct LoopInfo {
  LoopKind kind = LoopKind::kPlain;
  uint8_t dimension = 0;  // of an OpenCL loop
  // Whether a reduction has the promise of `reduce`: its operator is associative.
  bool associative = false;
  // Whether it only starts or ends a reduction. Sketches and `--emit loops` do not see such a loop.
  bool auxiliary = false;
  // The source loop that it is a piece of, numbered from 1 in source order; 0 if not yet numbered.
  int32_t origin = 0;

  friend bool operator==(const LoopInfo&, const LoopInfo&) = default;
};

}  // namespace sketchsat
