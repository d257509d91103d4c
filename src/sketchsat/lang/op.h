#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sketchsat {

// What a node of a term is. Primitives are always applied to all their arguments, and a function
// argument is always a lambda. Each comment gives [the node's sizes] and (its arguments).
// The values are promised, so a new op goes at the end, with a row at the end of the table below.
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

  // Views. In index form kZip to kSplit act below `axis` dimensions; elsewhere `axis` is 0.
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

  kConcat,  // (xs, ys): a view, which has an `axis` as kZip does

  // Scans, and what is addressed by data. Index form has only the last two.
  kScan,           // (\acc -> \x -> e, init, xs)
  kLookup,         // (xs, position)
  kGather,         // (positions, xs)
  kReduceByIndex,  // (\acc -> \x -> e, init, keys, values)
  kScatter,        // (init, keys, values)
  kUpdate,         // [index] (xs, value)
  // [n, 1, n] (position, \i -> e): the e whose i is that integer, clamped to 0 <= i < n. It has the
  // sizes of a loop, as its index may be any of that loop's.
  kPick,

  // More scalars, and a view.
  kShiftLeft,  // (x, count)
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kBitNot,
  kRound,
  kErf,
  kReverse,  // (xs): a view

  // (loops, test, size, ..., operand, ...): the value of `loops`. Where the test holds, the C
  // function of `callee` computes it in their place. Only a search makes one.
  kCall,
};

// No part of the library's interface. It is here so that predicates such as IsView are constexpr.
namespace op_table {

// Each trait is explained at the predicate that tests it, in term.h or primitives.h.
enum Trait : uint16_t {
  kArithmetic = 1U << 0U,
  kLogical = 1U << 1U,
  kComparison = 1U << 2U,
  kOrdering = 1U << 3U,
  kLibraryCall = 1U << 4U,
  kSizeOperator = 1U << 5U,
  kCommutes = 1U << 6U,
  kLoop = 1U << 7U,
  kIndexLoop = 1U << 8U,
  kView = 1U << 9U,
  kResultView = 1U << 10U,
  kMovesData = 1U << 11U,
  kOverArrays = 1U << 12U,
};

inline constexpr int kAnyNumber = -1;

struct Row {
  Op op;
  std::string_view name;
  int arguments;
  int sizes;
  uint32_t traits;
};

// In the order of Op.
inline constexpr auto kRows = std::to_array<Row>({
    {Op::kVar, "variable", 0, 0, kMovesData},
    {Op::kLambda, "lambda", 1, 0, kMovesData},
    {Op::kApply, "apply", 2, 0, 0},
    {Op::kLet, "let", 2, 0, 0},
    {Op::kInput, "input", 0, 0, kMovesData},
    {Op::kHole, "hole", 0, 0, kMovesData},
    {Op::kLiteral, "literal", 0, 0, kMovesData},
    {Op::kSize, "size", 0, 1, kMovesData},
    {Op::kArray, "array", kAnyNumber, 0, kMovesData},
    {Op::kPair, "pair", 2, 0, kMovesData},
    {Op::kFst, "fst", 1, 0, kMovesData},
    {Op::kSnd, "snd", 1, 0, kMovesData},
    {Op::kIf, "if", 3, 0, 0},
    {Op::kCast, "cast", 1, 0, kArithmetic},
    {Op::kNeg, "neg", 1, 0, kArithmetic},
    {Op::kNot, "!", 1, 0, kArithmetic | kLogical},
    {Op::kAbs, "abs", 1, 0, kArithmetic},
    {Op::kFloor, "floor", 1, 0, kArithmetic},
    {Op::kSqrt, "sqrt", 1, 0, kArithmetic | kLibraryCall},
    {Op::kExp, "exp", 1, 0, kArithmetic | kLibraryCall},
    {Op::kLog, "log", 1, 0, kArithmetic | kLibraryCall},
    {Op::kSin, "sin", 1, 0, kArithmetic | kLibraryCall},
    {Op::kCos, "cos", 1, 0, kArithmetic | kLibraryCall},
    {Op::kTanh, "tanh", 1, 0, kArithmetic | kLibraryCall},
    {Op::kAdd, "add", 2, 0, kArithmetic | kSizeOperator | kCommutes},
    {Op::kSub, "sub", 2, 0, kArithmetic | kSizeOperator},
    {Op::kMul, "mul", 2, 0, kArithmetic | kSizeOperator | kCommutes},
    {Op::kDiv, "div", 2, 0, kArithmetic | kSizeOperator},
    {Op::kRem, "%", 2, 0, kArithmetic | kSizeOperator},
    {Op::kMin, "min", 2, 0, kArithmetic | kSizeOperator | kCommutes},
    {Op::kMax, "max", 2, 0, kArithmetic | kSizeOperator | kCommutes},
    {Op::kPow, "pow", 2, 0, kArithmetic | kLibraryCall},
    {Op::kEq, "==", 2, 0, kArithmetic | kComparison},
    {Op::kNe, "!=", 2, 0, kArithmetic | kComparison},
    {Op::kLt, "<", 2, 0, kArithmetic | kComparison | kOrdering},
    {Op::kLe, "<=", 2, 0, kArithmetic | kComparison | kOrdering},
    {Op::kGt, ">", 2, 0, kArithmetic | kComparison | kOrdering},
    {Op::kGe, ">=", 2, 0, kArithmetic | kComparison | kOrdering},
    {Op::kAnd, "&&", 2, 0, kArithmetic | kLogical | kCommutes},
    {Op::kOr, "||", 2, 0, kArithmetic | kLogical | kCommutes},
    {Op::kMap, "map", 2, 0, kLoop | kOverArrays},
    {Op::kReduce, "reduce", 3, 0, kLoop | kOverArrays},
    {Op::kGenerate, "generate", 1, 3, kLoop | kIndexLoop},
    {Op::kTiles, "tiles", 1, 3, kLoop | kIndexLoop},
    {Op::kFold, "fold", 2, 3, kLoop | kIndexLoop},
    {Op::kZip, "zip", 2, 0, kView | kResultView | kMovesData},
    {Op::kUnzip, "unzip", 1, 0, kView | kResultView | kMovesData},
    {Op::kJoin, "join", 1, 0, kView | kResultView | kMovesData},
    {Op::kTranspose, "transpose", 1, 0, kView | kResultView | kMovesData},
    {Op::kSplit, "split", 1, 1, kView | kResultView | kMovesData},
    {Op::kSlide, "slide", 1, 2, kView | kMovesData},
    {Op::kTake, "take", 1, 1, kView | kMovesData},
    {Op::kDrop, "drop", 1, 1, kView | kMovesData},
    {Op::kPadClamp, "padClamp", 1, 2, kView | kMovesData},
    {Op::kPadCst, "padCst", 2, 2, kView | kMovesData},
    {Op::kAt, "at", 1, 1, kView | kMovesData},
    {Op::kStore, "toMem", 1, 0, 0},
    {Op::kConcat, "concat", 2, 0, kView | kResultView | kMovesData},
    {Op::kScan, "scan", 3, 0, kLoop | kOverArrays},
    {Op::kLookup, "lookup", 2, 0, kOverArrays},
    {Op::kGather, "gather", 2, 0, kOverArrays},
    {Op::kReduceByIndex, "reduceByIndex", 4, 0, kLoop | kOverArrays},
    {Op::kScatter, "scatter", 3, 0, kOverArrays},
    {Op::kUpdate, "update", 2, 1, 0},
    {Op::kPick, "pick", 2, 3, 0},
    {Op::kShiftLeft, "shiftLeft", 2, 0, kArithmetic},
    {Op::kShiftRight, "shiftRight", 2, 0, kArithmetic},
    {Op::kBitAnd, "bitAnd", 2, 0, kArithmetic | kCommutes},
    {Op::kBitOr, "bitOr", 2, 0, kArithmetic | kCommutes},
    {Op::kBitXor, "bitXor", 2, 0, kArithmetic | kCommutes},
    {Op::kBitNot, "bitNot", 1, 0, kArithmetic},
    {Op::kRound, "round", 1, 0, kArithmetic},
    {Op::kErf, "erf", 1, 0, kArithmetic | kLibraryCall},
    {Op::kReverse, "reverse", 1, 0, kView | kMovesData},
    {Op::kCall, "call", kAnyNumber, 0, 0},
});

constexpr const Row& RowOf(Op op) { return kRows[static_cast<size_t>(op)]; }
constexpr bool Has(Op op, Trait trait) { return (RowOf(op).traits & trait) != 0; }

}  // namespace op_table

enum class LoopKind : uint8_t {
  kPlain,  // map, reduce, reduceSeq, generate: sequential, and free to be fused
  kSeq,    // mapSeq
  kUnroll,
  kVec,
  kPar,
  kGlobal,
  kWorkGroup,
  kLocal,
  kWarp,
  kLane,
  kFragment,  // a side of a tile that a warp holds in tensor cores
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
  // Whether an associative reduction also has the promise that its operator commutes.
  bool commutative = false;
  // Whether a fold is a scan: each step fills the next element of its accumulator.
  bool scans = false;

  friend bool operator==(const LoopInfo&, const LoopInfo&) = default;
};

}  // namespace sketchsat
