// The part of the printer that writes sizes and scalar expressions.

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "absl/strings/str_cat.h"
#include "sketchsat/codegen/ir/lookups.h"
#include "sketchsat/codegen/print/halves.h"
#include "sketchsat/codegen/print/printer.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

using Kind = Atom::Kind;

struct Operator {
  Op op;
  absl::string_view spelling;
  absl::string_view helper;
};

constexpr Operator kOperators[] = {
    {Op::kNeg, "-", "neg"},    {Op::kNot, "!", ""},           {Op::kAbs, "fabs", "abs"},
    {Op::kFloor, "floor", ""}, {Op::kSqrt, "sqrt", ""},       {Op::kExp, "exp", ""},
    {Op::kLog, "log", ""},     {Op::kSin, "sin", ""},         {Op::kCos, "cos", ""},
    {Op::kTanh, "tanh", ""},   {Op::kAdd, "+", "add"},        {Op::kSub, "-", "sub"},
    {Op::kMul, "*", "mul"},    {Op::kDiv, "/", "div"},        {Op::kRem, "%", "rem"},
    {Op::kMin, "min", "min"},  {Op::kMax, "max", "max"},      {Op::kPow, "pow", "pow"},
    {Op::kEq, "==", "eq"},     {Op::kNe, "!=", "ne"},         {Op::kLt, "<", "lt"},
    {Op::kLe, "<=", "le"},     {Op::kGt, ">", "gt"},          {Op::kGe, ">=", "ge"},
    {Op::kAnd, "&&", ""},      {Op::kOr, "||", ""},           {Op::kRound, "rint", ""},
    {Op::kErf, "erf", ""},     {Op::kShiftLeft, "<<", "shl"}, {Op::kShiftRight, ">>", "shr"},
    {Op::kBitAnd, "&", "and"}, {Op::kBitOr, "|", "or"},       {Op::kBitXor, "^", "xor"},
    {Op::kBitNot, "~", "not"},
};

const Operator& OperatorOf(Op op) { return *std::ranges::find(kOperators, op, &Operator::op); }

bool IsPlainlyNonNegative(const Size& size) {
  return size.constant_part() >= 0 &&
         std::ranges::all_of(size.monomials(), [](const Monomial& monomial) {
           return monomial.coefficient > 0 &&
                  std::ranges::all_of(monomial.factors, [](const auto& x) { return x->is_leaf(); });
         });
}

bool HasRemainder(const Size& size) { return HasAtom(size, Kind::kMod); }

// The terms of `size` as people write them: long strides before short ones, the constant last.
std::vector<Monomial> Terms(const Size& size) {
  std::vector<Monomial> terms(size.monomials().begin(), size.monomials().end());
  std::ranges::stable_sort(terms, std::greater(), [](const Monomial& term) {
    return std::pair(term.factors.size(), std::abs(term.coefficient));
  });
  if (size.constant_part() != 0) terms.push_back({size.constant_part(), {}});
  return terms;
}

Code Number(const std::string& text) {
  return {text, text[0] == '-' ? Code::kPrefix : Code::kAtom};
}

}  // namespace

absl::string_view Spelling(Op op) { return OperatorOf(op).spelling; }
absl::string_view HelperName(Op op) { return OperatorOf(op).helper; }

Code Printer::Factor(const Atom& atom) {
  if (atom.kind == Kind::kIndex) return indices_.at(atom.id);
  if (atom.kind == Kind::kUnknown) return positions_.at(atom.id);
  if (atom.kind == Kind::kParam && helpers_.IsDefined(atom.name)) return {atom.name};
  if (atom.is_leaf()) {
    const auto name = sizes_.find(atom.name);
    if (name != sizes_.end()) return {*used_.insert(name->second).first};
    status_ = ErrorAt({}, Quoted(atom.name) + " has no value");
    return {};
  }
  Code a = Index(atom.operands[0]);
  if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
    const std::string name = SizeFunction(atom.kind == Kind::kMin ? "min" : "max");
    for (size_t i = 1; i < atom.operands.size(); ++i) {
      a = Call(name, {a.text, Index(atom.operands[i]).text});
    }
    return a;
  }
  const bool remainder = atom.kind == Kind::kMod;
  if (atom.kind != Kind::kCeil && atom.last_index >= 0) {
    const auto rounding =
        IsPlainlyNonNegative(atom.operands[0]) ? Rounding::kEither : Rounding::kDown;
    if (auto fast = Divide(rounding, remainder, a, atom.operands[1])) return *std::move(fast);
  }
  const Code b = Index(atom.operands[1]);
  if (atom.kind == Kind::kCeil) return Call(SizeFunction("ceil_div"), {a.text, b.text});
  if (atom.operands[1].constant() &&
      (atom.kind == Kind::kExact || IsPlainlyNonNegative(atom.operands[0]))) {
    return Infix(a, remainder ? "%" : "/", b);
  }
  return Call(SizeFunction(remainder ? "floor_mod" : "floor_div"), {a.text, b.text});
}

Code Printer::Sum(std::span<const Monomial> terms) {
  Code sum;
  for (const Monomial& term : terms) {
    const bool first = sum.text.empty();
    const int64_t scale = first ? term.coefficient : std::abs(term.coefficient);
    Code product;
    if (std::abs(scale) != 1 || term.factors.empty()) product = Number(absl::StrCat(scale));
    for (const auto& factor : term.factors) {
      const Code next = Factor(*factor);
      product = !product.text.empty() ? Infix(product, "*", next)
                : scale < 0           ? Prefix("-", next)
                                      : next;
    }
    sum = first ? product : Infix(sum, term.coefficient < 0 ? "-" : "+", product);
  }
  return terms.empty() ? Code{"0"} : sum;
}

Code Printer::Index(const Size& size) {
  if (size.overflowed()) status_ = ErrorAt({}, "a size or an index is too large");
  std::vector<Monomial> terms = Terms(size);
  std::stable_partition(terms.begin(), terms.end(),
                        [](const Monomial& term) { return term.coefficient > 0; });
  return Sum(terms);
}

Code Printer::Bytes(const Buffer& buffer) {
  Code bytes{absl::StrCat(ScalarBytes(buffer.scalar), ".0")};
  for (const Size& extent : buffer.shape) bytes = Infix(bytes, "*", Index(extent));
  return bytes;
}

Code Printer::Comparison(const Size& size, bool holds) {
  if (size.overflowed()) return Index(size);
  std::vector<Monomial> greater;
  std::vector<Monomial> less;
  for (Monomial& term : Terms(size)) {
    const bool negative = term.coefficient < 0;
    term.coefficient = std::abs(term.coefficient);
    (negative ? less : greater).push_back(std::move(term));
  }
  if (less.empty() || less[0].factors.empty()) {
    return Infix(Sum(greater), holds ? ">=" : "<", Sum(less));
  }
  if (holds && size.constant_part() == -1) {
    less.pop_back();
    return Infix(Sum(less), "<", Sum(greater));
  }
  return Infix(Sum(less), holds ? "<=" : ">", Sum(greater));
}

Code Printer::Offset(const Buffer& buffer, std::span<const Size> indices) {
  if (!buffer.strides.empty()) {
    std::optional<Code> row;
    for (size_t i = 0; i < buffer.strides.size(); ++i) {
      if (indices[i] == 0) continue;
      const Code stride = Index(buffer.strides[i]);
      const Code term = indices[i] == 1 ? stride : Infix(Index(indices[i]), "*", stride);
      row = row ? Infix(*row, "+", term) : term;
    }
    return row ? Plus(*row, indices.back()) : Index(indices.back());
  }
  // A quotient and a remainder may add up to the index that they were made of.
  if (buffer.bytes() || std::ranges::any_of(indices, HasRemainder)) {
    const Size flat = buffer.Offset(indices);
    if (buffer.bytes() || !HasRemainder(flat)) return Index(flat);
  }
  size_t fixed = 1;
  while (fixed < indices.size() && buffer.Offset(indices.first(fixed)).constant()) ++fixed;
  Code offset = Index(buffer.Offset(indices.first(fixed)));
  for (size_t i = fixed; i < indices.size(); ++i) {
    offset = Plus(Infix(offset, "*", Index(buffer.shape[i])), indices[i]);
  }
  return offset;
}

Code Printer::Plus(Code sum, const Size& size) {
  if (size.overflowed()) return Index(size);
  for (Monomial& term : Terms(size)) {
    const bool negative = term.coefficient < 0;
    term.coefficient = std::abs(term.coefficient);
    sum = Infix(sum, negative ? "-" : "+", Sum({&term, 1}));
  }
  return sum;
}

Code Printer::Element(const BufferRef& buffer, std::span<const Size> indices) {
  const std::string name = NameOf(buffer);
  if (!indices.empty()) return {absl::StrCat(name, "[", Offset(*buffer, indices).text, "]")};
  return buffer->role == Buffer::Role::kResult ? Prefix("*", {name}) : Code{name};
}

std::string Printer::LibraryFunction(Op op, Scalar type) {
  return absl::StrCat(Spelling(op), type == Scalar::kF32 ? "f" : "");
}

std::string Printer::SizeFunction(const std::string& name) {
  return name == "min" || name == "max" ? helpers_.OnScalars(name, Scalar::kI64)
                                        : helpers_.OnSizes(name);
}

std::string Printer::HalfFunction(Scalar from, Scalar to) {
  return UseHalfFunction(helpers_, from, to);
}

Code Printer::Conversion(const ExprNode& cast) {
  const Scalar from = cast.args[0]->type;
  const Code x = Value(cast.args[0]);
  if (from == Scalar::kF64 && IsHalf(cast.type)) {
    return Call(HalfFunction(Scalar::kF32, cast.type), {Call(UseSticky(helpers_), {x.text}).text});
  }
  if (IsHalf(from) || IsHalf(cast.type)) return Call(HalfFunction(from, cast.type), {x.text});
  if (cast.type == Scalar::kBool) return Call(helpers_.OnScalars("ne", from), {x.text, "0"});
  if (IsFloat(from) && !IsFloat(cast.type))
    return Call(helpers_.Saturate(from, cast.type), {x.text});
  return Cast(CType(cast.type), x);
}

Code Printer::Compare(const ExprNode& node) {
  const Expr& a = node.args[0];
  const Expr& b = node.args[1];
  if (node.op == Op::kGe && a->op == Op::kSize && b->op == Op::kLiteral && b->integer == 0) {
    return Comparison(a->indices[0]);
  }
  // Compilers warn of a comparison that the ranges of its operands decide, but not in a function.
  const auto is_wide = [](const Expr& x) {
    const bool extreme =
        x->op == Op::kLiteral && (x->integer <= std::numeric_limits<int32_t>::min() ||
                                  x->integer >= std::numeric_limits<int32_t>::max());
    return x->op != Op::kCast && x->op != Op::kIf && !extreme &&
           (x->type == Scalar::kI32 || x->type == Scalar::kI64);
  };
  const Code left = Value(a);
  const Code right = Value(b);
  if (left.text != right.text && (IsFloat(a->type) || (is_wide(a) && is_wide(b)))) {
    return Infix(left, Spelling(node.op), right);
  }
  return Call(helpers_.OnScalars(OperatorOf(node.op).helper, a->type), {left.text, right.text});
}

Code Printer::Arithmetic(const ExprNode& node) {
  const Operator& op = OperatorOf(node.op);
  const Code a = Value(node.args[0]);
  const bool symbol = op.spelling.size() <= 2;
  const bool direct = symbol && (IsFloat(node.type) || op.helper.empty());
  const bool by_helper = node.op == Op::kMin || node.op == Op::kMax || !IsFloat(node.type);
  if (!direct && by_helper && op.helper.empty()) return a;  // the floor of an integer
  const auto name = [&] {
    return by_helper ? helpers_.OnScalars(op.helper, node.type)
                     : LibraryFunction(node.op, node.type);
  };
  if (node.args.size() == 1) return direct ? Prefix(op.spelling, a) : Call(name(), {a.text});
  // Only for arithmetic on indices: the signs of data would defeat the prediction of branches.
  if ((node.op == Op::kDiv || node.op == Op::kRem) && node.args[1]->op == Op::kSize &&
      !AnyNode(node.args[0], [](const ExprNode& x) { return x.buffer != nullptr; })) {
    auto fast = Divide(Rounding::kTowardZero, node.op == Op::kRem, a, node.args[1]->indices[0]);
    if (fast) return *std::move(fast);
  }
  const Code b = Value(node.args[1]);
  return direct ? Infix(a, op.spelling, b) : Call(name(), {a.text, b.text});
}

void Printer::SpellPositions(const ExprNode& lookup, std::span<const Size> indices) {
  std::vector<Code> positions(lookup.args.size() / 2);
  for (const Size& index : indices) {
    index.ForEachLeaf([&](const Atom& leaf) {
      if (const std::optional<Position> position = PositionAt(lookup, Size::Of(leaf)))
        positions[leaf.id] = Value(position->Clamped());
    });
  }
  positions_ = std::move(positions);
}

Code Printer::Value(const Expr& expr) {
  switch (expr->op) {
    case Op::kLiteral:
      return Number(CLiteral(expr->type, expr->real, expr->integer));
    case Op::kSize:
      return Index(expr->indices[0]);
    case Op::kLookup:
      SpellPositions(*expr, expr->indices);
      [[fallthrough]];
    case Op::kAt:
      return Element(expr->buffer, expr->indices);
    case Op::kIf: {
      const Code condition = Value(expr->args[0]);
      const Code yes = Value(expr->args[1]);
      return Choice(condition, yes, Value(expr->args[2]));
    }
    case Op::kCast:
      return Conversion(*expr);
    default:
      return IsComparison(expr->op) ? Compare(*expr) : Arithmetic(*expr);
  }
}

}  // namespace sketchsat::ir
