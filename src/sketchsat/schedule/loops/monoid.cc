#include "sketchsat/schedule/loops/monoid.h"

#include <cstdint>

#include "sketchsat/lang/arithmetic.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"

namespace sketchsat::loops {
namespace {

Term Extreme(Scalar type, bool largest) {
  const auto [real, integer] = largest ? Greatest(type) : Least(type);
  return MakeTerm({.op = Op::kLiteral, .type = type, .real = real, .integer = integer});
}

// kMin or kMax if `choice` spells one of them as a comparison of the accumulator with an operand.
std::optional<Op> ChosenExtreme(const Node& choice, const Term& accumulator) {
  const Node& test = *choice.args[0];
  if (!IsOrdering(test.op)) return std::nullopt;
  const int own = AlphaEqual(test.args[0], accumulator) ? 0 : 1;
  if (!AlphaEqual(test.args[own], accumulator) ||
      Mentions(test.args[1 - own], RootOf(accumulator)->var)) {
    return std::nullopt;
  }
  for (const int taken : {0, 1}) {
    if (AlphaEqual(choice.args[1], test.args[taken]) &&
        AlphaEqual(choice.args[2], test.args[1 - taken])) {
      return (test.op == Op::kLt || test.op == Op::kLe) == (taken == 0) ? Op::kMin : Op::kMax;
    }
  }
  return std::nullopt;
}

}  // namespace

bool HandsOn(const Term& step, VarId accumulator) {
  return step->op == Op::kFold && step->args[0]->op == Op::kVar &&
         step->args[0]->var == accumulator && !Mentions(step->args[1], accumulator);
}

std::optional<Monoid> Monoid::Of(const Node& fold) {
  if (fold.op != Op::kFold || !fold.loop.associative || fold.loop.scans ||
      (fold.type.HasArray() && !HasUpdate(fold.body()))) {
    return std::nullopt;
  }
  return OfStep(fold.body(), MakeVar(fold.accumulator(), fold.type));
}

std::optional<Monoid> Monoid::OfStep(const Term& step, const Term& accumulator) {
  const auto is_free = [&](const Term& term) { return !Mentions(term, RootOf(accumulator)->var); };
  const std::vector<Term>& args = step->args;
  switch (step->op) {
    case Op::kUpdate:
      if (!AlphaEqual(args[0], accumulator)) return std::nullopt;
      return OfStep(args[1], MakeAt(accumulator, step->sizes));
    case Op::kGenerate:
    case Op::kTiles: {
      if (step->limit() != step->span()) break;
      Size index;
      const Node* piece = step.get();
      for (; piece->op == Op::kTiles && piece->axis == 0; piece = piece->body().get()) {
        index = index + piece->step() * Size::Index(piece->bound());
      }
      if (piece->op != Op::kGenerate || piece->axis != 0 || piece->step() != 1) break;
      return OfStep(piece->body(), MakeAt(accumulator, {{index + Size::Index(piece->bound())}}));
    }
    case Op::kLet:
    case Op::kPick:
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
    case Op::kBitAnd:
    case Op::kBitOr:
    case Op::kBitXor:
      for (const int side : {0, 1}) {
        if (is_free(args[1 - side]) && (AlphaEqual(args[side], accumulator) ||
                                        OfStep(args[side], accumulator) == Monoid(step->op))) {
          return Monoid(step->op);
        }
      }
      return std::nullopt;
    default:
      break;
  }
  return std::nullopt;
}

Term Monoid::Neutral(const Type& type, Fresh& fresh) const {
  if (type.is_array()) {
    const auto element = [&](const Size& /*i*/) { return Neutral(type.element(), fresh); };
    return Tabulate(type.length(), fresh, element, {.auxiliary = true});
  }
  switch (op_) {
    case Op::kPair:
      return MakeOp(
          op_, {halves_[0].Neutral(type.first(), fresh), halves_[1].Neutral(type.second(), fresh)});
    case Op::kMin:
    case Op::kMax:
      return Extreme(type.scalar(), op_ == Op::kMin);
    case Op::kBitAnd:
      return MakeInteger(type.scalar(), Compute(Op::kBitNot, type.scalar(), {}).integer);
    case Op::kAdd:
      // 0.0 + -0.0 is 0.0, so only the negative zero leaves every float as it is.
      if (!IsFloat(type.scalar())) return MakeInteger(type.scalar(), 0);
      return MakeTerm({.op = Op::kLiteral, .type = type, .real = -0.0});
    default:
      return MakeInteger(type.scalar(), op_ == Op::kMul || op_ == Op::kAnd ? 1 : 0);
  }
}

bool Monoid::IsNeutral(const Term& term) const {
  const bool is_zero = op_ == Op::kAdd && AlphaEqual(term, MakeInteger(term->type.scalar(), 0));
  Fresh fresh(term);
  return is_zero || AlphaEqual(term, Neutral(term->type, fresh));
}

Term Monoid::Combine(const Term& a, const Term& b, Fresh& fresh) const {
  if (a->type.is_array()) {
    const auto element = [&](const Size& i) {
      return Combine(MakeAt(a, {&i, 1}), MakeAt(b, {&i, 1}), fresh);
    };
    return Tabulate(a->type.length(), fresh, element, {.auxiliary = true});
  }
  if (op_ != Op::kPair) return MakeOp(op_, {a, b});
  return MakeOp(op_, {halves_[0].Combine(MakeOp(Op::kFst, {a}), MakeOp(Op::kFst, {b}), fresh),
                      halves_[1].Combine(MakeOp(Op::kSnd, {a}), MakeOp(Op::kSnd, {b}), fresh)});
}

}  // namespace sketchsat::loops
