#include "sketchsat/codegen/ir/lookups.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir {
namespace {

Expr OnI64(Op op, Expr a, Expr b) {
  return Operation(op, Scalar::kI64, {std::move(a), std::move(b)});
}

// Computes sizes in which one index is data.
class SizeComputer {
 public:
  SizeComputer(VarId var, Expr index) : var_(var), index_(std::move(index)) {}

  Expr Of(const Size& size) const {
    Size fixed = size;
    Expr sum = SizeValue(0);
    for (const Monomial& term : size.monomials()) {
      if (!term.ToSize().Mentions(var_)) continue;
      fixed = fixed - term.ToSize();
      Expr product = SizeValue(term.coefficient);
      for (const auto& factor : term.factors) product = OnI64(Op::kMul, product, Of(*factor));
      sum = OnI64(Op::kAdd, sum, product);
    }
    return OnI64(Op::kAdd, sum, SizeValue(fixed));
  }

 private:
  Expr Of(const Atom& atom) const {
    if (!Size::Of(atom).Mentions(var_)) return SizeValue(Size::Of(atom));
    if (atom.is_leaf()) return index_;
    const std::vector<Size>& operands = atom.operands;
    if (atom.kind == Atom::Kind::kCeil)
      return Of(FloorDiv(operands[0] + operands[1] - 1, operands[1]));
    Expr a = Of(operands[0]);
    if (atom.kind >= Atom::Kind::kMin) {
      for (const Size& other : std::span(operands).subspan(1))
        a = OnI64(atom.kind == Atom::Kind::kMin ? Op::kMin : Op::kMax, a, Of(other));
      return a;
    }
    const Expr b = Of(operands[1]);
    Expr rest = OnI64(Op::kRem, a, b);
    // Integers are divided towards zero, and sizes downwards.
    if (!Facts().ProvesNonNegative(operands[0])) {
      rest = OnI64(Op::kRem, OnI64(Op::kAdd, rest, b), b);
      a = OnI64(Op::kSub, a, rest);
    }
    return atom.kind == Atom::Kind::kMod ? rest : OnI64(Op::kDiv, a, b);
  }

  VarId var_;
  Expr index_;
};

}  // namespace

Expr Position::Clamped() const {
  const Scalar type = value->type;
  if (!IsSigned(type) && ScalarBytes(type) == ScalarBytes(Scalar::kI64)) {
    return As(Scalar::kI64, Operation(Op::kMin, type, {value, As(type, last)}));
  }
  Expr index = As(Scalar::kI64, value);
  if (IsSigned(type)) index = OnI64(Op::kMax, index, SizeValue(0));
  const bool fits = last->op == Op::kLiteral && last->integer >= Greatest(type).integer;
  return fits ? index : OnI64(Op::kMin, index, last);
}

std::optional<Position> PositionAt(const ExprNode& lookup, const Size& index) {
  const Atom* atom = index.atom();
  if (atom == nullptr || atom->kind != Atom::Kind::kUnknown) return std::nullopt;
  const size_t first = 2 * static_cast<size_t>(atom->id);
  return Position{lookup.args[first], lookup.args[first + 1]};
}

bool HasPositions(std::span<const Size> indices) {
  return std::ranges::any_of(indices,
                             [](const Size& x) { return HasAtom(x, Atom::Kind::kUnknown); });
}

Expr WithPosition(const Expr& expr, VarId var, const Position& position) {
  Expr inner = MapArgs(expr, [&](const Expr& arg) { return WithPosition(arg, var, position); });
  if (!Mentions(inner->indices, var)) return inner;
  const SizeComputer computer(var, position.Clamped());
  if (inner->op == Op::kSize) return computer.Of(inner->indices[0]);
  std::vector<Size> indices = inner->indices;
  std::vector<Expr> args = inner->args;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!indices[i].Mentions(var)) continue;
    const Size index =
        std::exchange(indices[i], Size::Unknown(static_cast<int32_t>(args.size() / 2)));
    const bool is_it = index == Size::Index(var);
    args.push_back(is_it ? position.value : computer.Of(index));
    args.push_back(is_it ? position.last : SizeValue(inner->buffer->shape[i] - 1));
  }
  return Lookup(inner->buffer, std::move(indices), std::move(args));
}

}  // namespace sketchsat::ir
