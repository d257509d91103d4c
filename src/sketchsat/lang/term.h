#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sketchsat/lang/op.h"
#include "sketchsat/lang/size.h"
#include "sketchsat/lang/source.h"
#include "sketchsat/lang/type.h"

namespace sketchsat {

struct Extern;
struct Node;

// An immutable typed term, cheap to copy. Its variables are numbered, and a binder never reuses the
// number of one around it; the e-graph turns the numbers into De Bruijn indices and back.
using Term = std::shared_ptr<const Node>;

// All of a node but its arguments. Fields that an op does not use keep their defaults.
struct Head {
  Op op = Op::kVar;
  Type type{};
  std::vector<Size> sizes{};
  VarId var = 0;  // of kVar and kLambda
  int32_t axis = 0;
  double real = 0;      // a float literal, already rounded to its type
  int64_t integer = 0;  // an integer or bool literal
  LoopInfo loop{};
  Space space = Space::kMemory;
  // What it means depends on the op, and only the first two change the term's value:
  //  - kInput: which parameter of the entry it is;
  //  - kHole: which variable of the pattern it is;
  //  - kLet: the user's name for the variable, or empty if the let was not written;
  //  - kCall: the name of `callee`;
  //  - kLambda: a hint for printing the variable;
  //  - arithmetic, literals and the steps of a path, in index form: a label. It names the array
  //    whose element this node helps to compute, so that a sketch can still find a fused array.
  std::string name{};
  // Of kLet: it is the step of an associative fold. Its value is the operand and its body is the
  // operator, so the two are kept apart for the rules that regroup the fold.
  bool binds_operand = false;
  // Of kCall. The type is the library's own.
  std::shared_ptr<const Extern> callee{};

  // The sizes of kGenerate, kTiles, kFold and kPick.
  const Size& span() const { return sizes[0]; }
  const Size& step() const { return sizes[1]; }
  const Size& limit() const { return sizes[2]; }
  // The trip count of such a loop in a full tile, and the one with the limit applied.
  Size trips() const;
  Size count() const { return CeilDiv(limit(), step()); }
};

struct Node : Head {
  std::vector<Term> args;
  Span place;
  VarId last_var = -1;  // the largest variable number in the term, bound or free
  int64_t nodes = 1;    // its size as a tree
  // For the library's own use: what the term may contain, so that a search can pass over it.
  struct {
    uint64_t variables = 0;
    uint64_t origins = 0;
    bool lets = false;
  } summary;

  // For a node whose last argument is a lambda (kLet, kPick and the loops over indices): the
  // variable that it binds, and the body below all the node's binders.
  VarId bound() const { return args.back()->var; }
  const Term& body() const {
    const Term& inner = args.back()->args[0];
    return op == Op::kFold ? inner->args[0] : inner;
  }
  // The accumulator of kFold.
  VarId accumulator() const { return args[1]->args[0]->var; }
};

// Hands out variable numbers that a term does not use.
class Fresh {
 public:
  explicit Fresh(VarId first = 0) : next_(first) {}
  explicit Fresh(const Term& term) : next_(term->last_var + 1) {}
  VarId operator()() { return next_++; }

 private:
  VarId next_;
};

// kGenerate, kTiles or kFold.
constexpr bool IsIndexLoop(Op op) { return op_table::Has(op, op_table::kIndexLoop); }
// A loop over indices or a kPick: the lambda that is its last argument binds an index.
constexpr bool BindsIndex(Op op) { return IsIndexLoop(op) || op == Op::kPick; }
// A loop over indices, or a primitive that runs a function over an array.
constexpr bool IsLoop(Op op) { return op_table::Has(op, op_table::kLoop); }
// Whether it only selects or rearranges the elements of arrays.
constexpr bool IsView(Op op) { return op_table::Has(op, op_table::kView); }
// Whether it computes a scalar from scalars. That includes casts, comparisons and logic.
constexpr bool IsArithmetic(Op op) { return op_table::Has(op, op_table::kArithmetic); }

// A node with exactly this head. Nothing is checked.
Term MakeTerm(Head head, std::vector<Term> args = {}, Span place = {});
// Likewise, with the type worked out from well-typed arguments. Leaves, kCast and the argument of
// kLambda take theirs from the head.
Term MakeTyped(Head head, std::vector<Term> args, Span place = {});
// `term` with other arguments of the same types.
Term WithArgs(const Term& term, std::vector<Term> args);

Term MakeVar(VarId var, Type type);
Term MakeLambda(VarId var, Type type, Term body, std::string name = {});
Term MakeLet(VarId var, Term value, Term body, std::string name = {});
Term MakeLiteral(Scalar type, double value);
Term MakeInteger(Scalar type, int64_t value);
Term MakeSize(Size size);
Term MakeOp(Op op, std::vector<Term> args);
Term MakeAt(Term array, std::span<const Size> indices);
// A kGenerate or kTiles, or a kFold, with the op, sizes, axis and loop of `head`.
Term MakeLoop(Head head, VarId index, Term body);
Term MakeFold(Head head, Term init, VarId index, VarId accumulator, Term body);
// The head of a plain loop over all of 0 <= i < length.
Head WholeLoop(Op op, const Size& length);

}  // namespace sketchsat
