#include "sketchsat/lang/condition_finder.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/conditions.h"
#include "sketchsat/lang/failure.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"

namespace sketchsat {
namespace {

// A need is worked out apart in at most this many cases of the tests around it. Tests of other
// indices than its own get fewer, as they can only show that it is not reached.
constexpr size_t kMostCases = 512;
constexpr size_t kMostUnrelatedCases = 16;
// Past this many choices the outermost are forgotten.
constexpr size_t kMostChoices = 64;
// The first and last steps of this many loops are tried in all combinations, to word an error.
constexpr int kMostCornerLoops = 8;

[[noreturn]] void FailUnproven(const Span& place, const std::string& reason) {
  Fail(place, reason + ", which cannot be shown",
       "check the index and the tests around it; a test of indices and sizes can guard a read, and "
       "min and max can clamp its index");
}

void AssumeNotEmpty(const Type& type, Facts& facts) {
  if (type.is_array()) facts.Assume(type.length() - 1);
  if (type.is_array() || type.is_pair()) AssumeNotEmpty(type.first(), facts);
  if (type.is_pair()) AssumeNotEmpty(type.second(), facts);
}

}  // namespace

// Assumes a claim for as long as it lives.
class ConditionFinder::Branch {
 public:
  Branch(ConditionFinder& finder, const Claim& claim)
      : finder_(finder),
        scope_(finder.local_),
        guards_(finder.guards_.size()),
        choices_(finder.choices_) {
    finder.Assume(claim);
    finder.NarrowChoices();
  }
  Branch(const Branch&) = delete;
  Branch& operator=(const Branch&) = delete;
  ~Branch() {
    finder_.guards_.resize(guards_);
    finder_.choices_ = std::move(choices_);
  }

 private:
  ConditionFinder& finder_;
  Facts::Scope scope_;
  size_t guards_;
  std::vector<Claim> choices_;
};

ConditionFinder::ConditionFinder(Term term, std::vector<Condition> known)
    : term_(std::move(term)), conditions_(std::move(known)) {
  for (const Condition& condition : conditions_) global_.Assume(condition.size);
}

std::vector<Condition> ConditionFinder::Find() && {
  local_ = global_;
  Visit(*term_);
  return std::move(conditions_);
}

ConditionFinder::Reads ConditionFinder::UnprovenReads() && {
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

// `when_nonempty` is what `size` comes to if the loops around it all run. If `size` is only a
// bound that is enough for a need that varies with the indices, that need is `needed_here`.
void ConditionFinder::Add(const Size& size, const Size& when_nonempty, const Span& place,
                          Reason reason, const std::optional<Size>& needed_here) {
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
    if (needed_here && !SurelyFails(*needed_here, nonempty)) FailUnproven(place, reason());
    const bool never =
        needed_here ? SurelyFails(*needed_here, global_) : global_.ProvesLess(size, 0);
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
  Condition& condition = weaker == conditions_.end() ? conditions_.emplace_back() : *weaker;
  condition = {size, reason()};
  global_.Assume(size);
}

// Whether the facts show that this place is reached with `needed_here` below 0, in some combination
// of the first and last steps of its loops.
bool ConditionFinder::SurelyFails(const Size& needed_here, const Facts& facts) const {
  Size failure = -1 - needed_here;
  for (const Guard& guard : guards_) {
    if (guard.is_loop) failure = Min(failure, guard.size);
  }
  for (const Claim& test : tests_) failure = Min(failure, test.Certain());
  std::vector<Size> corners = {failure};
  for (size_t loop = indices_.size(); loop-- > 0;) {
    for (size_t i = corners.size(); i-- > 0;) {
      if (corners[i].Mentions(indices_[loop]) && corners.size() < 1U << kMostCornerLoops) {
        corners.push_back(corners[i].Substitute(indices_[loop], counts_[loop] - 1));
      }
      corners[i] = corners[i].Substitute(indices_[loop], 0);
    }
  }
  return std::ranges::any_of(corners, [&](const Size& x) { return facts.ProvesNonNegative(x); });
}

// A size that is at least 0 just when `claim` is, without the parts that the conditions decide. Of
// n-1-max(0, n-1), which a clamp needs, it leaves n-1.
Size ConditionFinder::WithoutDecidedParts(const Size& claim) const {
  std::vector<Size> parts = Conjuncts(claim);
  const bool all = !parts.empty();
  if (!all) parts = Disjuncts(claim);
  if (parts.empty()) return claim;
  for (Size& part : parts) part = WithoutDecidedParts(part);
  std::erase_if(
      parts, [&](const Size& part) { return global_.ProvesNonNegative(all ? part : -1 - part); });
  if (parts.empty()) return all ? 0 : -1;
  return Combine(all ? Atom::Kind::kMin : Atom::Kind::kMax, parts);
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

// Needs a step or divisor to be at least 1. It may be 0 if the whole is, since cutting an empty
// loop into c equal pieces gives pieces of ceil(0/c) steps.
void ConditionFinder::CheckStep(const Size& piece, const Size& whole, const Span& place) {
  if (piece.constant() > 0) return;
  const auto reason = [&] {
    return "the step or divisor " + piece.ToString() + " must be at least 1";
  };
  AtLeastZero(piece, place, reason);
  AtLeastZero(Max(piece - 1, -whole), place, reason);
}

void ConditionFinder::Visit(const Node& node) {
  for (const Size& size : node.sizes) CheckQuotients(size, node);
  CheckChoiceByData(node);
  if (BindsIndex(node.op)) {
    VisitLoop(node);
  } else if (node.op == Op::kIf) {
    Visit(*node.args[0]);
    VisitBranch(node, true);
    VisitBranch(node, false);
  } else if (node.op == Op::kCall) {
    Visit(*node.args[0]);  // its test sees to the operands
  } else if (IsLoop(node.op)) {
    for (size_t i = node.args.size(); i-- > 1;) Visit(*node.args[i]);
    const Facts::Scope scope(local_);
    guards_.push_back({node.args.back()->type.length() - 1, true});
    local_.Assume(guards_.back().size);
    Visit(*node.args[0]);
    guards_.pop_back();
  } else {
    for (const Term& arg : node.args) Visit(*arg);
    if (node.op == Op::kAt || node.op == Op::kUpdate) {
      CheckRead(node);
    } else if (IsView(node.op)) {
      CheckView(node);
    }
  }
}

// A position that is data is clamped, for which there must be something to choose from.
void ConditionFinder::CheckChoiceByData(const Node& node) {
  if (node.op != Op::kLookup && node.op != Op::kGather && node.op != Op::kPick) return;
  const bool gathers = node.op == Op::kGather;
  const Size& length =
      node.op == Op::kPick ? node.span() : node.args[gathers ? 1 : 0]->type.length();
  const Facts::Scope scope(local_);
  guards_.push_back({gathers ? node.type.length() - 1 : 0, true});
  local_.Assume(guards_.back().size);
  WhereReached(length - 1, node, [&] {
    return Quoted(OpName(node.op)) + " must have an element to choose in an array of " +
           length.ToString();
  });
  guards_.pop_back();
}

void ConditionFinder::VisitBranch(const Node& choice, bool taken) {
  const Branch branch(*this, tests_.emplace_back(Claim::Of(*choice.args[0], taken)));
  Visit(*choice.args[taken ? 1 : 2]);
  tests_.pop_back();
}

void ConditionFinder::Assume(const Claim& claim) {
  if (claim.kind == Claim::Kind::kNonNegative) {
    AssumeSize(claim.size);
    AddChoicesOf(claim.size);
  } else if (claim.kind == Claim::Kind::kAll) {
    for (const Claim& part : claim.parts) Assume(part);
  } else if (claim.kind == Claim::Kind::kAny &&
             std::ranges::count(claim.parts, Claim::Kind::kUnknown, &Claim::kind) == 0) {
    choices_.push_back(claim);
  }
}

// That max(i, j) >= 1 is a choice, just as i >= 1 || j >= 1 is.
void ConditionFinder::AddChoicesOf(const Size& size) {
  if (const std::vector<Size> parts = Conjuncts(size); !parts.empty()) {
    for (const Size& part : parts) AddChoicesOf(part);
    return;
  }
  Claim choice = {Claim::Kind::kAny};
  for (Size& part : Disjuncts(size))
    choice.parts.push_back({Claim::Kind::kNonNegative, std::move(part)});
  if (!choice.parts.empty()) choices_.push_back(std::move(choice));
}

// Rules out the cases that cannot hold here, and assumes each that is the last of its choice. So
// i != 1 && i != 0 comes to i >= 2, and a border needs no proof by cases.
void ConditionFinder::NarrowChoices() {
  if (choices_.size() > kMostChoices)
    choices_.erase(choices_.begin(), choices_.end() - kMostChoices);
  for (size_t i = 0; i < choices_.size();) {
    std::vector<Claim>& cases = choices_[i].parts;
    std::erase_if(cases, [&](const Claim& one) { return one.IsRefutedBy(local_); });
    if (cases.size() > 1) {
      ++i;
      continue;
    }
    const Claim last = cases.empty() ? Claim{Claim::Kind::kNonNegative, -1} : std::move(cases[0]);
    choices_.erase(choices_.begin() + static_cast<ptrdiff_t>(i));
    Assume(last);
    i = 0;
  }
}

void ConditionFinder::AssumeSize(const Size& size) {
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
  CheckStep(loop.step(), loop.span(), loop.place);
  if (loop.args.size() > 1) Visit(*loop.args[0]);
  const Facts::Scope scope(local_);
  local_.Assume(loop.limit() - 1);
  local_.Assume(loop.step() - 1);
  local_.EnterLoop(loop.bound(), loop.count());
  guards_.push_back({loop.limit() - 1, true});
  indices_.push_back(loop.bound());
  counts_.push_back(loop.count());
  Visit(*loop.body());
  counts_.pop_back();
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
  // The m*n elements of a collapsed loop make m rows, even if those are empty.
  const bool is_multiple = !first.constant() && DivideMonomials(length, first).remainder == 0;
  if (view.op == Op::kSplit && !is_multiple) Divides(first, length, place);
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
        if (!local_.ProvesDefined(Size::Of(*atom))) WhereReached(b - 1, node, reason);
      } else if (atom->kind == Atom::Kind::kExact) {
        Divides(b, a, node.place);
      } else if (atom->kind == Atom::Kind::kCeil) {
        CheckStep(b, a, node.place);
      } else {
        AtLeastZero(b - 1, node.place, reason);
      }
    }
  }
}

// Removes the choice whose cases are to be tried next for `size`, if there is room for more cases.
std::optional<Claim> ConditionFinder::TakeChoice(const Size& size, size_t cases) {
  for (const bool related : {true, false}) {
    for (auto choice = choices_.end(); choice != choices_.begin();) {
      --choice;
      const auto is_shared = [&](VarId index) {
        return size.Mentions(index) && choice->Mentions(index);
      };
      if (cases * choice->parts.size() > (related ? kMostCases : kMostUnrelatedCases) ||
          (related && std::ranges::none_of(indices_, is_shared))) {
        continue;
      }
      Claim taken = std::move(*choice);
      choices_.erase(choice);
      return taken;
    }
  }
  return std::nullopt;
}

// Needs `size` to be at least 0 wherever the loops and branches around it lead to it. This is one
// of `cases` cases into which the tests have been split.
void ConditionFinder::WhereReached(const Size& size, const Node& node, Reason reason,
                                   size_t cases) {
  if (local_.ProvesNonNegative(size) || std::ranges::count(guards_, size, &Guard::size) > 0) return;
  const auto is_false = [&](const Guard& guard) { return local_.ProvesLess(guard.size, 0); };
  if (std::ranges::any_of(guards_, is_false)) return;
  std::vector<Claim> all_choices = choices_;
  if (const std::optional<Claim> choice = TakeChoice(size, cases)) {
    for (const Claim& one : choice->parts) {
      const Branch branch(*this, one);
      WhereReached(size, node, reason, cases * choice->parts.size());
    }
    choices_ = std::move(all_choices);
    return;
  }
  const std::vector<Size> bounds = local_.LowerBounds(size, indices_);
  const Size enough =
      bounds.empty() ? -1
                     : WithoutDecidedParts(global_.Simplify(Combine(Atom::Kind::kMax, bounds)));
  const auto [always, when_nonempty] = UnlessUnreached(enough);
  if (unproven_ != nullptr) {
    if (node.op == Op::kAt && !Follows(always)) unproven_->insert(&node);
  } else if (bounds.empty() && !Follows(always)) {
    FailUnproven(node.place, reason());
  }
  Add(always, when_nonempty, node.place, reason, size);
}

// Two conditions: that `size` is at least 0 or this place is not reached; and that `size` is at
// least 0 or a test of the sizes alone leads elsewhere, which is what is left if no loop is empty.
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

}  // namespace sketchsat
