// Fusion of loops that stand side by side.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"

namespace sketchsat::loops {
namespace {

// How many leading lengths the halves of a pair have in common.
int CommonRank(const Type& a, const Type& b) {
  if (!a.is_array() || !b.is_array() || a.length() != b.length()) return 0;
  return 1 + CommonRank(a.element(), b.element());
}

// `rank` dimensions of pairs, as a pair of arrays.
Term Unzipped(Term pairs, int rank) {
  while (rank-- > 0) pairs = MakeTyped({.op = Op::kUnzip, .axis = rank}, {std::move(pairs)});
  return pairs;
}

// Appends the plain folds over scalars that run once whenever `term` does, and need none of the
// variables `bound` on the way to them.
void FindFolds(const Term& term, std::vector<VarId>& bound, std::vector<Term>& folds) {
  if (term->op == Op::kFold && term->loop.kind == LoopKind::kPlain && !term->loop.auxiliary &&
      !term->type.HasArray() &&
      std::ranges::none_of(bound, [&](VarId var) { return Mentions(term, var); })) {
    folds.push_back(term);
  }
  if (BindsIndex(term->op) || term->op == Op::kStore) return;
  if (term->op == Op::kLambda) bound.push_back(term->var);
  for (const Term& arg : std::span(term->args).first(Branches(term->op) ? 1 : term->args.size())) {
    FindFolds(arg, bound, folds);
  }
  if (term->op == Op::kLambda) bound.pop_back();
}

class SiblingFuser {
 public:
  SiblingFuser(std::span<const std::string> returned, Fresh& fresh)
      : returned_(returned), fresh_(fresh) {}

  // Every binder of `term` must have a number of its own.
  Term Visit(Term term, int depth) {
    if (depth == 0 || IsPath(term) || term->loop.auxiliary) return term;
    if (term->op == Op::kLet && std::ranges::count(returned_, term->name) > 0) {
      returned_variables_.push_back(term->bound());
    }
    const auto is_returned = [&](const Term& half) {
      return half->op == Op::kVar && std::ranges::count(returned_variables_, half->var) > 0;
    };
    if (term->op == Op::kPair &&
        (HasVisibleLoop(term) || std::ranges::any_of(term->args, is_returned))) {
      const int rank = std::min(depth, CommonRank(term->type.first(), term->type.second()));
      for (int fused = rank; fused > 0; --fused) {
        const Term pairs = Zipped(term->args[0], term->args[1], fused, /*is_start=*/false);
        if (pairs) return Unzipped(Visit(pairs, depth), fused);
      }
    }
    if (term->op != Op::kLambda) term = WithFoldsFused(std::move(term));
    const int inside = IsIndexLoop(term->op) ? depth - 1 : depth;
    term = MapArgs(term, [&](const Term& arg) { return Visit(arg, inside); });
    return term->op == Op::kFold ? WithZippedState(term) : term;
  }

 private:
  // Loops over `rank` dimensions of both, or null if that would add work or lose a lowered loop.
  Term Zipped(const Term& a, const Term& b, int rank, bool is_start) {
    if (rank == 0) return MakeOp(Op::kPair, {a, b});
    const VarId index = fresh_();
    const auto slice = is_start ? Slice : SliceIfFree;
    const Term row_a = slice(a, {Size::Index(index)}, fresh_);
    const Term row_b = slice(b, {Size::Index(index)}, fresh_);
    const Term rows = row_a && row_b ? Zipped(row_a, row_b, rank - 1, is_start) : nullptr;
    Head head = WholeLoop(Op::kGenerate, a->type.length());
    head.loop = {.auxiliary = is_start, .origin = is_start ? 0 : a->loop.origin};
    return rows ? MakeLoop(std::move(head), index, rows) : nullptr;
  }

  Term WithFoldsFused(Term term) {
    std::vector<VarId> bound;
    std::vector<Term> folds;
    FindFolds(term, bound, folds);
    for (auto first = folds.begin(); first != folds.end(); ++first) {
      const Node& a = **first;
      const auto second = std::find_if(first + 1, folds.end(), [&](const Term& b) {
        return b->sizes == a.sizes && b->loop.associative == a.loop.associative &&
               b->loop.commutative == a.loop.commutative;
      });
      if (second == folds.end()) continue;
      Term both = Paired(a, **second);
      if (term->op == Op::kPair && term->args == std::vector{*first, *second}) return both;
      const Term result = MakeVar(fresh_(), both->type);
      term = ReplaceNode(term, &a, MakeOp(Op::kFst, {result}));
      term = ReplaceNode(term, second->get(), MakeOp(Op::kSnd, {result}));
      return WithFoldsFused(MakeLet(result->var, both, term));
    }
    return term;
  }

  Term Paired(const Node& a, const Node& b) {
    const VarId index = fresh_();
    const Term state = MakeVar(fresh_(), Type::Pair(a.type, b.type));
    const auto step = [&](const Node& fold, Op half) {
      return Substitute(fold.body(),
                        {.values = {{fold.accumulator(), MakeOp(half, {state})}},
                         .indices = {{fold.bound(), Size::Index(index)}}},
                        fresh_);
    };
    Term first = step(a, Op::kFst);
    Term steps = MakeOp(Op::kPair, {std::move(first), step(b, Op::kSnd)});
    return MakeFold(a, MakeOp(Op::kPair, {a.args[0], b.args[0]}), index, state->var,
                    std::move(steps));
  }

  // The array with maps over `rank` dimensions outermost, as far as its elements are independent.
  Term Separated(const Term& array, int rank) {
    const VarId index = fresh_();
    const Term row = rank > 0 ? SliceIfSeparable(array, {Size::Index(index)}, fresh_) : nullptr;
    if (!row) return array;
    return MakeLoop(WholeLoop(Op::kGenerate, array->type.length()), index,
                    Separated(row, rank - 1));
  }

  // A fold whose steps unzip their results, as one over the pairs, and so inside their maps.
  Term WithZippedState(const Term& fold) {
    Term step = fold->body();
    int rank = 0;
    for (; step->op == Op::kUnzip && step->axis == rank; ++rank) step = Term(step->args[0]);
    if (rank == 0) return fold;
    Bindings lets(fresh_);
    const Term init = lets.Bind(fold->args[0]);
    const Term start = Zipped(Project(Op::kFst, init, fresh_), Project(Op::kSnd, init, fresh_),
                              rank, /*is_start=*/true);
    const Term state = MakeVar(fresh_(), step->type);
    step = InlineReads(step, fold->accumulator(), lets.Bind(Unzipped(state, rank)), fresh_);
    const Term zipped = MakeFold(*fold, start, fold->bound(), state->var, step);
    return lets.Around(Unzipped(Separated(zipped, rank), rank));
  }

  std::span<const std::string> returned_;
  std::vector<VarId> returned_variables_;
  Fresh& fresh_;
};

}  // namespace

Term FuseSiblings(const Term& term, int depth, std::span<const std::string> returned) {
  Fresh fresh(term);
  const Term unique = Substitute(term, {}, fresh);
  const Term fused = SiblingFuser(returned, fresh).Visit(unique, depth);
  return fused == unique ? term : fused;
}

}  // namespace sketchsat::loops
