#include "sketchsat/lang/term.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/interrupt.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// `type` with its part below `depth` dimensions replaced.
Type WithBelow(const Type& type, int depth, Type part) {
  if (depth == 0) return part;
  return Type::Array(type.length(), WithBelow(type.element(), depth - 1, std::move(part)));
}

// The type of a view, given those of its array arguments at the view's axis.
Type ViewType(const Head& head, const Type& first, const Type& last) {
  const Size& length = last.length();
  const Type& element = last.element();
  const std::vector<Size>& sizes = head.sizes;
  switch (head.op) {
    case Op::kZip:
      return Type::Array(length, Type::Pair(first.element(), element));
    case Op::kConcat:
      return Type::Array(first.length() + length, element);
    case Op::kUnzip:
      return Type::Pair(Type::Array(length, element.first()),
                        Type::Array(length, element.second()));
    case Op::kJoin:
      return Type::Array(length * element.length(), element.element());
    case Op::kTranspose:
      return Type::Array(element.length(), Type::Array(length, element.element()));
    case Op::kSplit:
      return Type::Array(ExactDiv(length, sizes[0]), Type::Array(sizes[0], element));
    case Op::kSlide:
      return Type::Array(ExactDiv(length - sizes[0], sizes[1]) + 1, Type::Array(sizes[0], element));
    case Op::kReverse:
      return last;
    case Op::kTake:
      return Type::Array(sizes[0], element);
    case Op::kDrop:
      return Type::Array(length - sizes[0], element);
    case Op::kPadClamp:
    case Op::kPadCst:
      return Type::Array(sizes[0] + length + sizes[1], element);
    default:
      return element;
  }
}

Type TypeOf(const Head& head, const std::vector<Term>& args) {
  if (head.op == Op::kSize) return Scalar::kI64;
  if (args.empty() || head.op == Op::kCast) return head.type;
  const Type& first = args.front()->type;
  const Type& last = args.back()->type;
  if (IsView(head.op)) {
    return WithBelow(last, head.axis,
                     ViewType(head, first.Below(head.axis), last.Below(head.axis)));
  }
  if (IsComparison(head.op)) return Scalar::kBool;
  switch (head.op) {
    case Op::kLambda:
      return Type::Function(head.type.argument(), last);
    case Op::kApply:
      return first.result();
    case Op::kLet:
    case Op::kPick:
      return last.result();
    case Op::kArray:
      return Type::Array(static_cast<int64_t>(args.size()), first);
    case Op::kPair:
      return Type::Pair(first, last);
    case Op::kFst:
      return first.first();
    case Op::kSnd:
      return first.second();
    case Op::kMap:
      return Type::Array(last.length(), first.result());
    case Op::kReduce:
    case Op::kReduceByIndex:
      return args[1]->type;
    case Op::kScan:
      return Type::Array(last.length(), args[1]->type);
    case Op::kLookup:
      return first.element();
    case Op::kGather:
      return Type::Array(first.length(), last.element());
    case Op::kGenerate:
      return WithBelow(last.result(), head.axis,
                       Type::Array(head.trips(), last.result().Below(head.axis)));
    case Op::kTiles:
      return WithBelow(last.result(), head.axis,
                       Type::Array(head.span(), last.result().Below(head.axis + 1)));
    case Op::kFold:
    case Op::kScatter:
    case Op::kUpdate:
    case Op::kCall:
      return first;
    default:
      return last;
  }
}

}  // namespace

Size Head::trips() const {
  // A loop cut into c equal pieces has c steps, however long they are.
  for (const Monomial& monomial : step().monomials()) {
    const Atom& share = *monomial.factors[0];
    if (share.kind == Atom::Kind::kCeil && CeilDiv(span(), share.operands[1]) == step()) {
      return share.operands[1];
    }
  }
  return CeilDiv(span(), step());
}

Term MakeTerm(Head head, std::vector<Term> args, Span place) {
  PollInterrupt();
  auto node = std::make_shared<Node>();
  static_cast<Head&>(*node) = std::move(head);
  node->args = std::move(args);
  node->place = std::move(place);
  if (node->op == Op::kVar || node->op == Op::kLambda) node->last_var = node->var;
  for (const Size& size : node->sizes) node->last_var = std::max(node->last_var, size.last_index());
  if (node->op == Op::kVar) node->summary.variables = SummaryBit(node->var);
  if (IsLoop(node->op)) node->summary.origins = SummaryBit(node->loop.origin);
  node->summary.lets = node->op == Op::kLet;
  for (const Term& arg : node->args) {
    node->summary.variables |= arg->summary.variables;
    node->summary.origins |= arg->summary.origins;
    node->summary.lets |= arg->summary.lets;
    node->last_var = std::max(node->last_var, arg->last_var);
    node->nodes = std::min(node->nodes + arg->nodes, INT64_MAX / 2);
  }
  return node;
}

Term MakeTyped(Head head, std::vector<Term> args, Span place) {
  head.type = TypeOf(head, args);
  return MakeTerm(std::move(head), std::move(args), std::move(place));
}

Term WithArgs(const Term& term, std::vector<Term> args) {
  return MakeTerm(*term, std::move(args), term->place);
}

Term MakeVar(VarId var, Type type) {
  return MakeTerm({.op = Op::kVar, .type = std::move(type), .var = var});
}

Term MakeLambda(VarId var, Type type, Term body, std::string name) {
  Type function = Type::Function(std::move(type), body->type);
  return MakeTerm(
      {.op = Op::kLambda, .type = std::move(function), .var = var, .name = std::move(name)},
      {std::move(body)});
}

Term MakeLet(VarId var, Term value, Term body, std::string name) {
  Term function = MakeLambda(var, value->type, std::move(body), name);
  return MakeTyped({.op = Op::kLet, .name = std::move(name)},
                   {std::move(value), std::move(function)});
}

Term MakeLiteral(Scalar type, double value) {
  if (type == Scalar::kU64) return MakeInteger(type, Convert(Scalar::kF64, type, {value}).integer);
  if (!IsFloat(type)) return MakeInteger(type, static_cast<int64_t>(value));
  return MakeTerm({.op = Op::kLiteral, .type = type, .real = Rounded(type, value)});
}

Term MakeInteger(Scalar type, int64_t value) {
  if (IsFloat(type)) return MakeLiteral(type, static_cast<double>(value));
  return MakeTerm({.op = Op::kLiteral, .type = type, .integer = value});
}

Term MakeSize(Size size) { return MakeTyped({.op = Op::kSize, .sizes = {std::move(size)}}, {}); }

Term MakeOp(Op op, std::vector<Term> args) { return MakeTyped({.op = op}, std::move(args)); }

Term MakeAt(Term array, std::span<const Size> indices) {
  for (const Size& index : indices) {
    array = MakeTyped({.op = Op::kAt, .sizes = {index}}, {std::move(array)});
  }
  return array;
}

Term MakeLoop(Head head, VarId index, Term body) {
  return MakeTyped(std::move(head), {MakeLambda(index, Scalar::kI64, std::move(body))});
}

Term MakeFold(Head head, Term init, VarId index, VarId accumulator, Term body) {
  Term step = MakeLambda(index, Scalar::kI64, MakeLambda(accumulator, init->type, std::move(body)));
  return MakeTyped(std::move(head), {std::move(init), std::move(step)});
}

Head WholeLoop(Op op, const Size& length) { return {.op = op, .sizes = {length, 1, length}}; }

}  // namespace sketchsat
