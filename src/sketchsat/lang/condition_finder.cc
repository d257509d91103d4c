#include "sketchsat/lang/condition_finder.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat::elaborate {
namespace {

// Past these, what a test says of the sizes is ignored: the cases would multiply.
constexpr size_t kMostCases = 8;
constexpr size_t kMostChoices = 3;

void AssumeNotEmpty(const Type& type, Facts& facts) {
  if (type.is_array()) facts.Assume(type.length() - 1);
  if (type.is_array() || type.is_pair()) AssumeNotEmpty(type.first(), facts);
  if (type.is_pair()) AssumeNotEmpty(type.second(), facts);
}

bool IsLiteral(const Node& node, bool truth) {
  return node.op == Op::kLiteral && (node.integer != 0) == truth;
}

}  // namespace

ConditionFinder::ConditionFinder(Term term, std::vector<Condition> known)
    : term_(std::move(term)), conditions_(std::move(known)) {
  for (const Condition& condition : conditions_) global_.Assume(condition.size);
}

std::vector<Condition> ConditionFinder::Find() && {
  local_ = global_;
  Visit(*term_);
  return std::move(conditions_);
}

Reads ConditionFinder::UnprovenReads() && {
  Reads unproven;
  unproven_ = &unproven;
  std::move(*this).Find();
  return unproven;
}

bool ConditionFinder::Follows(const Size& size) const {
  if (global_.ProvesNonNegative(size) ||
      std::ranges::count(conditions_, size, &Condition::size) > 0) {
    return true;
  }
  // One of these must be at least 0 for `size` to be.
  const std::vector<Size> alternatives = OperandsOf(Atom::Kind::kMax, size);
  return alternatives.size() > 1 && std::ranges::any_of(alternatives, [&](const Size& one) {
           Facts others_fail = global_;
           for (const Size& other : alternatives) {
             if (other != one) others_fail.Assume(-1 - other);
           }
           return others_fail.ProvesNonNegative(one);
         });
}

// `when_nonempty` is what `size` comes to if the loops around it all run.
void ConditionFinder::Add(const Size& size, const Size& when_nonempty, const Span& place,
                          Reason reason) {
  if (unproven_ != nullptr || Follows(size)) return;
  Facts nonempty = global_;
  Walk(term_, [&](const Term& part) {
    if (part->op == Op::kInput) AssumeNotEmpty(part->type, nonempty);
    return true;
  });
  for (const Guard& guard : guards_) {
    if (guard.is_loop && guard.size.last_index() < 0 && size != when_nonempty)
      nonempty.Assume(guard.size);
  }
  if (size.overflowed()) Fail(place, reason() + ", and that passes the limit on size arithmetic");
  if (nonempty.ProvesLess(when_nonempty, 0)) {
    const bool never = global_.ProvesLess(size, 0);
    Fail(place,
         reason() + (never ? ", which no sizes can meet" : ", which only empty arrays can meet"),
         "check the sizes here; a read can be guarded with if, or its array padded");
  }
  if (conditions_.size() >= limits::kConditions)
    FailLimit(place, limits::kConditions, "conditions on the sizes");
  // One that only asks for more than an earlier one takes its place.
  const auto weaker = std::ranges::find_if(conditions_, [&](const Condition& old) {
    return old.size.monomials().size() == size.monomials().size() &&
           (old.size - size).constant() > 0;
  });
  (weaker == conditions_.end() ? conditions_.emplace_back() : *weaker) = {size, reason()};
  global_.Assume(size);
}

void ConditionFinder::AtLeastZero(const Size& size, const Span& place, Reason reason) {
  Add(size, size, place, reason);
}

void ConditionFinder::Divides(const Size& divisor, const Size& size, const Span& place) {
  AtLeastZero(divisor - 1, place,
              [&] { return "the divisor " + divisor.ToString() + " must be at least 1"; });
  AtLeastZero(-Mod(size, divisor), place,
              [&] { return divisor.ToString() + " must divide " + size.ToString(); });
}

void ConditionFinder::CheckInput(const Type& type, const Span& place) {
  if (type.is_scalar()) return;
  if (type.is_array()) {
    CheckQuotients(type.length(), *MakeTerm({.op = Op::kInput, .type = type}, {}, place));
  } else {
    CheckInput(type.second(), place);
  }
  CheckInput(type.first(), place);
}

// Pieces may be empty only if the whole is, which is how an empty loop is shared out.
void ConditionFinder::CutsUp(const Size& piece, const Size& whole, const Span& place) {
  if (piece.constant() > 0) return;
  const auto reason = [&] {
    return "the step or divisor " + piece.ToString() + " must be at least 1";
  };
  AtLeastZero(piece, place, reason);
  AtLeastZero(Max(piece - 1, -whole), place, reason);
}

ConditionFinder::Cases ConditionFinder::CasesOf(const Node& condition, bool truth) {
  const Cases anything = {{}};
  const std::vector<Term>& args = condition.args;
  const Op op = condition.op;
  if (op == Op::kLiteral) return IsLiteral(condition, truth) ? anything : Cases{};
  if (op == Op::kNot) return CasesOf(*args[0], !truth);
  if (IsComparison(op) && args[0]->op == Op::kSize && args[1]->op == Op::kSize) {
    const Size gap = args[0]->sizes[0] - args[1]->sizes[0];
    if (!IsOrdering(op))
      return truth == (op == Op::kEq) ? Cases{{gap, -gap}} : Cases{{gap - 1}, {-gap - 1}};
    const Size holds = Margin(op, args[0]->sizes[0], args[1]->sizes[0]);
    return {{truth ? holds : -1 - holds}};
  }
  const bool is_and = op == Op::kAnd || (op == Op::kIf && IsLiteral(*args[2], false));
  if (!is_and && op != Op::kOr && (op != Op::kIf || !IsLiteral(*args[1], true))) return anything;
  Cases cases = CasesOf(*args[0], truth);
  const Cases others = CasesOf(is_and ? *args[1] : *args.back(), truth);
  if (is_and != truth) {
    cases.insert(cases.end(), others.begin(), others.end());
    return cases.size() > kMostCases || std::ranges::count(cases, anything[0]) > 0 ? anything
                                                                                   : cases;
  }
  if (cases.size() * others.size() > kMostCases)
    return cases.size() < others.size() ? cases : others;
  Cases both;
  for (const std::vector<Size>& one : cases) {
    for (const std::vector<Size>& other : others) {
      both.push_back(one);
      both.back().insert(both.back().end(), other.begin(), other.end());
    }
  }
  return both;
}

void ConditionFinder::Visit(const Node& node) {
  for (const Size& size : node.sizes) CheckQuotients(size, node);
  if (IsIndexLoop(node.op)) {
    VisitLoop(node);
  } else if (node.op == Op::kIf) {
    Visit(*node.args[0]);
    VisitBranch(*node.args[1], CasesOf(*node.args[0], true));
    VisitBranch(*node.args[2], CasesOf(*node.args[0], false));
  } else if (node.op == Op::kMap || node.op == Op::kReduce) {
    for (size_t i = node.args.size(); i-- > 1;) Visit(*node.args[i]);
    const Facts::Scope scope(local_);
    guards_.push_back({node.args.back()->type.length() - 1, true});
    local_.Assume(guards_.back().size);
    Visit(*node.args[0]);
    guards_.pop_back();
  } else {
    for (const Term& arg : node.args) Visit(*arg);
    if (IsView(node.op)) node.op == Op::kAt ? CheckRead(node) : CheckView(node);
  }
}

void ConditionFinder::VisitBranch(const Node& branch, const Cases& cases) {
  const Facts::Scope scope(local_);
  const size_t guards = guards_.size();
  if (cases.size() == 1) {
    for (const Size& size : cases[0]) Assume(size);
  } else {
    choices_.push_back(cases);
  }
  Visit(branch);
  if (cases.size() != 1) choices_.pop_back();
  guards_.resize(guards);
}

void ConditionFinder::Assume(const Size& size) {
  guards_.push_back({size, false});
  // A test of an inner index tells of the outer ones too: j < i needs i to be at least 1.
  for (size_t inner = 1; inner < indices_.size(); ++inner) {
    for (const Size& most : local_.UpperBounds(size, std::span(indices_).last(inner))) {
      if (most.last_index() >= 0) local_.Assume(most);
    }
  }
  local_.Assume(size);
}

void ConditionFinder::VisitLoop(const Node& loop) {
  AtLeastZero(loop.span(), loop.place,
              [&] { return "the length " + loop.span().ToString() + " must not be negative"; });
  CutsUp(loop.step(), loop.span(), loop.place);
  if (loop.op == Op::kFold) Visit(*loop.args[0]);
  const Facts::Scope scope(local_);
  local_.Assume(loop.limit() - 1);
  local_.Assume(loop.step() - 1);
  local_.EnterLoop(loop.bound(), loop.count());
  guards_.push_back({loop.limit() - 1, true});
  indices_.push_back(loop.bound());
  Visit(*loop.body());
  indices_.pop_back();
  guards_.pop_back();
}

void ConditionFinder::CheckRead(const Node& read) {
  const Size& length = read.args[0]->type.length();
  const auto reason = [&] { return "this index must be within an array of " + length.ToString(); };
  WhereReached(read.sizes[0], read, reason);
  WhereReached(length - 1 - read.sizes[0], read, reason);
}

void ConditionFinder::CheckView(const Node& view) {
  if (view.sizes.empty()) return;
  const Size& length = view.args.back()->type.Below(view.axis).length();
  const Size& first = view.sizes.front();
  const Size& last = view.sizes.back();
  const Span& place = view.place;
  const auto array = [&] { return "an array of " + length.ToString(); };
  const std::string name = Quoted(OpName(view.op));
  for (const Size& size : view.sizes) {
    AtLeastZero(size, place, [&] {
      return "the size " + size.ToString() + " of " + name + " must not be negative";
    });
  }
  const auto fits = [&] { return name + " of " + first.ToString() + " must fit in " + array(); };
  if (view.op == Op::kSplit) Divides(first, length, place);
  if (view.op == Op::kTake || view.op == Op::kDrop) AtLeastZero(length - first, place, fits);
  if (view.op == Op::kSlide) {
    Divides(last, length - first, place);
    AtLeastZero(length - first + last, place, fits);
  }
  if (view.op == Op::kPadClamp) {
    const Size padding = first + last;
    AtLeastZero(padding.constant() > 0 ? length - 1 : Max(length - 1, -padding), place,
                [&] { return "'padClamp' must have an element to repeat in " + array(); });
  }
}

void ConditionFinder::CheckQuotients(const Size& size, const Node& node) {
  for (const Monomial& monomial : size.monomials()) {
    for (const auto& atom : monomial.factors) {
      for (const Size& operand : atom->operands) CheckQuotients(operand, node);
      if (atom->is_leaf() || atom->kind >= Atom::Kind::kMin) continue;
      const Size& a = atom->operands[0];
      const Size& b = atom->operands[1];
      const auto reason = [&] { return "the divisor " + b.ToString() + " must be at least 1"; };
      if (atom->last_index >= 0) {
        WhereReached(b - 1, node, reason);
      } else if (atom->kind == Atom::Kind::kExact) {
        Divides(b, a, node.place);
      } else if (atom->kind == Atom::Kind::kCeil) {
        CutsUp(b, a, node.place);
      } else {
        AtLeastZero(b - 1, node.place, reason);
      }
    }
  }
}

// Needs `size` to be at least 0 wherever the loops and branches around it lead to it. `choices` of
// the innermost choices have been decided.
void ConditionFinder::WhereReached(const Size& size, const Node& node, Reason reason,
                                   size_t choices) {
  if (local_.ProvesNonNegative(size) || std::ranges::count(guards_, size, &Guard::size) > 0) return;
  if (choices < std::min(choices_.size(), kMostChoices)) {
    for (const std::vector<Size>& facts : choices_[choices_.size() - 1 - choices]) {
      const Facts::Scope scope(local_);
      const size_t guards = guards_.size();
      for (const Size& fact : facts) Assume(fact);
      WhereReached(size, node, reason, choices + 1);
      guards_.resize(guards);
    }
    return;
  }
  if (std::ranges::any_of(guards_,
                          [&](const Guard& guard) { return local_.ProvesLess(guard.size, 0); }))
    return;
  const std::vector<Size> bounds = local_.LowerBounds(size, indices_);
  const Size enough = bounds.empty() ? -1 : global_.Simplify(Combine(Atom::Kind::kMax, bounds));
  const auto [always, when_nonempty] = UnlessUnreached(enough);
  if (unproven_ != nullptr) {
    if (node.op == Op::kAt && !Follows(always)) unproven_->insert(&node);
  } else if (bounds.empty() && !Follows(always)) {
    Fail(node.place, reason() + ", which cannot be shown",
         "guard the read with if, or clamp its index with min and max");
  }
  Add(always, when_nonempty, node.place, reason);
}

// That `size` is at least 0 or this place is not reached; and the same given that its loops run.
std::pair<Size, Size> ConditionFinder::UnlessUnreached(const Size& size) const {
  Size always = size;
  Size when_nonempty = size;
  for (const Guard& guard : guards_) {
    for (const Size& most : local_.UpperBounds(guard.size, indices_)) {
      Facts unreached = global_;
      unreached.Assume(-1 - most);
      if (global_.ProvesNonNegative(most) || unreached.ProvesNonNegative(always)) continue;
      always = Max(always, -1 - most);
      if (!guard.is_loop && guard.size.last_index() < 0)
        when_nonempty = Max(when_nonempty, -1 - most);
    }
  }
  return {global_.Simplify(always), when_nonempty};
}

}  // namespace sketchsat::elaborate
