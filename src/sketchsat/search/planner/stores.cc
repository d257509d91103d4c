#include "sketchsat/search/planner/stores.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/search/planner/gates.h"
#include "sketchsat/search/planner/layout.h"

namespace sketchsat::planner {
namespace {

bool IsStoreOf(const Term& term, Origin producer) {
  const auto holds_it = [&](const Node& inner) {
    return &inner != term.get() && inner.op == Op::kStore && FindLoop(inner.args[0], producer);
  };
  return term->op == Op::kStore && FindLoop(term, producer) && !Any(term, holds_it);
}

// The term that stands at the anchor, or null.
Term ScopeAt(const Term& term, const Anchor& anchor) {
  if (anchor.loop != 0) {
    const Term loop = FindLoop(term, anchor.loop);
    return loop ? loop->body() : nullptr;
  }
  Term scope = anchor.producer == 0 ? term : nullptr;
  Walk(term, [&](const Term& node) {
    if (!scope && IsStoreOf(node, anchor.producer)) scope = node->args[0];
    return !scope;
  });
  return scope;
}

Origin FirstLoop(const Term& term) {
  const std::vector<Chain> chains = ChainsOf(term);
  return chains.empty() ? 0 : chains.back().loops[0]->loop.origin;
}

// The innermost visible loop around the let of an array; null if there is none.
Term LoopAround(const Term& term, const std::string& array, const Term& around = nullptr) {
  if (term->op == Op::kLet && term->name == array) return around;
  for (const Term& arg : term->args) {
    const bool is_body = IsIndexLoop(term->op) && arg == term->args.back();
    if (Term found = LoopAround(arg, array, is_body ? term : around)) return found;
  }
  return nullptr;
}

// Appends the lets around `inner`, innermost first. False if it is not in `term`.
bool FindLetsAround(const Term& term, const Term& inner, std::vector<Term>& lets) {
  if (term == inner) return true;
  for (const Term& arg : term->args) {
    if (arg->nodes < inner->nodes || !FindLetsAround(arg, inner, lets)) continue;
    if (term->op == Op::kLet && arg == term->args[1]) lets.push_back(term);
    return true;
  }
  return false;
}

// An array that nobody placed, is defined outside `scope` and read in it, and reads `store`'s array
// itself or through other such arrays. Of several, the last.
Term FindGoBetween(const Term& term, const Term& scope, const WantedStore& store) {
  std::vector<Term> lets;
  FindLetsAround(term, scope, lets);
  std::ranges::reverse(lets);
  std::vector<VarId> between;
  const auto leads_there = [&](const Term& path) {
    const Term& root = RootOf(path);
    return IsReadOf(path, store) ||
           (root->op == Op::kVar && std::ranges::count(between, root->var) > 0);
  };
  Term last;
  for (const Term& let : lets) {
    const Term& value = let->args[0];
    if (!value->type.is_array() || value->op == Op::kStore || IsMarked(*let) ||
        FindReads(value, leads_there).empty()) {
      continue;
    }
    between.push_back(let->bound());
    if (Mentions(scope, let->bound())) last = let;
  }
  return last;
}

Term Marked(const Term& let, const std::string& array) {
  const std::string label = ReadLabel(array);
  const Term body = MapReads(let->body(), let->bound(), [&](const Term& path) {
    return IsPathStep(path->op) ? WithLabel(path, label) : path;
  });
  return MakeLet(let->bound(), let->args[0], body, label);
}

// Arrays that stand between a tile of a stored array and its readers are stored by tiles too.
bool PlaceGoBetweens(Draft& draft, const WantedStore& store, const Anchor& anchor,
                     Obstacle& obstacle) {
  while (const Term scope = ScopeAt(draft.term(), anchor)) {
    const Term let = FindGoBetween(draft.term(), scope, store);
    if (!let) break;
    const std::string name =
        let->name.empty() ? absl::StrCat("tile", NextOrigin(draft.term())) : let->name;
    draft.Relabel(ReplaceNode(draft.term(), let.get(), Marked(let, name)));
    if (!PlaceStore(draft, {.sketch = store.sketch, .array = name}, anchor, obstacle)) return false;
  }
  return true;
}

}  // namespace

Anchor AnchorOf(const WantedStore& store, const Plan& plan, const Scope& scope) {
  const size_t depth = plan.Depth(store.level);
  return {depth == 0 ? scope.below : plan.loops[depth - 1].origin(), scope.producer};
}

Term MarkArrays(const Term& term, std::span<const std::string> arrays) {
  Term inner = MapArgs(term, [&](const Term& arg) { return MarkArrays(arg, arrays); });
  const bool wanted = inner->op == Op::kLet && inner->args[0]->op != Op::kStore &&
                      inner->args[0]->type.is_array() &&
                      std::ranges::count(arrays, inner->name) > 0;
  return wanted ? Marked(inner, inner->name) : inner;
}

void HoistDefinition(Draft& draft, const WantedStore& store, const Plan& plan) {
  if (store.is_input) return;
  const std::string label = ReadLabel(store.array);
  const auto inside = std::span(plan.loops).subspan(plan.Depth(store.level));
  while (const Term loop = LoopAround(draft.term(), label)) {
    const auto stays_inside = [&](const PlannedLoop& piece) {
      const Term source = FindLoop(draft.term(), piece.source);
      return source && LoopAround(source, label);
    };
    if (std::ranges::none_of(inside, stays_inside) ||
        !draft.Apply(HoistRule(loop->loop.origin, label))) {
      return;
    }
  }
}

Origin FindStore(const Term& term, const WantedStore& store, const Anchor& anchor,
                 std::span<const Origin> taken) {
  Origin last = 0;
  for (Term let = ScopeAt(term, anchor); let && let->op == Op::kLet; let = Term(let->body())) {
    const Term& value = let->args[0];
    if (value->op != Op::kStore || value->space != store.sketch->space) continue;
    const auto is_of_array = [&](const Node& node) { return node.name == store.array; };
    const Origin first = FirstLoop(value);
    if (std::ranges::count(taken, first) > 0) break;
    if (store.array.empty() || let->name == store.array || Any(value, is_of_array)) last = first;
  }
  return last;
}

TermRule StageRule(const WantedStore& store, const Anchor& anchor, Origin first,
                   std::function<bool(const Term& scope)> ready, Obstacle& obstacle) {
  TermRule rule = {.name = "stageArray", .ops = {}};
  if (anchor.loop != 0) {
    rule.ops = {Op::kGenerate, Op::kTiles, Op::kFold};
    rule.gate = [anchor](const Head& x) {
      return x.loop.origin == anchor.loop && !x.loop.auxiliary;
    };
  } else if (anchor.producer != 0) {
    rule.ops = {Op::kStore};
  }
  rule.rewrite = [&store, &obstacle, anchor, first, ready = std::move(ready)](
                     const Term& term, Fresh& fresh) -> std::vector<Term> {
    const bool in_store = anchor.loop == 0 && anchor.producer != 0;
    if (in_store && !IsStoreOf(term, anchor.producer)) return {};
    const Term& scope = anchor.loop != 0 ? term->body() : in_store ? term->args[0] : term;
    if (FindLoop(scope, first) || (ready && !ready(scope))) return {};
    const Term staged = StageAsWanted(scope, store, first, fresh, obstacle);
    if (!staged) return {};
    return {anchor.loop != 0 ? WithBody(term, staged)
            : in_store       ? WithArgs(term, {staged})
                             : staged};
  };
  return rule;
}

std::optional<Origin> PlaceStore(Draft& draft, const WantedStore& store, const Anchor& anchor,
                                 Obstacle& obstacle) {
  if (!store.is_input && !PlaceGoBetweens(draft, store, anchor, obstacle)) return std::nullopt;
  const Origin first = NextOrigin(draft.term());
  obstacle = {.place = store.sketch->place,
              .cause = absl::StrCat("`", store.array, "` cannot be stored here"),
              .phase = Obstacle::Phase::kStores};
  if (!draft.Apply(StageRule(store, anchor, first, nullptr, obstacle))) return std::nullopt;
  if (store.is_input) return first;
  if (!draft.Apply(InlineRule(ReadLabel(store.array)))) return std::nullopt;
  const Term fill = FindLoop(draft.term(), first);
  if (fill && Any(fill, [](const Node& x) { return x.op == Op::kLet && HasLoop(x.args[0]); })) {
    draft.SimplifyIndices();
    draft.Normalize("hoistFromStores", [&](const Term& term) {
      return loops::HoistFromStores(term, draft.conditions());
    });
  }
  draft.Relabel(SeparateCopies(draft.term()));
  // A buffer of one element has no loop of its own.
  return fill ? first : FindStore(draft.term(), store, anchor, {});
}

Sketch StoreGuide(const WantedStore& store, Origin first, Sketch reader) {
  const std::vector<Sketch>& fill = store.producer.loops;
  auto guide = std::make_shared<SketchNode>(*store.sketch);
  Head loop = {.op = Op::kGenerate, .loop = fill.empty() ? LoopInfo{} : fill[0]->loop};
  loop.loop.origin = first;
  guide->parts = {LoopSketch(loop), reader ? std::move(reader) : std::make_shared<SketchNode>()};
  return guide;
}

}  // namespace sketchsat::planner
