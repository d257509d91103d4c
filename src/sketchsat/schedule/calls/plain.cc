#include "sketchsat/schedule/calls/plain.h"

#include <algorithm>
#include <utility>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::calls {
namespace {

constexpr int64_t kMostPlainNodes = 5000;

Term WithoutLets(const Term& term, Fresh& fresh) {
  if (!term->summary.lets) return term;
  std::vector<Term> args;
  for (const Term& arg : term->args) {
    if (!args.emplace_back(WithoutLets(arg, fresh))) return nullptr;
  }
  const Term let = WithArgs(term, std::move(args));
  if (let->op != Op::kLet) return let;
  const auto reads = std::ssize(FindReads(let->body(), let->bound()));
  if (let->args[0]->op == Op::kStore ||
      let->nodes + reads * let->args[0]->nodes > kMostPlainNodes) {
    return nullptr;
  }
  return loops::InlineArray(let, fresh);
}

// A body that makes its result in another order, or through views, becomes plain maps.
Term ByElements(const Term& array, Fresh& fresh) {
  if (!array->type.is_array()) return array;
  return Tabulate(array->type.length(), fresh, [&](const Size& index) {
    return ByElements(Slice(array, {index}, fresh), fresh);
  });
}

}  // namespace

Term WithNeutralStarts(const Term& term, Fresh& fresh) {
  const std::optional<loops::Monoid> monoid =
      term->type.is_scalar() ? loops::Monoid::Of(*term) : std::nullopt;
  const Term inner = MapArgs(term, [&](const Term& arg) { return WithNeutralStarts(arg, fresh); });
  if (!monoid) return inner;
  // Of the two zeros, sums are written with the positive one.
  const Term neutral = monoid->op() == Op::kAdd ? MakeInteger(term->type.scalar(), 0)
                                                : monoid->Neutral(term->type, fresh);
  const Term fold = WithArgs(inner, {neutral, inner->args[1]});
  return monoid->IsNeutral(term->args[0]) ? fold : MakeOp(monoid->op(), {inner->args[0], fold});
}

Term Plain(const Term& term, Fresh& fresh) {
  if (term->nodes > kMostPlainNodes) return nullptr;
  const Term open = WithoutLets(Substitute(term, {}, fresh), fresh);
  return open ? Substitute(WithNeutralStarts(open, fresh), {}, fresh) : nullptr;
}

Term PatternOf(const Term& body) {
  const auto forget_stores = [](const auto& self, const Term& term) -> Term {
    if (term->op == Op::kStore) return self(self, term->args[0]);
    return MapArgs(term, [&](const Term& arg) { return self(self, arg); });
  };
  const Term indexed = ToUnfusedIndexForm(forget_stores(forget_stores, body));
  Fresh fresh(indexed);
  Term plain = Plain(indexed, fresh);
  if (plain && plain->type.is_array() && IsSeparable(plain, fresh)) {
    plain = Plain(ByElements(plain, fresh), fresh);
  }
  return plain ? SimplifyIndices(plain) : nullptr;
}

std::vector<Term> LoopsOf(const Extern& callee) {
  std::vector<Chain> chains = ChainsOf(callee.pattern, [](const Node& /*let*/) { return false; });
  // A fold that is the same for all elements is computed before them, and not within the maps.
  const auto is_within_maps = [&](const Term& loop) {
    const Node& first = *chains[0].loops[0];
    return loop->op != Op::kFold || first.op == Op::kFold ||
           std::ranges::any_of(chains[0].loops, [&](const Term& map) {
             return map->op != Op::kFold && Mentions(loop, map->bound());
           });
  };
  if (chains.size() == 1 && std::ranges::all_of(chains[0].loops, is_within_maps))
    return std::move(chains[0].loops);
  std::vector<Term> maps;
  for (Term map = callee.pattern; map->op == Op::kGenerate; map = Term(map->body())) {
    maps.push_back(map);
  }
  return maps;
}

}  // namespace sketchsat::calls
