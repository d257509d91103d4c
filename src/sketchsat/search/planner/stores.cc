#include "sketchsat/search/planner/stores.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/search/planner/layout.h"

namespace sketchsat::planner {
namespace {

// The innermost loop around the let of an array that is yet to be stored; null if there is none.
Term LoopAround(const Term& term, const std::string& array, const Term& around = nullptr) {
  if (!term->summary.lets) return nullptr;
  if (IsUnstoredArray(*term) && term->name == array) return around;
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

// The last intermediate array between the stored one and its readers at the anchor: one that the
// sketch does not place, that is defined outside the anchor and read below it, and that reads the
// stored array directly or through other such arrays. Null if there is none.
Term LastIntermediate(const Draft& draft, const Anchor& anchor, const WantedStore& store) {
  const Term scope = TermAt(draft.term(), anchor);
  std::vector<Term> lets;
  if (!scope || !FindLetsAround(draft.term(), scope, lets) || lets.empty()) return nullptr;
  std::reverse(lets.begin(), lets.end());
  const ReadTest reads_stored(draft.term(), {store.array});
  std::vector<VarId> between;
  const auto leads_there = [&](const Term& path) {
    const Term& root = RootOf(path);
    return reads_stored(path) ||
           (root->op == Op::kVar && std::ranges::count(between, root->var) > 0);
  };
  Term last;
  for (const Term& let : lets) {
    if (!IsUnstoredArray(*let) || draft.IsReserved(*let) ||
        FindReads(let->args[0], leads_there).empty()) {
      continue;
    }
    between.push_back(let->bound());
    if (Mentions(scope, let->bound())) last = let;
  }
  return last;
}

// The arrays between a tile of a stored array and its readers are stored by tiles too.
bool PlaceIntermediates(Draft& draft, const WantedStore& store, const Anchor& anchor,
                        moves::Inline::Where where, Obstacle& obstacle) {
  while (const Term let = LastIntermediate(draft, anchor, store)) {
    const std::string name = let->name.empty() ? absl::StrCat("tile", let->bound()) : let->name;
    draft.Rename(ReplaceNode(draft.term(), let.get(), WithLabel(let, name)));
    draft.Reserve(name);
    const WantedStore tile = {.sketch = store.sketch, .array = name};
    if (!PlaceStore(draft, tile, anchor, where, obstacle)) return false;
  }
  return true;
}

}  // namespace

Anchor AnchorOf(const WantedStore& store, const Plan& plan, const Scope& scope) {
  const size_t depth = plan.Depth(store.level);
  return depth == 0 ? scope.anchor : Anchor{plan.loops[depth - 1].id, scope.anchor.buffer};
}

void HoistDefinition(Draft& draft, const WantedStore& store, const Plan& plan) {
  if (store.copies()) return;
  const auto inside = std::span(plan.loops).subspan(plan.Depth(store.level));
  while (const Term loop = LoopAround(draft.term(), store.array)) {
    const auto stays_inside = [&](const PlannedLoop& piece) {
      const Term source = FindLoop(draft.term(), piece.source);
      return source && LoopAround(source, store.array);
    };
    if (std::ranges::none_of(inside, stays_inside) ||
        !draft.Try(moves::Hoist{IdOf(*loop), store.array})) {
      return;
    }
  }
}

LoopId FindStore(const Draft& draft, const WantedStore& store, const Anchor& anchor,
                 std::span<const LoopId> taken) {
  LoopId last = LoopId::kNone;
  for (Term let = TermAt(draft.term(), anchor); let && let->op == Op::kLet;
       let = Term(let->body())) {
    const Term& value = let->args[0];
    if (value->op != Op::kStore || value->space != store.sketch->space) continue;
    const std::vector<Chain> chains = draft.ChainsIn(value);
    const LoopId first = chains.empty() ? LoopId::kNone : IdOf(*chains.back().loops[0]);
    if (std::ranges::count(taken, first) > 0) break;
    const auto is_of_array = [&](const Node& node) { return node.name == store.array; };
    if (store.array.empty() || let->name == store.array || Any(value, is_of_array)) last = first;
  }
  return last;
}

bool HoistFromFill(Draft& draft, const Term& fill) {
  const auto has_loops = [](const Node& x) { return x.op == Op::kLet && HasLoop(x.args[0]); };
  if (!fill || !Any(fill, has_loops)) return false;
  draft.Try(moves::SimplifyIndices{});
  draft.Try(moves::HoistFromStores{});
  return true;
}

std::optional<LoopId> PlaceStore(Draft& draft, const WantedStore& store, const Anchor& anchor,
                                 moves::Inline::Where where, Obstacle& obstacle) {
  if (!store.copies() && !PlaceIntermediates(draft, store, anchor, where, obstacle))
    return std::nullopt;
  std::optional<moves::Stage> stage =
      ChooseLayout(draft.context(), draft.term(), store, anchor, obstacle);
  if (!stage) return std::nullopt;
  const LoopId first =
      draft.loops().Add(stage->loops.empty() ? LoopId::kNone : IdOf(stage->loops[0].loop));
  if (!stage->loops.empty()) SetId(stage->loops[0].loop, first);
  const absl::Status staged = draft.Make(*stage);
  if (!staged.ok() || (!store.copies() && !draft.Try(moves::Inline{store.array, where}))) {
    obstacle = {.place = store.sketch->place,
                .cause = absl::StrCat("`", store.array, "` cannot be stored here",
                                      staged.ok() ? "" : ": ", staged.message()),
                .phase = Obstacle::Phase::kStores};
    return std::nullopt;
  }
  const Term fill = FindLoop(draft.term(), first);
  const bool hoists = HoistFromFill(draft, fill);
  // Mostly the array's loops have just moved into the buffer, and the rest needs no new look.
  const bool has_only_moved = fill && !hoists && where == moves::Inline::Where::kInItsBuffers &&
                              !store.converted &&
                              !ReadTest(draft.term(), {store.array}).is_computed();
  if (has_only_moved) {
    draft.Rename(ReplaceNode(draft.term(), fill.get(), IdentifyLoops(fill, draft.loops())));
  } else {
    draft.IdentifyLoops();
  }
  // A buffer of one element has no loop of its own.
  return fill || store.copies() ? first : FindStore(draft, store, anchor, {});
}

}  // namespace sketchsat::planner
