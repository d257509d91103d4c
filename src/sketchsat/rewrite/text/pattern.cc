#include "sketchsat/rewrite/text/pattern.h"

#include <algorithm>
#include <utility>

#include "sketchsat/rewrite/text/unknowns.h"

namespace sketchsat {
namespace {

int32_t BoundVariable(const Head& head) {
  if (head.op == Op::kVar) return head.var;
  const Atom* atom = head.op == Op::kSize ? head.sizes[0].atom() : nullptr;
  return atom != nullptr && atom->kind == Atom::Kind::kIndex ? atom->id : RulePattern::kNone;
}

}  // namespace

bool SameForm(const Head& pattern, const Head& head) {
  const LoopInfo& a = pattern.loop;
  const LoopInfo& b = head.loop;
  return pattern.var == head.var && pattern.axis == head.axis && pattern.space == head.space &&
         a.kind == b.kind && a.dimension == b.dimension && a.associative == b.associative &&
         (b.commutative || !a.commutative) && a.scans == b.scans && a.auxiliary == b.auxiliary &&
         pattern.binds_operand == head.binds_operand;
}

RulePattern::RulePattern(RuleInstance instance, TermPool& pool)
    : instance_(std::move(instance)),
      pool_(pool),
      left_(Compile(pool.FromTerm(rule().typed.left), 0)),
      right_(Compile(pool.FromTerm(rule().typed.right), 0)) {
  for (const Premise& premise : rule().typed.premises) {
    std::vector<Ref>& arguments = premises_.emplace_back();
    for (const Term& argument : premise.arguments) {
      arguments.push_back(Compile(pool.FromTerm(argument), 0));
    }
  }
  // An i64 may be a loop index on one side and data on the other, so it takes more than a new
  // number.
  for (Part& part : std::span(parts_).subspan(left_ + 1)) {
    if (part.head->type == Scalar::kI64) part.variable = kNone;
  }
}

RulePattern::Ref RulePattern::Compile(TermId term, int32_t depth) {
  Part part = {.head = &pool_.head(pool_.head_of(term)),
               .depth = depth,
               .mentioned = pool_.free(term).low,
               .size = pool_.size(term),
               .weight = pool_.size(term)};
  TermId callee = term;
  while (pool_.op(pool_.head_of(callee)) == Op::kApply) callee = pool_.child(callee, 0);
  if (pool_.op(pool_.head_of(callee)) == Op::kHole) {
    part.forbidden = depth >= 64 ? ~uint64_t{0} : (uint64_t{1} << depth) - 1;
    CompileHole(term, part);
  } else {
    const int32_t inside = part.head->op == Op::kLambda ? depth + 1 : depth;
    for (size_t i = 0; i < pool_.arity(term); ++i) {
      part.children.push_back(Compile(pool_.child(term, i), inside));
      part.weight -= parts_.back().size;
    }
  }
  parts_.push_back(std::move(part));
  return static_cast<Ref>(parts_.size() - 1);
}

void RulePattern::CompileHole(TermId call, Part& part) {
  const Head& head = pool_.head(pool_.head_of(call));
  if (head.op == Op::kHole) {
    const std::vector<Input>& holes = rule().typed.holes;
    part.hole =
        static_cast<int32_t>(std::ranges::find(holes, head.name, &Input::name) - holes.begin());
    return;
  }
  CompileHole(pool_.child(call, 0), part);
  const Ref argument = Compile(pool_.child(call, 1), part.depth);
  part.children.push_back(argument);
  const int32_t variable = BoundVariable(*parts_[argument].head);
  if (variable == kNone) return part.subpatterns.push_back(argument);
  parts_[argument].variable = variable;
  if (variable < 64) part.forbidden &= ~(uint64_t{1} << variable);
}

bool RulePattern::FeedsItself() const {
  if (right_ - left_ <= left_ + 1) return false;
  for (Ref part = left_ + 1; part <= right_; ++part) {
    if (Matches(left_, part)) return true;
  }
  return false;
}

// Whether a part of the left side matches one of the right, whatever its holes stand for.
bool RulePattern::Matches(Ref left, Ref right) const {
  const Part& pattern = parts_[left];
  const Part& term = parts_[right];
  if (pattern.is_hole() && pattern.subpatterns.empty()) {
    return (term.mentioned & pattern.forbidden) == 0;
  }
  if (term.is_hole()) return false;
  if (pattern.is_hole()) {
    return std::ranges::any_of(term.children, [&](Ref child) {
      return parts_[child].head->op != Op::kVar && Matches(pattern.subpatterns.back(), child);
    });
  }
  return pattern.head->op == term.head->op && SameForm(*pattern.head, *term.head) &&
         std::ranges::equal(pattern.children, term.children,
                            [&](Ref a, Ref b) { return Matches(a, b); });
}

// The new arithmetic is part of the same array as the outermost that it replaces.
std::string RulePattern::LabelOf(std::span<const HeadId> matched) const {
  for (Ref part = left_ + 1; part-- > 0;) {
    if (IsArithmetic(parts_[part].head->op)) return pool_.head(matched[part]).name;
  }
  return "";
}

// A `let` that stands on both sides keeps the name that it has in the program.
std::string RulePattern::LetName(const Head& pattern, std::span<const HeadId> matched) const {
  for (Ref part = 0; part <= left_; ++part) {
    const Head& head = *parts_[part].head;
    if (head.op == Op::kLet && head.name == pattern.name) return pool_.head(matched[part]).name;
  }
  return "";
}

std::optional<std::vector<HeadId>> RulePattern::Instantiate(std::span<const HeadId> matched) const {
  Unknowns unknowns(rule().typed, instance_.sizes);
  for (Ref i = 0; i <= left_; ++i) {
    const Part& part = parts_[i];
    if (part.variable != kNone) continue;
    const Head& head = pool_.head(matched[i]);
    if (!(part.is_hole() ? unknowns.Match(part.head->type, head.type)
                         : unknowns.Match(*part.head, head, part.depth))) {
      return std::nullopt;
    }
  }
  if (!unknowns.Solve()) return std::nullopt;

  std::vector<HeadId> heads(parts_.size());
  for (Ref i = left_ + 1; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    if (part.is_hole() || part.variable != kNone) continue;
    std::optional<Head> head = unknowns.Instantiate(*part.head, part.depth);
    if (!head) return std::nullopt;
    head->name = head->op == Op::kLet     ? LetName(*part.head, matched)
                 : IsArithmetic(head->op) ? LabelOf(matched)
                                          : "";
    heads[i] = pool_.Intern(*head);
  }
  return heads;
}

}  // namespace sketchsat
