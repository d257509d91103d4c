// Decides what the ranges of the loops decide.

#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"

namespace sketchsat {
namespace {

bool IsUndecided(const Node& node) {
  const auto is_open = [](const Atom& atom) { return !atom.is_leaf() && atom.last_index >= 0; };
  return node.op == Op::kSize ||
         std::ranges::any_of(node.sizes, [&](const Size& size) { return AnyAtom(size, is_open); });
}

class Simplifier {
 public:
  explicit Simplifier(std::span<const Condition> conditions) {
    for (const Condition& condition : conditions) facts_.Assume(condition.size);
  }

  Term Simplify(const Term& original) {
    if (original->op == Op::kIf) return SimplifyChoice(original);
    const Term term = WithSimpleSizes(original);
    return Decide(MapArgs(term, [&](const Term& arg) {
      const Facts::Scope scope(facts_);
      if (BindsIndex(term->op) && arg == term->args.back()) EnterLoop(facts_, *term);
      return Simplify(arg);
    }));
  }

 private:
  Term WithSimpleSizes(const Term& term) const {
    if (term->op != Op::kAt && term->op != Op::kSize && term->op != Op::kUpdate &&
        !IsIndexLoop(term->op))
      return term;
    // An index or a limit. The other sizes of a loop are part of its type.
    Size simple = facts_.Simplify(term->sizes.back());
    if (simple == term->sizes.back() || (IsIndexLoop(term->op) && term->limit() == term->span())) {
      return term;
    }
    Head head = *term;
    head.sizes.back() = std::move(simple);
    return MakeTerm(std::move(head), term->args, term->place);
  }

  Term Decide(const Term& term) const {
    if (const std::optional<Size> margin = Margin(*term)) {
      if (facts_.ProvesNonNegative(*margin)) return MakeInteger(Scalar::kBool, 1);
      if (facts_.ProvesLess(*margin, 0)) return MakeInteger(Scalar::kBool, 0);
    }
    if (term->op != Op::kAnd) return term;
    for (const int side : {0, 1}) {
      const Term& operand = term->args[side];
      if (operand->op == Op::kLiteral)
        return operand->integer != 0 ? term->args[1 - side] : operand;
    }
    return term;
  }

  Term SimplifyChoice(const Term& choice) {
    const Term test = Simplify(choice->args[0]);
    if (test->op == Op::kLiteral) return Simplify(choice->args[test->integer != 0 ? 1 : 2]);
    Term otherwise = Simplify(choice->args[2]);
    const Facts::Scope scope(facts_);
    AssumeTrue(facts_, *test);
    return WithArgs(choice, {test, Simplify(choice->args[1]), std::move(otherwise)});
  }

  Facts facts_;
};

}  // namespace

Term SimplifyIndices(const Term& term, std::span<const Condition> conditions) {
  return Any(term, IsUndecided) ? Simplifier(conditions).Simplify(term) : term;
}

}  // namespace sketchsat
