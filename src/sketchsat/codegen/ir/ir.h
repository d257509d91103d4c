#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "sketchsat/codegen/signature.h"
#include "sketchsat/lang/extern.h"
#include "sketchsat/lang/facts.h"
#include "sketchsat/lang/op.h"
#include "sketchsat/lang/program.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/machine.h"

// The loop IR: loops, scalar expressions and dense buffers. It has no pairs and no views. It has no
// vector types either: a kVec loop stays a loop, which a printer writes with vectors.
namespace sketchsat::ir {

struct ExprNode;
// An immutable scalar expression without effects. Only a load can fail, by leaving its buffer.
using Expr = std::shared_ptr<const ExprNode>;

// A row-major array of scalars, or one scalar if it has no dimensions. Its address is its identity.
struct Buffer {
  enum class Role : uint8_t {
    kInput,
    kResult,
    kTable,        // an array of literals, declared outside the function
    kValue,        // a scalar that gets its value where it is declared, and keeps it
    kAccumulator,  // the state of a fold, or the result of an `if`
    kScratch,      // an array that nobody placed: its layout and extent are the back end's affair
    kStored,       // an array that the program or its sketch asked for
  };

  // What tensor cores hold of a product of tiles. Each element of such a buffer is a whole tile,
  // which the lanes of a warp share. A stage is a warp's own memory, for a tile on its way to them.
  enum class Tile : uint8_t {
    kNone,
    kStage,
    kSums,
    kLeftByRows,
    kLeftByColumns,
    kRightByRows,
    kRightByColumns
  };

  Role role = Role::kScratch;
  std::string name{};  // a hint: it need not be unique, nor legal in C
  Scalar scalar = Scalar::kF32;
  std::vector<Size> shape{};  // outermost first; it mentions no loop index
  Space space = Space::kMemory;
  std::vector<Expr> elements{};  // of a table
  Span place{};
  // Of an argument whose rows need not be adjacent: one for each dimension but the last. Unlike
  // other sizes they may be negative, so nothing must be proved of its offsets.
  std::vector<Size> strides{};
  // Of an input: the result that may be the same memory, without harm to what is read.
  const Buffer* alias = nullptr;
  Tile tile = Tile::kNone;

  bool read_only() const {
    return role == Role::kInput || role == Role::kTable || role == Role::kValue;
  }
  // How many elements it has; and its size, if that is a constant.
  Size length() const;
  std::optional<int64_t> bytes() const;
  // How many elements lie before this one.
  Size Offset(std::span<const Size> indices) const;
};
using BufferRef = std::shared_ptr<const Buffer>;
BufferRef MakeBuffer(Buffer buffer);

struct ExprNode {
  // kLiteral; kSize, with its size in `indices`; kAt, a load from `buffer` at `indices`; kIf, which
  // evaluates only the branch taken; kLookup, a load at indices that are data (see lookups.h); or
  // arithmetic.
  Op op = Op::kLiteral;
  Scalar type = Scalar::kF32;
  double real = 0;
  int64_t integer = 0;
  BufferRef buffer{};
  std::vector<Size> indices{};
  std::vector<Expr> args{};
  int height = 1;
  size_t hash = 0;  // of its structure
};

// These fold what they can without changing a result. A comparison of sizes becomes NonNegative.
Expr Literal(Scalar type, double real, int64_t integer);
Expr SizeValue(Size size);
Expr Load(BufferRef buffer, std::vector<Size> indices = {});
Expr Lookup(BufferRef buffer, std::vector<Size> indices, std::vector<Expr> args);
Expr Operation(Op op, Scalar type, std::vector<Expr> args);
inline Expr As(Scalar type, const Expr& x) { return Operation(Op::kCast, type, {x}); }
// Whether each of `sizes` is at least 0.
Expr NonNegative(std::span<const Size> sizes);

// The sizes of a condition that NonNegative could have made; nothing for any other.
std::optional<std::vector<Size>> AsNonNegative(const Expr& condition);
// Whether that argument is evaluated only if the first has a certain value.
bool IsLazy(const ExprNode& node, size_t arg);
// That value, for an argument that IsLazy.
inline bool TestValueFor(const ExprNode& node, size_t arg) {
  return arg == 1 && node.op != Op::kOr;
}
bool Equal(const Expr& a, const Expr& b);

// A map in which equal expressions are one key.
struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr->hash; }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return Equal(a, b); }
};
template <typename T>
using ExprMap = absl::flat_hash_map<Expr, T, ExprHash, ExprEqual>;

// A loop over begin <= var < end, where 0 <= begin.
struct Loop {
  VarId var = 0;
  Size begin{};
  Size end{};
  // The end in a full tile. It is at least `end`, and mentions no loop index.
  Size trips{};
  LoopInfo info{};
  // Whether the steps must run in order. Otherwise none touches an element that another writes.
  bool ordered = false;

  // `end` for code that stops at `trips` in any case: without that bound, if it is a minimum.
  Size EarlyEnd() const;
};

struct Stmt;
using Block = std::vector<Stmt>;

struct Stmt {
  enum class Kind : uint8_t {
    kDeclare,  // `buffer`, until the block ends; a kValue is given `value`
    kStore,    // buffer[indices] = value
    kLoop,     // loop { body }
    kIf,       // if (value) { body } else { otherwise }
    kBarrier,  // of a GPU's work-group, or only of a warp if it is `in_warp`
    kPick,     // { body }, for the one step of `loop` whose index is the i64 `value`
    kCall,     // of `callee`, whose result starts at buffer[indices]: see calls.h
  };

  Kind kind = Kind::kStore;
  BufferRef buffer{};
  std::vector<Size> indices{};
  Expr value{};
  Loop loop{};
  Block body{};
  Block otherwise{};
  bool in_warp = false;
  // Whether the `otherwise` of a kIf is right in any case, so that a printer may add to the test.
  bool is_shortcut = false;
  Span place{};
  ExternRef callee{};

  bool is(Kind other) const { return kind == other; }
  // Whether it is a store or names a value.
  bool is_simple() const { return kind == Kind::kStore || names_value(); }
  bool writes() const { return kind == Kind::kStore || kind == Kind::kCall; }
  bool names_value() const { return kind == Kind::kDeclare && value; }
  bool binds_index() const { return kind == Kind::kLoop || kind == Kind::kPick; }
  bool is_loop(LoopKind other) const { return kind == Kind::kLoop && loop.info.kind == other; }
};

Stmt Declare(BufferRef buffer, Expr value = nullptr);
Stmt Store(BufferRef buffer, std::vector<Size> indices, Expr value);
Stmt For(Loop loop, Block body);
Stmt Pick(VarId var, const Size& length, Expr index, Block body);
Stmt If(Expr condition, Block body, Block otherwise = {});
void Append(Block& block, Block more);

struct Function {
  Signature signature;
  Machine machine;
  // One for each argument of the signature; null for a size or a stride.
  std::vector<BufferRef> arguments;
  // To be checked in order before anything else. They include that no size is negative.
  std::vector<Condition> conditions;
  // What the conditions say, for passes to start from.
  Facts facts;
  Block body;
  // No loop has this number or a larger one. Loops side by side may share theirs.
  VarId next_var = 0;
  // Where the program has an update that copies its array, again and again.
  std::vector<Span> copying_updates;
  // If the body is a part of a larger one: the loops around it. `arguments` then goes on with the
  // buffers that are declared there.
  std::vector<Loop> around{};
};

// Tells `facts` that they are inside `loop`.
void Enter(Facts& facts, const Loop& loop);

// Takes it that `condition` has the value `holds`, as far as that says anything about sizes.
void Assume(Facts& facts, const Expr& condition, bool holds = true);
// Whether the facts show that 0 <= index < extent.
bool InRange(const Size& index, const Size& extent, const Facts& facts);

// Visit nodes and statements, parents first.
void ForEachNode(const Expr& expr, absl::FunctionRef<void(const ExprNode&)> visit);
bool AnyNode(const Expr& expr, absl::FunctionRef<bool(const ExprNode&)> test);
void ForEachStmt(std::span<const Stmt> block, absl::FunctionRef<void(const Stmt&)> visit);
bool AnyStmt(std::span<const Stmt> block, absl::FunctionRef<bool(const Stmt&)> test);

// A load, a lookup or a store.
struct Access {
  const BufferRef& buffer;
  const std::vector<Size>& indices;
  bool writes = false;
};
void ForEachAccess(std::span<const Stmt> block, absl::FunctionRef<void(const Access&)> visit);
// Those of the statement itself, without those in its blocks.
void ForEachOwnAccess(const Stmt& stmt, absl::FunctionRef<void(const Access&)> visit);

bool Mentions(std::span<const Size> sizes, VarId var);
bool Mentions(const Expr& expr, VarId var);
// Whether an index, a size or a loop bound in the block mentions `var`.
bool UsesIndex(std::span<const Stmt> block, VarId var);

// `expr` with `change` applied to each argument, and folded again.
Expr MapArgs(const Expr& expr, absl::FunctionRef<Expr(const Expr&)> change);
// Apply `change` to every index, size and loop bound.
Expr MapSizes(const Expr& expr, absl::FunctionRef<Size(const Size&)> change);
void MapSizes(std::span<Stmt> block, absl::FunctionRef<Size(const Size&)> change);
// Lets `change` redirect each load and store. Declarations stay as they are.
void MapAccesses(std::span<Stmt> block,
                 absl::FunctionRef<void(BufferRef& buffer, std::vector<Size>& indices)> change);

// The same for whole buffers.
using BufferMap = absl::flat_hash_map<BufferRef, BufferRef>;
void ReplaceBuffers(std::span<Stmt> block, const BufferMap& replacements);
// Lets `value` stand for a loop's index.
void Substitute(std::span<Stmt> block, VarId var, const Size& value);

// A copy of `block` that declares buffers of its own.
Block Clone(Block block);

}  // namespace sketchsat::ir
