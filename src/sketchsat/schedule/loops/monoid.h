#pragma once

#include <optional>
#include <vector>

#include "sketchsat/lang/term.h"

namespace sketchsat::loops {

// An operator that is associative, commutes and has a neutral element: a primitive one, or a pair
// of such that work on the halves of a pair.
class Monoid {
 public:
  // The operator by which each step of an associative fold adds something to the accumulator that
  // does not depend on it. A step may also be a further such fold, or leave the accumulator alone.
  // An accumulator that is a table has the operator of the entries that the steps update.
  static std::optional<Monoid> Of(const Node& fold);
  // For an op that Commutes.
  static Monoid OfOperator(Op op) { return Monoid(op); }

  Term Neutral(const Type& type, Fresh& fresh) const;
  // Whether it is that element. A sum that starts from 0.0 counts as well as one from -0.0.
  bool IsNeutral(const Term& term) const;
  // For two paths.
  Term Combine(const Term& a, const Term& b, Fresh& fresh) const;
  Op op() const { return op_; }

  friend bool operator==(const Monoid&, const Monoid&) = default;

 private:
  explicit Monoid(Op op, std::vector<Monoid> halves = {}) : op_(op), halves_(std::move(halves)) {}
  static std::optional<Monoid> OfStep(const Term& step, const Term& accumulator);

  Op op_;
  std::vector<Monoid> halves_;  // of a kPair
};

// Whether `step` is a further fold that takes the accumulator over, and reads it in no other way.
bool HandsOn(const Term& step, VarId accumulator);

}  // namespace sketchsat::loops
