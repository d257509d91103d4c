#include "sketchsat/rules/loops/monoid.h"

#include <cstdint>
#include <limits>

#include "sketchsat/lang/indexed/reads.h"
#include "sketchsat/lang/indexed/slice.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::loops {
namespace {

Term Extreme(Scalar type, bool largest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(type)) return MakeLiteral(type, largest ? kInfinity : -kInfinity);
  if (type == Scalar::kBool) return MakeInteger(type, largest ? 1 : 0);
  const int unused_bits = 64 - 8 * ScalarBytes(type) + (IsSigned(type) ? 1 : 0);
  const auto top = static_cast<int64_t>(UINT64_MAX >> static_cast<unsigned>(unused_bits));
  if (largest) return MakeInteger(type, top);
  return MakeInteger(type, IsSigned(type) ? -top - 1 : 0);
}

// kMin or kMax if `choice` spells one of them as a comparison of the accumulator with an operand.
std::optional<Op> ChosenExtreme(const Node& choice, const Term& accumulator) {
  const Node& test = *choice.args[0];
  if (test.op < Op::kLt || test.op > Op::kGe) return std::nullopt;
  const int own = AlphaEqual(test.args[0], accumulator) ? 0 : 1;
  if (!AlphaEqual(test.args[own], accumulator) ||
      Mentions(test.args[1 - own], RootOf(accumulator)->var)) {
    return std::nullopt;
  }
  for (const int taken : {0, 1}) {
    if (AlphaEqual(choice.args[1], test.args[taken]) &&
        AlphaEqual(choice.args[2], test.args[1 - taken])) {
      return (test.op <= Op::kLe) == (taken == 0) ? Op::kMin : Op::kMax;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Monoid> Monoid::Of(const Node& fold) {
  if (fold.op != Op::kFold || !fold.loop.associative || fold.type.HasArray()) return std::nullopt;
  return OfStep(fold.body(), MakeVar(fold.accumulator(), fold.type));
}

std::optional<Monoid> Monoid::OfStep(const Term& step, const Term& accumulator) {
  const auto is_free = [&](const Term& term) { return !Mentions(term, RootOf(accumulator)->var); };
  const std::vector<Term>& args = step->args;
  switch (step->op) {
    case Op::kLet:
      return is_free(args[0]) ? OfStep(step->body(), accumulator) : std::nullopt;
    case Op::kIf:
      if (const std::optional<Op> op = ChosenExtreme(*step, accumulator)) return Monoid(*op);
      if (!is_free(args[0]) || !AlphaEqual(args[2], accumulator)) return std::nullopt;
      return OfStep(args[1], accumulator);
    case Op::kFold:
      return AlphaEqual(args[0], accumulator) && is_free(args[1]) ? Of(*step) : std::nullopt;
    case Op::kPair: {
      const std::optional<Monoid> first = OfStep(args[0], MakeOp(Op::kFst, {accumulator}));
      const std::optional<Monoid> second = OfStep(args[1], MakeOp(Op::kSnd, {accumulator}));
      if (!first || !second) return std::nullopt;
      return Monoid(Op::kPair, {*first, *second});
    }
    case Op::kAdd:
    case Op::kMul:
    case Op::kMin:
    case Op::kMax:
    case Op::kAnd:
    case Op::kOr:
      for (const int side : {0, 1}) {
        if (is_free(args[1 - side]) && (AlphaEqual(args[side], accumulator) ||
                                        OfStep(args[side], accumulator) == Monoid(step->op))) {
          return Monoid(step->op);
        }
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

Term Monoid::Neutral(const Type& type) const {
  switch (op_) {
    case Op::kPair:
      return MakeOp(op_, {halves_[0].Neutral(type.first()), halves_[1].Neutral(type.second())});
    case Op::kMin:
    case Op::kMax:
      return Extreme(type.scalar(), op_ == Op::kMin);
    default:
      return MakeInteger(type.scalar(), op_ == Op::kMul || op_ == Op::kAnd ? 1 : 0);
  }
}

Term Monoid::Combine(const Term& a, const Term& b) const {
  if (op_ != Op::kPair) return MakeOp(op_, {a, b});
  return MakeOp(op_, {halves_[0].Combine(MakeOp(Op::kFst, {a}), MakeOp(Op::kFst, {b})),
                      halves_[1].Combine(MakeOp(Op::kSnd, {a}), MakeOp(Op::kSnd, {b}))});
}

Term ZeroOf(const Type& type, Fresh& fresh) {
  if (type.is_scalar()) return MakeInteger(type.scalar(), 0);
  if (type.is_pair()) {
    return MakeOp(Op::kPair, {ZeroOf(type.first(), fresh), ZeroOf(type.second(), fresh)});
  }
  const auto element = [&](const Size& /*index*/) { return ZeroOf(type.element(), fresh); };
  return Tabulate(type.length(), fresh, element, {.auxiliary = true});
}

}  // namespace sketchsat::loops
