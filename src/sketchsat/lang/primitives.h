#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sketchsat/lang/term.h"

namespace sketchsat {

inline constexpr int kOpCount = op_table::kRows.size();
inline constexpr int kScalarCount = static_cast<int>(Scalar::kBf16) + 1;

// One of == != < <= > >=.
constexpr bool IsComparison(Op op) { return op_table::Has(op, op_table::kComparison); }
// One of < <= > >=.
constexpr bool IsOrdering(Op op) { return op_table::Has(op, op_table::kOrdering); }
// One of ! && ||.
constexpr bool IsLogical(Op op) { return op_table::Has(op, op_table::kLogical); }
constexpr bool IsShift(Op op) { return op == Op::kShiftLeft || op == Op::kShiftRight; }
// Whether it takes two operands and applies to sizes too: + - * / % min max.
constexpr bool IsSizeOperator(Op op) { return op_table::Has(op, op_table::kSizeOperator); }
// Whether a reduction by this operator may take its operands in any order.
constexpr bool Commutes(Op op) { return op_table::Has(op, op_table::kCommutes); }
// Whether it takes a slow function of C's library: sqrt, exp, log, sin, cos, tanh, erf or pow.
constexpr bool IsLibraryCall(Op op) { return op_table::Has(op, op_table::kLibraryCall); }
// Whether it is a view that keeps each element just once, so that it can rearrange a result on its
// way to memory: zip, unzip, join, transpose, split or concat.
constexpr bool IsResultView(Op op) { return op_table::Has(op, op_table::kResultView); }
// Whether it is one of the loops that only a GPU has.
constexpr bool SpreadsOverDevice(LoopKind kind) { return kind >= LoopKind::kGlobal; }
// Whether a node with this op does no work of its own: it names, groups or selects data.
constexpr bool MovesData(Op op) { return op_table::Has(op, op_table::kMovesData); }

// Whether it takes whole arrays, and becomes loops over indices in index form. Views do not count.
constexpr bool IsOverArrays(Op op) { return op_table::Has(op, op_table::kOverArrays); }

// A predefined name or an operator.
struct Primitive {
  enum class Kind : uint8_t {
    kNode,         // makes a node with `op`, `loop` and `space`
    kModifier,     // changes the range of a loop, or a primitive
    kSize,         // makes a size
    kRequire,      // states a condition on the sizes
    kReduceRange,  // makes a fold
  };

  // An operator is called by its spelling, and unary minus `neg`.
  std::string_view name;
  // Its type, in the spelling of rules. `?a`, `?b` are data, `?s` any scalar, `?x` a number, `?i`
  // an integer and `?f` a float. A variable in brackets is a size, and a parameter of the type
  // `[?n]size` gives that size. It is empty for a primitive whose type depends on the value of an
  // argument.
  std::string_view type;
  // A letter for each parameter: `d` for data, `f` and `g` for functions of one and two arguments,
  // `s` for a size, `i` for an index, `c` for a constant, `p` for a primitive, and `r` for the
  // range of a loop.
  std::string_view parameters;
  Op op = Op::kVar;
  LoopInfo loop{};
  Space space = Space::kMemory;
  Kind kind = Kind::kNode;
};

std::span<const Primitive> Primitives();
const Primitive* FindPrimitive(std::string_view name);
// The primitive of an operator with this many operands; null for `>>`.
const Primitive* FindOperator(std::string_view spelling, size_t operands);
std::optional<Scalar> FindScalar(std::string_view name);

// Whether a primitive makes nodes with this op. The other ops have a syntax of their own.
bool HasPrimitive(Op op);
// The operator or else the primitive that comes nearest to making a node with this head, for whose
// op HasPrimitive must hold.
const Primitive& PrimitiveOf(const Head& head);
// The name of a primitive that makes this op, such as "add" or "transpose"; else a word for it.
std::string_view OpName(Op op);
// The keyword of a loop that is a map (or else a reduction): `mapVec`, `mapGlobal(1)`, `reduceSeq`.
std::string LoopKeyword(bool is_map, const LoopInfo& loop);

}  // namespace sketchsat
