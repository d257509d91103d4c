#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sketchsat/lang/term.h"

namespace sketchsat {

inline constexpr int kOpCount = static_cast<int>(Op::kStore) + 1;

constexpr bool IsComparison(Op op) { return op >= Op::kEq && op <= Op::kGe; }
// Whether a reduction by this operator may take its operands in any order.
constexpr bool Commutes(Op op) {
  return op == Op::kAdd || op == Op::kMul || op == Op::kMin || op == Op::kMax || op == Op::kAnd ||
         op == Op::kOr;
}
// Whether it takes a function of C's library.
constexpr bool IsLibraryCall(Op op) {
  return (op >= Op::kSqrt && op <= Op::kTanh) || op == Op::kPow;
}

// A predefined name or an operator.
struct Primitive {
  enum class Kind : uint8_t {
    kNode,      // makes a node with `op`, `loop` and `space`
    kModifier,  // changes the range of a loop, or a primitive
    kSize,      // makes a size
    kRequire,   // states a condition on the sizes
  };

  // An operator is called by its spelling, and unary minus `neg`.
  std::string_view name;
  // Its type, in the spelling of rules. `?a`, `?b` are data, `?s` any scalar, `?x` a number, `?i`
  // an integer and `?f` a float. A variable in brackets is a size, and a parameter of the type
  // `[?n]size` gives that size. It is empty for a primitive whose type depends on the value of an
  // argument.
  std::string_view type;
  // A letter for each parameter: `d` for data, `f` and `g` for functions of one and two arguments,
  // `s` for a size, `c` for a constant, `p` for a primitive, and `r` for the range of a loop.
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

// The operator or else the primitive that comes nearest to making a node with this head, whose op
// is kFst, kSnd, or one after kCast other than kAt.
const Primitive& PrimitiveOf(const Head& head);
// The name of a primitive that makes this op, such as "add" or "transpose"; else a word for it.
std::string_view OpName(Op op);
// The keyword of a loop that is a map (or else a reduction): `mapVec`, `mapGlobal(1)`, `reduceSeq`.
std::string LoopKeyword(bool is_map, const LoopInfo& loop);

}  // namespace sketchsat
