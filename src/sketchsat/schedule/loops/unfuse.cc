// Fission of a loop whose steps have two parts: the reverse of fusion.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/dependences.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

// The map that a fold stands for, if it only fills an array from first to last.
Term WithoutFilling(const Term& fold) {
  const Term& step = fold->body();
  const bool fills = IsBlank(*fold->args[0]) && fold->type.length() == fold->trips() &&
                     step->op == Op::kUpdate && step->sizes[0] == Size::Index(fold->bound()) &&
                     step->args[0]->op == Op::kVar && step->args[0]->var == fold->accumulator() &&
                     !Mentions(step->args[1], fold->accumulator());
  if (!fills) return fold;
  const LoopInfo how = {.kind = fold->loop.kind, .origin = fold->loop.origin};
  return MakeLoop({.op = Op::kGenerate, .sizes = fold->sizes, .loop = how}, fold->bound(),
                  step->args[1]);
}

// The first visible loop that runs once whenever `term` does, and needs nothing that it binds.
Term FirstLoopIn(const Term& term) {
  if (IsVisible(*term)) return term;
  for (const Term& arg : std::span(term->args).first(Branches(term->op) ? 1 : term->args.size())) {
    if (Term loop = arg->op == Op::kLambda ? nullptr : FirstLoopIn(arg)) return loop;
  }
  return nullptr;
}

// Whether it copies all of `var`, as it is, by auxiliary loops.
bool CopiesWhole(const Term& copy, VarId var) {
  std::vector<Size> indices;
  Term leaf = copy;
  for (; leaf->op == Op::kGenerate && leaf->loop.auxiliary && leaf->axis == 0;
       leaf = Term(leaf->body())) {
    indices.push_back(Size::Index(leaf->bound()));
  }
  const Term& root = RootOf(leaf);
  return root->op == Op::kVar && root->var == var && root->type == copy->type &&
         LeadingIndices(leaf) == indices && leaf->nodes == std::ssize(indices) + 1;
}

// That copy within the pairs and views that make `term`, or null.
const Node* CopyAmong(const Term& term, VarId var) {
  if (CopiesWhole(term, var)) return term.get();
  if (term->op != Op::kPair && term->op != Op::kZip) return nullptr;
  const Node* first = CopyAmong(term->args[0], var);
  return first != nullptr ? first : CopyAmong(term->args[1], var);
}

// A let of two loops' results, without the copies that a fusion took them apart by.
Term WithoutCopies(const Node& let, const Term& value, Fresh& fresh) {
  Bindings lets(fresh);
  const Term core = lets.Float(value);
  if (core->op != Op::kPair && core->op != Op::kZip)
    return lets.Around(MakeLetLike(let, let.bound(), core, let.body()));
  const std::vector<Term> halves = {MakeVar(fresh(), core->args[0]->type),
                                    MakeVar(fresh(), core->args[1]->type)};
  const Term both = core->op == Op::kPair ? WithArgs(core, halves)
                                          : AsAuxiliary(ViewAsCopy(*core, halves, fresh));
  Term body = InlineReads(let.body(), let.bound(), both, fresh);
  for (const size_t i : {1, 0}) {
    const VarId var = halves[i]->var;
    const Node* copy = FindReads(body, var).size() == 1 ? CopyAmong(body, var) : nullptr;
    body = copy != nullptr ? ReplaceNode(body, copy, core->args[i])
                           : MakeLet(var, core->args[i], body);
  }
  return lets.Around(body);
}

class Divider {
 public:
  Divider(const Term& loop, LoopId second, const Whereabouts& where)
      : where_(where),
        fresh_(where.fresh),
        array_(NameOfResult(where.whole, *loop)),
        loop_(Substitute(loop, {}, fresh_)),
        second_(*loop_) {
    SetId(second_.loop, second == LoopId::kNone ? CopyOf(IdOf(*loop)) : second);
    for (core_ = loop_->body(); core_->op == Op::kLet && !core_->binds_operand;
         core_ = Term(core_->body())) {
      lets_.push_back(core_);
    }
  }

  absl::StatusOr<Term> Run() {
    if (IsEndless(loop_->span()))
      return absl::FailedPreconditionError("the number of steps depends on data");
    const bool folds = loop_->op == Op::kFold;
    const auto can_leave = [&](const Term& part, size_t lets) {
      return !folds || !Mentions(UnderLets(part, lets), loop_->accumulator());
    };
    const bool has_halves = core_->op == Op::kPair || (!folds && core_->op == Op::kZip);
    for (size_t i = 0; i < lets_.size(); ++i) {
      const Term& value = lets_[i]->args[0];
      if ((HasVisibleLoop(value) || (!has_halves && i + 1 == lets_.size())) && can_leave(value, i))
        return LetFirst(i);
    }
    if (has_halves) return folds ? FoldByHalves() : MapByHalves();
    const Term inner = FirstLoopIn(core_);
    if (inner && inner != core_ && can_leave(inner, lets_.size())) {
      const Term value = MakeVar(fresh_(), inner->type);
      lets_.push_back(MakeLet(value->var, inner, ReplaceNode(core_, inner.get(), value)));
      core_ = lets_.back()->body();
      return LetFirst(lets_.size() - 1);
    }
    return absl::FailedPreconditionError(
        folds
            ? absl::StrCat("all of each step goes into ", array_, ", which the next one reads")
            : "its steps have no two parts, such as a `let` and its body, or the halves of a pair");
  }

 private:
  // `term` under those of the lets from `begin` to `end` that it needs.
  Term UnderLets(Term term, size_t end, size_t begin = 0) const {
    for (size_t i = end; i-- > begin;) {
      const Node& let = *lets_[i];
      if (Mentions(term, let.bound())) term = MakeLetLike(let, let.bound(), let.args[0], term);
    }
    return term;
  }

  Term MapOf(const Head& head, const Term& body) {
    return Substitute(MakeLoop(head, loop_->bound(), body), {}, fresh_);
  }

  Term LetFirst(size_t at) {
    const Node& let = *lets_[at];
    const Term& value = let.args[0]->op == Op::kStore ? let.args[0]->args[0] : let.args[0];
    Head head = {
        .op = Op::kGenerate, .sizes = loop_->sizes, .loop = {.origin = loop_->loop.origin}};
    if (loop_->op != Op::kFold) head.loop = loop_->loop;
    // Or the back end would fuse the two again.
    head.loop.kind = std::max(head.loop.kind, LoopKind::kSeq);
    const Term each = MapOf(head, UnderLets(value, at));
    const Term all = MakeVar(fresh_(), each->type);
    const Term rest =
        UnderLets(InlineReads(UnderLets(core_, lets_.size(), at + 1), let.bound(),
                              Slice(all, {Size::Index(loop_->bound())}, fresh_), fresh_),
                  at);
    return MakeLet(all->var, each, MakeTerm(second_, WithBody(loop_, rest)->args), let.name);
  }

  Term MapByHalves() {
    int axis = core_->op == Op::kZip ? core_->axis : -1;
    if (loop_->op == Op::kGenerate) ++axis;
    return MakeTyped({.op = Op::kZip, .axis = axis},
                     {MapOf(*loop_, UnderLets(core_->args[0], lets_.size())),
                      MapOf(second_, UnderLets(core_->args[1], lets_.size()))});
  }

  // The fold over one half of the accumulator, or null if its steps read the other.
  Term HalfFold(Head head, Op half, const Term& init, const Term& step) {
    const Term own = MakeVar(fresh_(), init->type);
    const Term other =
        MakeVar(fresh_(), half == Op::kFst ? loop_->type.second() : loop_->type.first());
    const Term state =
        MakeOp(Op::kPair, half == Op::kFst ? std::vector{own, other} : std::vector{other, own});
    const Term body = InlineReads(step, loop_->accumulator(), state, fresh_);
    if (Mentions(body, other->var)) return nullptr;
    head.loop.scans = false;
    return Substitute(MakeFold(std::move(head), init, loop_->bound(), own->var, body), {}, fresh_);
  }

  absl::StatusOr<Term> FoldByHalves() {
    Bindings lets(fresh_);
    Term start = lets.Float(loop_->args[0]);
    if (start->op != Op::kPair) start = lets.Bind(start);
    const Term first_step = UnderLets(core_->args[0], lets_.size());
    const Term result = MakeVar(fresh_(), first_step->type);
    Term second_step = core_->args[1];
    const auto next = std::ranges::find_if(lets_, [&](const Term& let) {
      return core_->args[0]->op == Op::kVar && let->bound() == core_->args[0]->var;
    });
    if (next != lets_.end()) {
      const auto at = static_cast<size_t>(next - lets_.begin());
      second_step = UnderLets(InlineReads(UnderLets(second_step, lets_.size(), at + 1),
                                          (*next)->bound(), result, fresh_),
                              at);
    } else {
      second_step = UnderLets(second_step, lets_.size());
    }
    const bool is_last =
        next != lets_.end() && first_step->op == Op::kLet && first_step->body() == core_->args[0];
    const Term first = HalfFold(*loop_, Op::kFst, Project(Op::kFst, start, fresh_),
                                is_last ? first_step->args[0] : first_step);
    const Term second = HalfFold(second_, Op::kSnd, Project(Op::kSnd, start, fresh_), second_step);
    if (!first || !second) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the ", first ? "second" : "first", " half of each step reads the other half of ", array_,
          " from the step before, at the distance 1"));
    }
    if (const Lead lead = LeadOf(*first, second, result->var, where_.conditions); lead.is_ahead) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the second half of each step reads a part of ", array_, " that the first overwrites ",
          lead.steps ? absl::StrCat("at the distance ", *lead.steps) : "in later steps"));
    }
    const bool is_read = Mentions(second, result->var);
    Term first_loop = WithoutFilling(first);
    if (is_read && first_loop != first && first->loop.kind == LoopKind::kPlain)
      first_loop = Lower(first_loop, {.kind = LoopKind::kSeq});
    const Term pair = MakeOp(Op::kPair, {is_read ? result : first_loop, WithoutFilling(second)});
    return lets.Around(is_read ? MakeLet(result->var, first_loop, pair) : pair);
  }

  const Whereabouts& where_;
  Fresh& fresh_;
  std::string array_;
  Term loop_;
  Head second_;
  std::vector<Term> lets_;  // with which the body starts
  Term core_;               // what stands below them
};

}  // namespace

absl::StatusOr<Term> Fission(LoopId loop, LoopId second, const Whereabouts& where) {
  const Term found = FindLoop(where.whole, loop);
  if (!found) return absl::FailedPreconditionError("there is no such loop");
  SKETCHSAT_ASSIGN_OR_RETURN(const Term two, Divider(found, second, where).Run());
  const Node* old = found.get();
  Term replacement = two;
  Walk(where.whole, [&](const Term& x) {
    if (x->op == Op::kLet && x->args[0] == found && x->name.empty() && !x->binds_operand) {
      old = x.get();
      replacement = WithoutCopies(*x, two, where.fresh);
    }
    return old == found.get();
  });
  return ReplaceNode(where.whole, old, Substitute(replacement, {}, where.fresh));
}

}  // namespace sketchsat::loops
