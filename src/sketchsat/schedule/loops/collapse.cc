// Makes one loop of two that stand one within the other.

#include <algorithm>
#include <utility>

#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {

absl::StatusOr<Term> Collapse(const Term& outer, LoopId both, const Whereabouts& where) {
  const bool folds = outer->op == Op::kFold;
  const Term inner = folds ? InnerFold(*outer) : outer->body();
  if (!inner || !IsVisible(*inner) || folds != (inner->op == Op::kFold)) {
    return absl::FailedPreconditionError(
        "only two maps collapse, or two folds with one accumulator, with nothing between them");
  }
  if (outer->step() != 1 || inner->step() != 1 || outer->op == Op::kTiles ||
      inner->op == Op::kTiles) {
    return absl::FailedPreconditionError(
        "loops over tiles do not collapse; two that run on threads share them anyway");
  }
  const Size& width = inner->span();
  if (inner->limit() != width || IsEndless(width) || IsEndless(outer->span())) {
    return absl::FailedPreconditionError("the inner loop's length differs from step to step");
  }
  const bool is_transposed = outer->axis == inner->axis + 1;
  if (outer->axis != inner->axis && !is_transposed) {
    return absl::FailedPreconditionError("the two maps do not make neighbouring dimensions");
  }

  Head head = *inner;
  head.sizes = {outer->span() * width, 1, outer->limit() * width};
  head.loop = {.kind = outer->loop.kind, .dimension = outer->loop.dimension};
  // Steps that were independent within each row need not be so across rows.
  if (folds && outer->loop.kind != inner->loop.kind) head.loop.kind = LoopKind::kPlain;
  head.loop.associative = outer->loop.associative && inner->loop.associative && !inner->loop.scans;
  head.loop.commutative =
      head.loop.associative && outer->loop.commutative && inner->loop.commutative;
  SetId(head.loop, both);
  const VarId index = where.fresh();
  const Size both_indices = Size::Index(index);
  const Term body = Substitute(inner->body(),
                               {.indices = {{outer->bound(), FloorDiv(both_indices, width)},
                                            {inner->bound(), Mod(both_indices, width)}}},
                               where.fresh);
  if (folds) return MakeFold(std::move(head), outer->args[0], index, inner->accumulator(), body);

  Term rows = MakeTyped({.op = Op::kSplit, .sizes = {width}, .axis = inner->axis},
                        {MakeLoop(std::move(head), index, body)});
  if (is_transposed) rows = MakeTyped({.op = Op::kTranspose, .axis = inner->axis}, {rows});
  if (rows->type != outer->type) {
    return absl::FailedPreconditionError("the product of their lengths does not tell the first");
  }
  return rows;
}

}  // namespace sketchsat::loops
