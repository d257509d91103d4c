// Finds the part of a term that an extern computes, and puts a call around it.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/calls.h"
#include "sketchsat/schedule/calls/match.h"
#include "sketchsat/schedule/calls/plain.h"
#include "sketchsat/schedule/chains.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/loop_rules.h"
#include "sketchsat/schedule/loops/mirror.h"

namespace sketchsat::calls {
namespace {

// Larger elements are not searched for their parts, each of which would be matched whole.
constexpr int64_t kMostNodesSearched = 500;

bool HasCall(const Term& term) {
  return Any(term, [](const Node& x) { return x.op == Op::kCall; });
}

class CallFinder {
 public:
  CallFinder(const ExternRef& callee, Pending pending, Fresh& fresh)
      : callee_(callee), pending_(pending), fresh_(fresh) {}

  absl::StatusOr<Term> Find(const Term& term) && {
    const int rank = callee_->pattern->type.rank();
    if (term->type.rank() != rank) {
      return absl::FailedPreconditionError(
          absl::StrCat("its result has ", rank, rank == 1 ? " dimension" : " dimensions",
                       ", and that of these loops ", term->type.rank()));
    }
    element_ = term;
    for (; element_->op == Op::kGenerate && element_->step() == 1;
         element_ = Term(element_->body())) {
      maps_.push_back(element_);
    }
    Offer(term, /*is_reached=*/true, [](const Term& call) { return call; });
    if (element_->type.is_scalar() && term->nodes <= kMostNodesSearched) {
      element_ = WithNeutralStarts(Substitute(element_, {}, fresh_), fresh_);
      OfferParts(element_, nullptr);
    }
    if (best_) return best_;
    return absl::FailedPreconditionError(
        miss_.why.empty() ? "these loops hold a buffer, or are too large to be matched"
                          : miss_.why);
  }

 private:
  // The first match that copies least wins, so a part wins only if it spares a copy.
  void Offer(const Term& loops, bool is_reached, absl::FunctionRef<Term(const Term&)> around,
             const Term& matched = nullptr) {
    if ((best_ && copies_ == 0) || HasCall(loops)) return;
    const Term plain = Plain(matched ? matched : loops, fresh_);
    std::optional<Match> match =
        plain ? MatchPattern(*callee_, plain, is_reached, pending_, fresh_, miss_) : std::nullopt;
    if (!match || (best_ && match->copies >= copies_)) return;
    match->arguments.insert(match->arguments.begin(), Substitute(loops, {}, fresh_));
    best_ = around(MakeTyped({.op = Op::kCall, .name = callee_->name(), .callee = callee_},
                             std::move(match->arguments), loops->place));
    copies_ = match->copies;
  }

  // `test` says, if it is not null, in which steps of the maps the program computes `part`.
  void OfferParts(const Term& part, const Term& test) {
    const bool is_bound_here =
        std::ranges::any_of(lets_, [&](VarId x) { return Mentions(part, x); });
    // A node without variables may stand in several places, and not all of them under the test.
    const bool is_own = !test || part->last_var >= 0;
    const bool is_whole = part == element_ && maps_.empty();
    if (part->type.is_scalar() && !part->args.empty() && !IsPath(part) && !is_bound_here &&
        is_own && !is_whole) {
      const Term masked = test ? MakeOp(Op::kIf, {test, part, ZeroOf(part->type, fresh_)}) : part;
      Offer(
          Mapped(masked), !test, [&](const Term& call) { return WithRest(part, call); },
          Mapped(part));
    }
    if (part->op == Op::kIf && Margin(*part->args[0])) {
      const auto with = [&](const Term& x) { return test ? MakeOp(Op::kAnd, {test, x}) : x; };
      const Size margin = Margin(*part->args[0]).value_or(0);
      OfferParts(part->args[1], with(AtMost(0, margin)));
      OfferParts(part->args[2], with(AtMost(margin, -1)));
    } else if (part->op == Op::kLet) {
      OfferParts(part->args[0], test);
      lets_.push_back(part->bound());
      OfferParts(part->body(), test);
    } else if (IsArithmetic(part->op) || part->op == Op::kIf) {
      for (const Term& arg :
           std::span(part->args).first(Branches(part->op) ? 1 : part->args.size())) {
        OfferParts(arg, test);
      }
    }
  }

  // The maps around another element, each for the next dimension.
  Term Mapped(Term element) const {
    for (size_t i = maps_.size(); i-- > 0;) {
      Head map = *maps_[i];
      map.axis = 0;
      element = MakeLoop(std::move(map), maps_[i]->bound(), std::move(element));
    }
    return element;
  }

  // The whole term, with the result of the call read in the place of `part`.
  Term WithRest(const Term& part, const Term& call) const {
    if (maps_.empty()) return ReplaceNode(element_, part.get(), call);
    std::vector<Size> indices;
    indices.reserve(maps_.size());
    for (const Term& map : maps_) indices.push_back(Size::Index(map->bound()));
    const Term result = MakeVar(fresh_(), call->type);
    Term rest = ReplaceNode(element_, part.get(), MakeAt(result, indices));
    for (size_t i = maps_.size(); i-- > 0;)
      rest = loops::Mirror(*maps_[i], maps_[i]->bound(), rest);
    if (rest->loop.auxiliary) rest = InLanes(rest, fresh_);
    return MakeLet(result->var, call, Substitute(rest, {}, fresh_));
  }

  const ExternRef& callee_;
  Pending pending_;
  Fresh& fresh_;
  std::vector<Term> maps_;  // of the term, outermost first
  Term element_;            // what stands inside them
  std::vector<VarId> lets_;
  Term best_;
  int copies_ = 0;
  Miss miss_;
};

}  // namespace

absl::StatusOr<Term> Call(const Term& term, const ExternRef& callee, Fresh& fresh,
                          Pending pending) {
  return CallFinder(callee, pending, fresh).Find(term);
}

}  // namespace sketchsat::calls
