#include "sketchsat/rewrite/text/index_form.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/rewrite/text/element_holes.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat {
namespace {

bool IsPointFree(const Node& node) {
  return IsOverArrays(node.op) || (IsView(node.op) && node.op != Op::kAt);
}

// The passes on terms know inputs but no holes, so a hole is an input while they work.
Term WithLeavesAs(const Term& term, Op from, Op to) {
  if (term->op == from) return MakeTerm({.op = to, .type = term->type, .name = term->name});
  return MapArgs(term, [&](const Term& arg) { return WithLeavesAs(arg, from, to); });
}

// Index form folds the sign into a float literal, which it cannot do while the type is unknown.
Term WithSignedLiterals(const Term& term) {
  if (term->op != Op::kNeg || term->args[0]->op != Op::kLiteral || term->type.is_scalar()) {
    return MapArgs(term, WithSignedLiterals);
  }
  Head literal = *term->args[0];
  literal.real = -literal.real;
  literal.integer = -literal.integer;
  return MakeTerm(std::move(literal));
}

// A program's lets are opened as far as a pattern reaches, so the left side must have none. The
// right side keeps those of scalars.
Term WithoutLets(const Term& term, bool keep_scalars, Fresh& fresh) {
  Term let = MapArgs(term, [&](const Term& arg) { return WithoutLets(arg, keep_scalars, fresh); });
  if (let->op != Op::kLet || let->args[0]->op == Op::kStore) return let;
  const Term& value = let->args[0];
  // An operator that is a hole finds the operand by itself.
  const bool stays = let->binds_operand       ? let->body()->op != Op::kApply
                     : value->type.is_array() ? !IsSeparable(value, fresh)
                                              : keep_scalars && !IsCopy(value);
  return stays ? let : loops::InlineArray(let, fresh);
}

Term Indexed(const Term& side, std::span<const Size> parameters, bool keep_scalars) {
  const auto parameter = [&](const Atom& leaf) -> std::optional<Size> {
    if (leaf.kind != Atom::Kind::kUnknown || leaf.id >= std::ssize(parameters)) return {};
    return parameters[leaf.id];
  };
  const Term sized = MapSizes(side, [&](const Size& size) { return size.Substitute(parameter); });
  const Term indexed =
      ToUnfusedIndexForm(WithSignedLiterals(WithLeavesAs(sized, Op::kHole, Op::kInput)));
  Fresh fresh(indexed);
  return SimplifyIndices(WithoutLets(indexed, keep_scalars, fresh));
}

bool HasSize(const Term& term, const Atom& unknown) {
  const auto is_it = [&](const Atom& atom) { return atom == unknown; };
  return Any(term, [&](const Node& node) {
    return std::ranges::any_of(node.sizes, [&](const Size& size) { return AnyAtom(size, is_it); });
  });
}

bool InPremises(const TypedRule& rule, const Atom& unknown) {
  return std::ranges::any_of(rule.premises, [&](const Premise& premise) {
    return std::ranges::any_of(premise.arguments, [&](auto& x) { return HasSize(x, unknown); });
  });
}

// The two sides, without the maps over the `dropped` indices, which are free in them.
struct Sides {
  Term left;
  Term right;
  std::vector<VarId> dropped{};
};

// The sides without one more map. The rule must hold for any number of its elements, and each must
// be computed in the same way: from the same reads, shifted along.
std::optional<Sides> OneElement(const Sides& sides, const TypedRule& rule, Fresh& fresh) {
  const auto is_scheduled = [](const Node& node) {
    return node.op == Op::kStore || node.op == Op::kTiles || node.loop.kind != LoopKind::kPlain ||
           (IsIndexLoop(node.op) && node.limit() != node.span());
  };
  if (!sides.left->type.is_array() || Any(sides.left, is_scheduled) ||
      Any(sides.right, is_scheduled)) {
    return std::nullopt;
  }
  Sides element = sides;
  const VarId index = element.dropped.emplace_back(fresh());
  for (Term* side : {&element.left, &element.right}) {
    *side = SliceIfSeparable(*side, {Size::Index(index)}, fresh);
    if (!*side) return std::nullopt;
    *side = SimplifyIndices(*side);
  }
  const auto is_free = [&](const Atom& atom) {
    return atom.kind == Atom::Kind::kUnknown && !InPremises(rule, atom) &&
           std::ranges::none_of(std::array{element.left, element.right}, [&](const Term& side) {
             // The maps that are dropped next may have the same length.
             const Term* body = &side;
             while ((*body)->op == Op::kGenerate) body = &(*body)->body();
             return HasSize(*body, atom);
           });
  };
  const Size& length = sides.left->type.length();
  const auto is_product = [](const Monomial& monomial) { return monomial.factors.size() > 1; };
  if (!AnyAtom(length, is_free) || std::ranges::any_of(length.monomials(), is_product)) return {};
  return element;
}

// Gives the loops limits of their own. A rule that holds for any length holds for the part that
// runs; and one between two maps holds for their first elements.
void AllowPartialTiles(TypedRule& rule) {
  const auto new_limit = [&] {
    rule.size_names.push_back("limit" + std::to_string(rule.size_names.size()));
    return Size::Unknown(static_cast<int32_t>(rule.size_names.size() - 1));
  };
  const auto limited = [](const Term& loop, const Size& limit) {
    Head head = *loop;
    head.sizes.back() = limit;
    return MakeTerm(std::move(head), loop->args);
  };
  for (auto id = static_cast<int32_t>(rule.size_names.size()); id-- > rule.parameters;) {
    const Size length = Size::Unknown(id);
    const auto is_it = [&](const Atom& atom) { return atom == *length.atom(); };
    const auto runs_over_it = [&](const Node& node) {
      return IsIndexLoop(node.op) && node.sizes == std::vector<Size>{length, 1, length};
    };
    const auto needs_it_whole = [&](const Node& node) {
      if (IsHoleCall(node) && node.type.HasArray()) return true;
      if (node.op == Op::kApply && node.args[1]->type.HasArray()) return true;
      return !runs_over_it(node) &&
             std::ranges::any_of(node.sizes, [&](auto& size) { return AnyAtom(size, is_it); });
    };
    if (!Any(rule.left, runs_over_it) || InPremises(rule, *length.atom()) ||
        std::ranges::any_of(std::array{rule.left, rule.right}, [&](const Term& side) {
          return Any(side, needs_it_whole) || Any(side, IsPointFree);
        })) {
      continue;
    }
    const Size limit = new_limit();
    const auto limit_all = [&](const auto& self, const Term& term) -> Term {
      Term inner = MapArgs(term, [&](const Term& arg) { return self(self, arg); });
      return runs_over_it(*inner) ? limited(inner, limit) : inner;
    };
    rule.left = limit_all(limit_all, rule.left);
    rule.right = limit_all(limit_all, rule.right);
  }
  const Node& left = *rule.left;
  const Node& right = *rule.right;
  if (left.op == Op::kGenerate && right.op == Op::kGenerate && left.sizes == right.sizes &&
      left.axis == right.axis && left.limit() == left.span()) {
    const Size limit = new_limit();
    rule.left = limited(rule.left, limit);
    rule.right = limited(rule.right, limit);
  }
}

}  // namespace

std::optional<RuleInstance> InIndexForm(const RuleInstance& rule) {
  const TypedRule& written = rule.rule->typed;
  std::vector<Sides> forms = {
      {Indexed(written.left, rule.sizes, false), Indexed(written.right, rule.sizes, true)}};
  Fresh fresh(std::max(forms[0].left->last_var, forms[0].right->last_var) + 1);
  while (std::optional<Sides> element = OneElement(forms.back(), written, fresh)) {
    forms.push_back(*std::move(element));
  }
  // The form with the fewest maps matches in most places.
  for (; !forms.empty(); forms.pop_back()) {
    if (AlphaEqual(forms.back().left, forms.back().right)) continue;
    TextRule indexed = *rule.rule;
    indexed.typed.left = WithLeavesAs(forms.back().left, Op::kInput, Op::kHole);
    indexed.typed.right = WithLeavesAs(forms.back().right, Op::kInput, Op::kHole);
    if (!UseElementHoles(indexed, forms.back().dropped, fresh)) continue;
    AllowPartialTiles(indexed.typed);
    if (IsHoleCall(*indexed.typed.left) || (AlphaEqual(indexed.typed.left, written.left) &&
                                            AlphaEqual(indexed.typed.right, written.right))) {
      continue;
    }
    return RuleInstance{std::make_shared<TextRule>(std::move(indexed)), rule.sizes};
  }
  return std::nullopt;
}

bool IsScalarRule(const TypedRule& rule) {
  const auto shapes = [](const Node& node) {
    return IsLoop(node.op) || IsView(node.op) || IsOverArrays(node.op) || node.op == Op::kUpdate;
  };
  return !Any(rule.left, shapes) && !Any(rule.right, shapes);
}

bool MatchesIndexForm(const TypedRule& rule) { return !Any(rule.left, IsPointFree); }

}  // namespace sketchsat
