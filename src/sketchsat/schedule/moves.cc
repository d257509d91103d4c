#include "sketchsat/schedule/moves.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/primitives.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::moves {
namespace {

using Outcome = absl::StatusOr<Moved>;
using Rewrite = absl::FunctionRef<Term(const Term&)>;

absl::Status Obstacle(absl::string_view why) { return absl::FailedPreconditionError(why); }

// `term` with `rewrite` applied to the outermost loops that have this id, where it gives a term.
Term AtLoops(const Term& term, LoopId id, bool auxiliary_too, Rewrite rewrite) {
  if ((term->loop.auxiliary && !auxiliary_too) || !MayHaveLoop(*term, id)) return term;
  if (IsIndexLoop(term->op) && IdOf(*term) == id) {
    if (Term changed = rewrite(term)) return changed;
  }
  return MapArgs(term, [&](const Term& arg) { return AtLoops(arg, id, auxiliary_too, rewrite); });
}

// `term` with `rewrite` applied to each let, from the inside out.
Term AtLets(const Term& term, Rewrite rewrite) {
  if (!term->summary.lets) return term;
  Term inner = MapArgs(term, [&](const Term& arg) { return AtLets(arg, rewrite); });
  return inner->op == Op::kLet ? rewrite(inner) : inner;
}

// The let whose body is `part`, or the arithmetic that has it as an operand. Null if there is none.
Term StepAround(const Term& term, const Term& part) {
  Term around;
  Walk(term, [&](const Term& node) {
    if (node->op == Op::kLet ? node->body() == part
                             : IsArithmetic(node->op) && std::ranges::count(node->args, part) > 0) {
      around = node;
    }
    return !around && node->nodes > part->nodes;
  });
  return around;
}

std::string_view SwapName(const Head& outer, const Head& inner) {
  if (outer.op == Op::kFold) return inner.op == Op::kFold ? "swapFolds" : "sinkFold";
  return inner.op == Op::kFold ? "liftFold" : "swapMaps";
}

Term Swapped(const Term& outer, Fresh& fresh) {
  const bool inner_folds = outer->body()->op == Op::kFold;
  if (outer->op == Op::kFold)
    return (inner_folds ? loops::SwapFolds : loops::SinkFold)(outer, fresh);
  return inner_folds ? loops::LiftFold(outer, fresh) : loops::SwapMaps(outer);
}

const char* WhyNoSwap(const Node& outer, const Node& inner) {
  if (outer.op != Op::kFold) {
    return inner.limit().Mentions(outer.bound())
               ? "it is a finer piece of the same loop"
               : "a condition, a view or a buffer stands between them";
  }
  if (inner.op != Op::kFold) {
    if (HasUpdate(outer.body())) return "the steps of the outer one update parts of one array";
    return "each step of the reduction depends on more of the last than one element";
  }
  if (outer.loop.scans || inner.loop.scans) return "the order of the steps of a scan is fixed";
  if (!outer.loop.associative || !inner.loop.associative) {
    return "the order of the steps of a `reduceSeq` is fixed";
  }
  return "the order of a reduction is fixed, unless both loops add to one accumulator by "
         "`add`, `mul`, `min`, `max` or an operator that is `commutative`";
}

bool Updates(const Node& loop) {
  return loop.op == Op::kFold && !loop.loop.scans && HasUpdateBesideScans(loop.body());
}

bool HandsUpdatesTo(const Node& outer, LoopId inner) {
  const Term fold = Updates(outer) ? loops::InnerFold(outer) : nullptr;
  return fold && IsVisible(*fold) && IdOf(*fold) == inner;
}

Term AsMapSeq(const Term& term) {
  if (term->loop.auxiliary || term->op == Op::kStore) return term;
  Term inner = MapArgs(term, AsMapSeq);
  const bool plain = term->op == Op::kGenerate && term->loop.kind == LoopKind::kPlain;
  return plain ? loops::Lower(inner, {.kind = LoopKind::kSeq}) : inner;
}

Term Widened(const Term& term, int vector_bytes) {
  if (Term wide = loops::WidenLanes(term, vector_bytes)) return wide;
  return MapArgs(term, [&](const Term& arg) { return Widened(arg, vector_bytes); });
}

class Mover {
 public:
  Mover(const Term& term, std::span<const Condition> conditions)
      : term_(term), conditions_(conditions), fresh_(term) {}

  Outcome operator()(const Split& move) {
    if (move.tile.constant().value_or(1) < 1) return Obstacle("a tile has at least one element");
    const auto split = [&](const Term& loop) {
      return loops::Split(loop, move.tile, move.pieces, fresh_);
    };
    return Changed(AtLoops(term_, move.loop, true, split), "splitLoop", "cannot be split");
  }

  Outcome operator()(const GroupTiles& move) {
    const auto group = [&](const Term& loop) {
      return loops::GroupTiles(loop, move.count, move.pieces, fresh_);
    };
    return Changed(AtLoops(term_, move.loop, true, group), "groupTiles", "is no loop over tiles");
  }

  Outcome operator()(const Lower& move) {
    if (const Term loop = FindLoop(term_, move.loop);
        loop && move.kind == LoopKind::kPar && loop->loop.kind != move.kind && Updates(*loop)) {
      return Replaced(loop, loops::UpdateInParallel(loop, Here()), "lowerLoop");
    }
    const auto lower = [&](const Term& loop) -> Term {
      if (loop->loop.kind == move.kind && loop->loop.dimension == move.dimension) return nullptr;
      return loops::Lower(loop, {.kind = move.kind, .dimension = move.dimension});
    };
    return Changed(AtLoops(term_, move.loop, true, lower), "lowerLoop",
                   "cannot be made to run in that way");
  }

  Outcome operator()(const Cut& move) {
    const auto cut = [&](const Term& loop) {
      return loops::Cut(loop, move.at, conditions_, fresh_);
    };
    return Changed(AtLoops(term_, move.loop, false, cut), "cutLoop",
                   "is not known to have so many steps");
  }

  Outcome operator()(const Swap& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Term> pair, Nested(move.outer, move.inner));
    const auto swap = [&](const Term& outer) {
      const Term& inner = outer->body();
      return IsVisible(*inner) && IdOf(*inner) == move.inner ? Swapped(outer, fresh_) : nullptr;
    };
    Term swapped = AtLoops(term_, move.outer, false, swap);
    const Term& outer = pair[0];
    if (swapped == term_ && HandsUpdatesTo(*outer, move.inner))
      return Replaced(outer, loops::SwapUpdates(outer, Here()), "swapUpdates");
    if (swapped == term_ && outer->op == Op::kFold && outer->body() == pair[1] &&
        pair[1]->op == Op::kTiles) {
      return Replaced(outer, loops::OverlapTiles(outer, Here()), "overlapTiles");
    }
    return Changed(std::move(swapped), SwapName(*outer, *pair[1]), WhyNoSwap(*outer, *pair[1]));
  }

  Outcome operator()(const Distribute& move) {
    const auto is_inner = [&](const Node& x) { return IsVisible(x) && IdOf(x) == move.inner; };
    const auto leads_there = [&](const Node& x) {
      return (IsVisible(x) || x.op == Op::kPick) && (is_inner(x) || Any(x.body(), is_inner));
    };
    const auto distribute = [&](const Term& outer) -> Term {
      // Swap sees to what stands between such folds.
      if (HandsUpdatesTo(*outer, move.inner)) return nullptr;
      return loops::Distribute(outer, leads_there, fresh_);
    };
    return Changed(AtLoops(term_, move.outer, false, distribute), "distributeLoop",
                   "nothing between the two loops can be moved out of the way");
  }

  Outcome operator()(const MergeReductions& move) {
    const auto merge = [&](const Term& fold) { return loops::MergeReductions(fold, fresh_); };
    return Changed(AtLoops(term_, move.outer, false, merge), "mergeReductions",
                   "does not add up the results of a reduction of its own kind");
  }

  Outcome operator()(const PartialResults& move) {
    const char* why = "has an operator whose partial results cannot be combined";
    const auto cut = [&](const Term& fold) {
      if (fold->loop.scans)
        why = "is a piece of a scan, of which only the coarsest and the finest can be maps";
      if (IsEndless(fold->trips())) why = "takes as many steps as data says, so it cannot be a map";
      return loops::PartialResults(fold, fresh_);
    };
    Term result = AtLoops(term_, move.fold, false, cut);
    return Changed(std::move(result), "partialResults", why);
  }

  Outcome operator()(const Call& move) {
    Term found = FindLoop(term_, move.loop);
    if (!found) return Obstacle("there is no such loop");
    absl::StatusOr<Term> call = calls::Call(found, move.callee, fresh_, move.pending);
    const absl::Status nearest = call.status();
    while (!call.ok() && (found = StepAround(term_, found))) {
      call = calls::Call(found, move.callee, fresh_, move.pending);
    }
    if (!call.ok()) return nearest;
    return Moved{ReplaceNode(term_, found.get(), *call), "callExtern"};
  }

  Outcome operator()(const Hoist& move) {
    const auto is_let = [&](const Node& x) { return IsUnstoredArray(x) && x.name == move.array; };
    const auto hoist = [&](const Term& loop) { return loops::HoistArray(loop, is_let, fresh_); };
    return Changed(AtLoops(term_, move.loop, false, hoist), "hoistArray",
                   "the array depends on the loop's accumulator, a buffer or a condition");
  }

  Outcome operator()(const Stage& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const Site site, FindSite(term_, move.anchor, move.array));
    const std::vector<std::vector<Read>> groups = ReadGroups(site.reads, move.array);
    if (move.group >= groups.size()) return Obstacle("the array is not read in so many ways");
    const std::vector<Read>& reads = groups[move.group];
    loops::Staging staging = {.windows = {},
                              .loops = move.loops,
                              .space = move.space,
                              .name = move.array.name + (move.array.is_copied() ? "Copy" : ""),
                              .label = move.array.is_copied() ? move.array.name : "",
                              .converted = move.array.converted};
    const Type& type = RootOf(reads[0].path)->type;
    if (staging.converted && !type.Below(type.rank()).is_scalar()) {
      return Obstacle("its elements are no scalars");
    }
    // The windows are found anew, so that no value of the move can give a wrong buffer.
    const std::vector<std::vector<loops::Window>> choices = loops::WindowsOf(reads);
    for (size_t i = 0; i < std::min(choices.size(), move.extents.size()); ++i) {
      const auto window = std::ranges::find(choices[i], move.extents[i], &loops::Window::extent);
      if (window != choices[i].end()) staging.windows.push_back(*window);
    }
    if (staging.windows.size() != choices.size() || !loops::FillsItsWindows(staging)) {
      return Obstacle("such a buffer would not hold all that is read");
    }
    const Term staged = loops::Stage(site.scope, reads, staging, fresh_);
    if (!Mentions(staged->body(), staged->bound())) {
      return Obstacle("the nest below this point does not convert it to that type");
    }
    return Moved{ReplaceNode(term_, site.scope.get(), staged), "stageArray"};
  }

  Outcome operator()(const Inline& move) {
    return Inlined([&](const Term& let) {
      if (let->name != move.array) return let;
      if (move.where == Inline::Where::kWithoutBuffers) return InlineIfSmall(let);
      if (!IsUnstoredArray(*let)) return let;
      return move.where == Inline::Where::kInAllReaders ? InlineIfSmall(let) : IntoBuffers(let);
    });
  }

  Outcome operator()(const RecomputeArrays& move) {
    return Inlined([&](const Term& let) {
      const bool goes = IsUnstoredArray(*let) && loops::HasVisibleLoop(let->args[0]) &&
                        std::ranges::count(move.kept, let->name) == 0;
      return goes ? InlineIfSmall(let) : let;
    });
  }

  Outcome operator()(const FuseArrays& move) {
    const Term fused = FuseArraysExcept(term_, move.kept);
    return Moved{AlphaEqual(fused, term_) ? term_ : fused, "fuseArrays"};
  }

  Outcome operator()(const FuseSiblings& move) {
    return Moved{loops::FuseSiblings(term_, move.depth, move.returned), "fuseSiblings"};
  }

  Outcome operator()(const KeepLoops& /*move*/) {
    const auto keep = [](const Term& let) {
      const Term value = AsMapSeq(let->args[0]);
      return value == let->args[0] ? let : WithArgs(let, {value, let->args[1]});
    };
    return Moved{AtLets(term_, keep), "lowerLoop"};
  }

  Outcome operator()(const WidenLanes& move) {
    return Moved{Widened(term_, move.vector_bytes), "widenLanes"};
  }

  Outcome operator()(const SimplifyIndices& /*move*/) {
    return Moved{sketchsat::SimplifyIndices(term_, conditions_), "simplifyIndices"};
  }

  Outcome operator()(const HoistFromStores& /*move*/) {
    const Term hoisted = loops::HoistFromStores(term_, conditions_);
    return Moved{AlphaEqual(hoisted, term_) ? term_ : hoisted, "hoistFromStores"};
  }

  Outcome operator()(const ForgetSchedule& /*move*/) {
    return Moved{loops::ForgetSchedule(ToIndexForm(term_)), "forgetSchedule"};
  }

  Outcome operator()(const Collapse& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Term> pair, Nested(move.outer, move.inner));
    const Term next = pair[0]->op == Op::kFold ? loops::InnerFold(*pair[0]) : pair[0]->body();
    if (next && IsVisible(*next) && IdOf(*next) != move.inner)
      return Obstacle("another loop stands between them");
    const LoopId both = move.both == LoopId::kNone ? move.outer : move.both;
    return Replaced(pair[0], loops::Collapse(pair[0], both, Here()), "collapseLoops");
  }

  Outcome operator()(const Fuse& move) {
    return Replaced(term_, loops::Fuse(move.first, move.second, Here()), "fuseLoops");
  }

  Outcome operator()(const Fission& move) {
    return Replaced(term_, loops::Fission(move.loop, move.second, Here()), "divideLoop");
  }

  Outcome operator()(const Shift& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const Term loop, Found(move.loop));
    return Replaced(loop, loops::Shift(loop, move.steps, Here()), "shiftLoop");
  }

  Outcome operator()(const Peel& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const Term loop, Found(move.loop));
    return Replaced(loop, loops::Peel(loop, move.steps, move.from_end, move.peeled, Here()),
                    "peelLoop");
  }

  Outcome operator()(const Skew& move) {
    SKETCHSAT_ASSIGN_OR_RETURN(const std::vector<Term> pair, Nested(move.outer, move.inner));
    return Replaced(pair[1], loops::Skew(pair[1], *pair[0], move.factor, Here()), "skewLoop");
  }

 private:
  loops::Whereabouts Here() { return {term_, conditions_, fresh_}; }

  absl::StatusOr<Term> Found(LoopId id) const {
    if (Term loop = FindLoop(term_, id)) return loop;
    return Obstacle("there is no such loop");
  }

  absl::StatusOr<std::vector<Term>> Nested(LoopId outer, LoopId inner) const {
    const LoopId ids[] = {outer, inner};
    std::vector<Term> pair = FindLoops(term_, ids);
    if (pair.empty() || IdOf(*pair[0]) != outer) return Obstacle("it is not inside that loop");
    return pair;
  }

  Outcome Replaced(const Term& part, const absl::StatusOr<Term>& by, std::string_view rule) const {
    if (!by.ok()) return by.status();
    const auto overflows = [](const Node& x) {
      return std::ranges::any_of(x.sizes, &Size::overflowed);
    };
    if (Any(*by, overflows)) return Obstacle("would pass the limit on size arithmetic");
    if ((*by)->nodes > limits::kTermNodes)
      return Obstacle("would pass the limit on a program's size");
    return Moved{*by == part ? term_ : ReplaceNode(term_, part.get(), *by), rule};
  }

  Outcome Changed(Term result, std::string_view rule, const char* otherwise) const {
    if (result == term_) return Obstacle(otherwise);
    return Moved{std::move(result), rule};
  }

  Outcome Inlined(Rewrite rewrite) {
    Term result = AtLets(term_, rewrite);
    if (too_large_) return Obstacle("would pass the limit on a program's size");
    return Moved{std::move(result), "inlineArray"};
  }

  Term InlineIfSmall(const Term& let) {
    const auto copies = std::ssize(FindReads(let->body(), let->bound()));
    too_large_ |= copies * let->args[0]->nodes + let->nodes > limits::kTermNodes;
    return too_large_ ? let : loops::InlineArray(let, fresh_);
  }

  Term IntoBuffers(const Term& let) {
    const Term array = Substitute(let->args[0], {}, fresh_);
    const Term body = AtLets(let->body(), [&](const Term& buffer) {
      if (buffer->args[0]->op != Op::kStore || buffer->name != let->name) return buffer;
      const Term fill = InlineReads(buffer->args[0], let->bound(), array, fresh_);
      return WithArgs(buffer, {fill, buffer->args[1]});
    });
    return FindReads(body, let->bound()).empty() ? body : WithBody(let, body);
  }

  const Term& term_;
  std::span<const Condition> conditions_;
  Fresh fresh_;
  bool too_large_ = false;
};

struct Describer {
  const LoopTable& table;

  std::string operator()(const Split& move) const {
    return absl::StrCat(table.Show(move.loop), ", ", move.tile.ToString());
  }
  std::string operator()(const GroupTiles& move) const {
    return absl::StrCat(table.Show(move.loop), ", ", move.count);
  }
  std::string operator()(const Lower& move) const { return table.Show(move.loop); }
  std::string operator()(const Cut& move) const {
    return absl::StrCat(table.Show(move.loop), ", ", move.at.ToString());
  }
  std::string operator()(const Swap& move) const { return Both(move.outer, move.inner); }
  std::string operator()(const Distribute& move) const { return Both(move.outer, move.inner); }
  std::string operator()(const MergeReductions& move) const { return table.Show(move.outer); }
  std::string operator()(const PartialResults& move) const { return table.Show(move.fold); }
  std::string operator()(const Call& move) const { return At(move.callee->name(), move.loop); }
  std::string operator()(const Hoist& move) const { return At(move.array, move.loop); }
  std::string operator()(const Stage& move) const { return At(move.array.name, move.anchor.loop); }
  std::string operator()(const Inline& move) const { return move.array; }
  std::string operator()(const Collapse& move) const { return Both(move.outer, move.inner); }
  std::string operator()(const Fuse& move) const { return Both(move.first, move.second); }
  std::string operator()(const Fission& move) const { return table.Show(move.loop); }
  std::string operator()(const Shift& move) const {
    return absl::StrCat(table.Show(move.loop), ", ", move.steps.ToString());
  }
  std::string operator()(const Peel& move) const {
    return absl::StrCat(table.Show(move.loop), move.from_end ? ", -" : ", ", move.steps.ToString());
  }
  std::string operator()(const Skew& move) const {
    return absl::StrCat(Both(move.inner, move.outer), ", ", move.factor);
  }
  std::string operator()(const auto& /*whole_program*/) const { return ""; }

  std::string Both(LoopId a, LoopId b) const {
    return absl::StrCat(table.Show(a), ", ", table.Show(b));
  }
  std::string At(const std::string& array, LoopId loop) const {
    return loop == LoopId::kNone ? array : absl::StrCat(array, ", ", table.Show(loop));
  }
};

}  // namespace

absl::StatusOr<Moved> Apply(const Term& term, const Move& move,
                            std::span<const Condition> conditions) {
  return std::visit(Mover(term, conditions), move);
}

std::string ArgumentsOf(const Move& move, const LoopTable& table) {
  const std::string arguments = std::visit(Describer{table}, move);
  return arguments.empty() ? arguments : absl::StrCat("(", arguments, ")");
}

}  // namespace sketchsat::moves
