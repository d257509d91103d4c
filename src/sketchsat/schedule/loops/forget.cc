// Takes an optimised program back to plain loops, from which any other nest can be reached.

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/monoid.h"

namespace sketchsat::loops {
namespace {

// Whether some elements of an array may be unspecified, so that only those read may be computed.
bool HasGaps(const Term& array) {
  return Any(array, [&](const Node& loop) {
    // What starts blank is a scan, which fills it.
    if ((loop.op != Op::kGenerate && loop.op != Op::kTiles) || IsBlank(loop)) return false;
    bool is_cut = (loop.op == Op::kGenerate && loop.step() != 1) ||
                  (loop.limit() != loop.span() && loop.limit().last_index() < 0);
    loop.limit().ForEachLeaf([&](const Atom& leaf) {
      is_cut |= leaf.kind == Atom::Kind::kIndex && Mentions(array, leaf.id);
    });
    return is_cut;
  });
}

// Whether a map that lays out `array` has a limit that is set outside it, as a row of a triangle
// has. Its slices would lose that limit. `inner` are the indices bound on the way.
bool IsCutFromOutside(const Term& array, std::vector<VarId> inner = {}) {
  if (!array->type.HasArray()) return false;
  bool is_cut = false;
  if (array->op == Op::kGenerate || array->op == Op::kTiles) {
    array->limit().ForEachLeaf([&](const Atom& leaf) {
      is_cut |= leaf.kind == Atom::Kind::kIndex && std::ranges::count(inner, leaf.id) == 0;
    });
  }
  if (BindsIndex(array->op)) inner.push_back(array->bound());
  const auto is_cut_within = [&](const Term& part) { return IsCutFromOutside(part, inner); };
  const bool binds = BindsIndex(array->op) || array->op == Op::kLet;
  return is_cut ||
         (binds ? is_cut_within(array->body()) : std::ranges::any_of(array->args, is_cut_within));
}

bool DividesIndex(const Size& size, VarId var) {
  return AnyAtom(size, [&](const Atom& x) {
    return (x.kind == Atom::Kind::kFloor || x.kind == Atom::Kind::kMod) &&
           Size::Of(x).Mentions(var);
  });
}

// The inverse of Split for a fold, where the steps need only the sum of the two indices.
Term JoinFolds(const Term& outer, Fresh& fresh) {
  const Term& inner = outer->body();
  if (!HandsOn(inner, outer->accumulator()) || inner->step() != 1) return nullptr;
  const Size& tile = inner->span();
  Head head = *outer;
  head.loop.associative = outer->loop.associative && inner->loop.associative;
  head.loop.commutative = outer->loop.commutative && inner->loop.commutative;
  Facts facts;
  EnterLoop(facts, *outer);
  const Size rest = Min(tile, outer->limit() - tile * Size::Index(outer->bound()));
  if (outer->step() == tile && facts.Simplify(inner->limit()) == facts.Simplify(rest)) {
    head.sizes[1] = 1;
  } else if (outer->step() == 1 && inner->limit() == tile && tile.constant() &&
             Mentions(inner->body(), inner->bound())) {
    head.sizes = {outer->span() * tile, 1, outer->limit() * tile};
  } else {
    return nullptr;
  }
  const VarId index = fresh();
  const Size both = Size::Index(index);
  const Term step = Substitute(
      inner->body(),
      {.indices = {{outer->bound(), FloorDiv(both, tile)}, {inner->bound(), Mod(both, tile)}}},
      fresh);
  const auto divides = [&](const Node& node) {
    return std::ranges::any_of(node.sizes, [&](const Size& x) { return DividesIndex(x, index); });
  };
  if (Any(step, divides)) return nullptr;
  return MakeFold(std::move(head), outer->args[0], index, inner->accumulator(), step);
}

class Forgetter {
 public:
  explicit Forgetter(Fresh& fresh) : fresh_(fresh) {}

  // `in_tile` says that the term was part of a tile, and is now computed for each element of it.
  Term Plain(const Term& term, bool in_tile) {
    if (IsPath(term) || IsBlank(*term)) return term;
    if (term->op == Op::kLet) return PlainLet(term, in_tile);
    const bool in_order = term->op == Op::kGenerate && term->axis == 0;
    if (term->type.is_array() && !in_order && term->op != Op::kArray && term->op != Op::kIf &&
        !IsCutFromOutside(term)) {
      const VarId index = fresh_();
      if (const Term row = SliceIfSeparable(term, {Size::Index(index)}, fresh_)) {
        return MakeLoop(WholeLoop(Op::kGenerate, term->type.length()), index, Plain(row, true));
      }
    }
    Term plain = MapArgs(term, [&](const Term& arg) { return Plain(arg, in_tile); });
    if (!IsIndexLoop(term->op)) return plain;
    Head head = *plain;
    head.loop = {.associative = term->loop.associative,
                 .commutative = term->loop.commutative,
                 .scans = term->loop.scans};
    return MakeTerm(std::move(head), plain->args, plain->place);
  }

  Term JoinAllFolds(const Term& term) {
    Term joined = MapArgs(term, [&](const Term& arg) { return JoinAllFolds(arg); });
    if (joined->op != Op::kFold) return joined;
    const Term merged = MergeReductions(joined, fresh_);
    const Term& outer = merged ? merged : joined;
    // The finer piece may stand below pieces of other folds.
    for (int depth = 0; const Term inner = BringUp(outer->body(), depth); ++depth) {
      if (Term one = JoinFolds(WithBody(outer, inner), fresh_)) return one;
    }
    return joined;
  }

 private:
  // A nest of folds with the one at `depth` outermost, or null.
  Term BringUp(const Term& fold, int depth) {
    if (fold->op != Op::kFold) return nullptr;
    if (depth == 0) return fold;
    const Term inner = BringUp(fold->body(), depth - 1);
    return inner ? SwapFolds(WithBody(fold, inner), fresh_) : nullptr;
  }

  Term PlainLet(const Term& let, bool in_tile) {
    const bool stored = let->args[0]->op == Op::kStore;
    const Term& value = stored ? let->args[0]->args[0] : let->args[0];
    const bool is_tile = in_tile && (stored || let->name.empty());

    if (value->type.is_array() && (HasGaps(value) || (is_tile && IsScheduled(value)))) {
      return IsSeparable(value, fresh_) ? Plain(InlineArray(let, fresh_), in_tile)
                                        : WithBody(let, Plain(let->body(), in_tile));
    }
    const Term plain = Plain(value, in_tile);
    const Term body = Plain(let->body(), in_tile);
    return stored && IsCopy(plain) ? InlineReads(body, let->bound(), plain, fresh_)
                                   : MakeLetLike(*let, let->bound(), plain, body);
  }

  static bool IsScheduled(const Term& array) {
    return Any(array, [](const Node& node) {
      return node.op == Op::kTiles || node.axis != 0 ||
             (node.op == Op::kFold && node.type.is_array());
    });
  }

  Fresh& fresh_;
};

}  // namespace

Term ForgetSchedule(const Term& term) {
  Fresh fresh(term);
  Forgetter forgetter(fresh);
  const Term plain = ToIndexForm(forgetter.Plain(Substitute(term, {}, fresh), false));
  fresh = Fresh(plain);
  return forgetter.JoinAllFolds(plain);
}

}  // namespace sketchsat::loops
