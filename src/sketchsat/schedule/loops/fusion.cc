// Fusion of any two loops that stand side by side.

#include <algorithm>
#include <array>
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
#include "sketchsat/schedule/loops/reshaping.h"

namespace sketchsat::loops {
namespace {

absl::Status NoFusion(absl::string_view why) { return absl::FailedPreconditionError(why); }

bool Holds(const Term& term, LoopId id) { return FindLoop(term, id) != nullptr; }

// The smallest part of `term` that holds both loops.
Term CommonScope(const Term& term, LoopId a, LoopId b) {
  for (const Term& arg : term->args) {
    if (Holds(arg, a) && Holds(arg, b)) return CommonScope(arg, a, b);
  }
  return term;
}

// Whether it only rearranges, by loops that sketches do not see.
bool IsAuxiliaryCopy(const Term& term) {
  if (term->op == Op::kPair) return std::ranges::all_of(term->args, IsAuxiliaryCopy);
  if (term->op != Op::kGenerate && term->op != Op::kTiles) return IsPath(term);
  return term->loop.auxiliary && IsAuxiliaryCopy(term->body());
}

// A term as a list of definitions, in which each of two loops has one to itself, and a result.
class Definitions {
 public:
  struct Entry {
    Head let;
    VarId var;
    Term value;
  };

  Definitions(LoopId first, LoopId second, Fresh& fresh) : ids_{first, second}, fresh_(fresh) {}

  // Gives what is left of the term, whose binders must have numbers of their own.
  absl::StatusOr<Term> Take(const Term& term) {
    if (!HoldsEither(term)) return term;
    const bool is_one = IsVisible(*term) && std::ranges::count(ids_, IdOf(*term)) > 0;
    if (term->op == Op::kLet && !term->binds_operand) {
      SKETCHSAT_ASSIGN_OR_RETURN(Term value, Take(term->args[0]));
      entries.push_back({*term, term->bound(), std::move(value)});
      return Take(term->body());
    }
    std::vector<Term> args = term->args;
    for (size_t i = 0; i < args.size(); ++i) {
      if ((args[i]->op == Op::kLambda || (Branches(term->op) && i > 0)) && HoldsEither(args[i]))
        return NoFusion("they do not stand side by side, within the same loops and branches");
      SKETCHSAT_ASSIGN_OR_RETURN(args[i], Take(args[i]));
    }
    if (IsView(term->op) && std::ranges::all_of(args, IsAuxiliaryCopy))
      return AsAuxiliary(ViewAsCopy(*term, args, fresh_));
    if (!is_one) return WithArgs(term, std::move(args));
    entries.push_back({{.op = Op::kLet}, fresh_(), WithArgs(term, std::move(args))});
    return MakeVar(entries.back().var, term->type);
  }

  Entry Remove(LoopId id) {
    const auto found = std::ranges::find_if(
        entries, [&](const Entry& x) { return IsVisible(*x.value) && IdOf(*x.value) == id; });
    Entry entry = std::move(*found);
    entries.erase(found);
    return entry;
  }

  std::vector<Entry> entries;

 private:
  bool HoldsEither(const Term& term) const { return Holds(term, ids_[0]) || Holds(term, ids_[1]); }

  std::array<LoopId, 2> ids_;
  Fresh& fresh_;
};

// One loop that does the work of two, and their results as copies from its own.
struct Fused {
  Term loop;
  Term first;
  Term second;
};

class Fusion {
 public:
  Fusion(LoopId first, LoopId second, const Whereabouts& where)
      : first_id_(first), second_id_(second), where_(where), fresh_(where.fresh) {
    for (const Condition& condition : where.conditions) facts_.Assume(condition.size);
  }

  // Sorts what stands around the loops into what comes before both, and what after.
  absl::Status Prepare() {
    const Term written = FindLoop(where_.whole, first_id_);
    if (!written || !Holds(where_.whole, second_id_) || first_id_ == second_id_)
      return NoFusion("there are no two such loops");
    array_ = NameOfResult(where_.whole, *written);
    scope_ = CommonScope(where_.whole, first_id_, second_id_);
    Definitions all(first_id_, second_id_, fresh_);
    SKETCHSAT_ASSIGN_OR_RETURN(result_, all.Take(Substitute(scope_, {}, fresh_)));
    first_ = all.Remove(first_id_);
    second_ = all.Remove(second_id_);
    if (IsEndless(first_.value->span()) || IsEndless(second_.value->span()))
      return NoFusion("the number of steps depends on data");

    std::vector<VarId> late = {first_.var, second_.var};
    for (auto entry = all.entries.begin(); entry != all.entries.end(); ++entry) {
      const auto is_read = [&](VarId var) { return Mentions(entry->value, var); };
      if (std::ranges::none_of(late, is_read)) {
        before_.push_back(*entry);
      } else if (IsAuxiliaryCopy(entry->value)) {
        for (auto& later : std::span(entry + 1, all.entries.end())) Inline(*entry, later.value);
        for (Term* term : {&first_.value, &second_.value, &result_}) Inline(*entry, *term);
      } else {
        late.push_back(entry->var);
        after_.push_back(*entry);
      }
    }
    const auto first_reads = [&](VarId var) { return Mentions(first_.value, var); };
    if (std::ranges::any_of(late, first_reads))
      return NoFusion("the first depends on the second, so they must be named the other way round");
    for (const Definitions::Entry& entry : after_) {
      if (!Mentions(second_.value, entry.var)) continue;
      const std::string between = entry.let.name.empty() ? "a value" : "`" + entry.let.name + "`";
      return NoFusion(absl::StrCat("the second reads ", between, ", which is computed from ",
                                   array_, " only once the first has ended"));
    }
    if (second_.value->op == Op::kFold && Mentions(second_.value->args[0], first_.var))
      return NoFusion(
          absl::StrCat("the second starts from ", array_, ", which is not yet finished"));
    return absl::OkStatus();
  }

  absl::StatusOr<Lead> LeadOfSecond() {
    if (!Mentions(second_.value, first_.var)) return Lead{.steps = 0};
    const Term& first = first_.value;
    if (first->op == Op::kFold) return LeadOf(*first, second_.value, first_.var, where_.conditions);
    Head plain = *first;
    plain.loop = {};
    SKETCHSAT_ASSIGN_OR_RETURN(const Term filling, AsFilling(MakeTerm(plain, first->args), fresh_));
    const Term steps = MakeVar(fresh_(), filling->type);
    return LeadOf(*filling, ReadingSteps(steps), steps->var, where_.conditions);
  }

  absl::StatusOr<Term> Run() {
    SKETCHSAT_ASSIGN_OR_RETURN(const Lead lead, LeadOfSecond());
    if (lead.is_ahead && !lead.steps) {
      return NoFusion(absl::StrCat("the second reads ", array_,
                                   " at any distance ahead of the step that writes it"));
    }
    if (lead.is_ahead) {
      return NoFusion(absl::StrCat("the second reads ", array_,
                                   " ahead of the step that writes it, ", "at the distance ",
                                   *lead.steps, "; shift it by that first"));
    }
    const VarId both = fresh_();
    std::optional<Fused> fused = AsOneMap(both);
    if (!fused) {
      SKETCHSAT_ASSIGN_OR_RETURN(fused, AsOneFold(both));
    }
    Term term = Under(after_, result_);
    if (fused->first) term = InlineReads(term, first_.var, fused->first, fresh_);
    term = InlineReads(term, second_.var, fused->second, fresh_);
    term = Under(before_, MakeLet(both, fused->loop, term));
    return ReplaceNode(where_.whole, scope_.get(), Substitute(term, {}, fresh_));
  }

 private:
  void Inline(const Definitions::Entry& entry, Term& term) {
    term = InlineReads(term, entry.var, entry.value, fresh_);
  }

  static Term Under(std::span<const Definitions::Entry> entries, Term term) {
    for (size_t i = entries.size(); i-- > 0;)
      term = MakeLetLike(entries[i].let, entries[i].var, entries[i].value, term);
    return term;
  }

  // The second loop, with the first one's result taken from its stacked steps.
  Term ReadingSteps(const Term& steps) {
    return InlineReads(second_.value, first_.var, Unstacked(*first_.value, steps, fresh_), fresh_);
  }

  // A range that has the steps of both.
  Head CommonRange(Op op) const {
    const Node& a = *first_.value;
    const Node& b = *second_.value;
    const auto longer = [&](const Size& x, const Size& y) { return facts_.Simplify(Max(x, y)); };
    Head head = {.op = op, .sizes = a.sizes, .loop = {.origin = a.loop.origin}};
    if (a.step() != b.step()) {
      head.sizes = {longer(a.trips(), b.trips()), 1, longer(a.count(), b.count())};
    } else if (a.sizes != b.sizes) {
      head.sizes = {longer(a.span(), b.span()), a.step(), longer(a.limit(), b.limit())};
    }
    return head;
  }

  // `step` of `loop` as the step `index` of the range, and `idle` where the loop has no such step.
  Term StepAt(const Node& loop, const Head& range, VarId index, const Term& step,
              const Term& idle) {
    const Term own = Substitute(step, {.indices = {{loop.bound(), Size::Index(index)}}}, fresh_);
    if (range.count() == loop.count()) return own;
    const Term test = AtMost(loop.step() * Size::Index(index) + 1, loop.limit());
    return MakeOp(Op::kIf, {test, own, idle ? idle : ZeroOf(own->type, fresh_)});
  }

  // The body of the second map with `own` for the first one's step, if it reads no other; else
  // null.
  Term ReadingOwnStep(const Term& own) {
    const Term steps = MakeVar(fresh_(), Stacked(first_.value)->type);
    const Term second = ReadingSteps(steps);
    for (const Touch& read : ReadsOf(second, steps->var)) {
      Constraints there(where_.conditions);
      read.Describe(there);
      if (read.part.empty()) return nullptr;
      const Size gap = read.part[0].index - Size::Index(second->bound());
      if (there.MayHoldWith(gap - 1) || there.MayHoldWith(-gap - 1)) return nullptr;
    }
    return MapReads(second->body(), steps->var,
                    [&](const Term& path) { return Follow(path, 1, own, fresh_); });
  }

  // Nothing unless both are maps, and the second reads only the same step of the first.
  std::optional<Fused> AsOneMap(VarId both) {
    const Node& a = *first_.value;
    const Node& b = *second_.value;
    if (a.op == Op::kFold || b.op == Op::kFold) return std::nullopt;
    const Term own = MakeVar(fresh_(), a.body()->type);
    const Term reader = ReadingOwnStep(own);
    if (!reader) return std::nullopt;

    Head head = CommonRange(Op::kGenerate);
    const LoopInfo& how = a.loop.kind > LoopKind::kSeq ? a.loop : b.loop;
    // A plain map would be fused into the copies that take its result apart.
    head.loop.kind = std::max(how.kind, LoopKind::kSeq);
    head.loop.dimension = how.dimension;
    const VarId index = fresh_();
    const Term first = StepAt(a, head, index, a.body(), nullptr);
    const Term second = StepAt(b, head, index, reader, nullptr);
    const bool is_read = Mentions(second, own->var);
    const auto loop_of = [&](const Term& body) {
      const std::string name = own->type.HasArray() ? FirstName() : "";
      return MakeLoop(head, index, is_read ? MakeLet(own->var, first, body, name) : body);
    };
    const auto copy_of = [&](const Term& path) { return AsAuxiliary(Copied(path)); };

    if (is_read && a.sizes == b.sizes && !Mentions(Under(after_, result_), first_.var)) {
      std::tie(head.op, head.axis) = std::pair(b.op, b.axis);
      return Fused{loop_of(second), nullptr, copy_of(MakeVar(both, b.type))};
    }
    const Term& kept = is_read ? own : first;
    // Results of one shape are laid out as they were, with pairs for their elements.
    const int depth = a.axis + (a.op == Op::kTiles ? 1 : 0);
    if (depth > 0 && a.op == b.op && a.sizes == b.sizes && a.axis == b.axis &&
        HaveOneShape(a.type, b.type, a.axis + 1)) {
      std::tie(head.op, head.axis) = std::pair(a.op, a.axis);
      const Term loop = loop_of(MakeTyped({.op = Op::kZip, .axis = depth - 1}, {kept, second}));
      const Term pairs = MakeVar(both, loop->type);
      return Fused{loop, Halves(pairs, Op::kFst, a.axis + 1), Halves(pairs, Op::kSnd, a.axis + 1)};
    }
    const Term loop = loop_of(MakeOp(Op::kPair, {kept, second}));
    const auto half = [&](const Node& map, Op op) {
      const Term steps = MakeVar(fresh_(), Type::Array(map.trips(), map.body()->type));
      return InlineReads(Unstacked(map, steps, fresh_), steps->var,
                         Halves(MakeVar(both, loop->type), op, 1), fresh_);
    };
    return Fused{loop, half(a, Op::kFst), half(b, Op::kSnd)};
  }

  // The user's name for the first loop's array, or none.
  std::string FirstName() const {
    return array_.starts_with('`') ? array_.substr(1, array_.size() - 2) : "";
  }

  static bool HaveOneShape(const Type& a, const Type& b, int rank) {
    return rank == 0 ||
           (a.length() == b.length() && HaveOneShape(a.element(), b.element(), rank - 1));
  }

  // A copy of one half of each of the pairs that lie below `rank` dimensions.
  Term Halves(const Term& pairs, Op half, int rank) {
    if (rank == 0) return Project(half, pairs, fresh_);
    const auto row = [&](const Size& i) {
      return Halves(Slice(pairs, {i}, fresh_), half, rank - 1);
    };
    return Tabulate(pairs->type.length(), fresh_, row, {.auxiliary = true});
  }

  Term Copied(const Term& path) {
    return PartByPart({&path, 1}, fresh_, [](std::span<const Term> part) { return part[0]; });
  }

  absl::StatusOr<Fused> AsOneFold(VarId both) {
    const auto as_fold = [&](const Term& loop) -> absl::StatusOr<Term> {
      return loop->op == Op::kFold ? loop : AsFilling(loop, fresh_);
    };
    SKETCHSAT_ASSIGN_OR_RETURN(const Term a, as_fold(first_.value));
    const Term next = MakeVar(fresh_(), a->type);
    const bool first_folds = first_.value->op == Op::kFold;
    SKETCHSAT_ASSIGN_OR_RETURN(
        const Term b, as_fold(first_folds ? InlineReads(second_.value, first_.var, next, fresh_)
                                          : ReadingSteps(next)));
    const bool is_read = Mentions(b, next->var);

    Head head = CommonRange(Op::kFold);
    if (!is_read && a->sizes == b->sizes && !a->type.HasArray() && !b->type.HasArray()) {
      head.loop.associative = a->loop.associative && b->loop.associative;
      head.loop.commutative = a->loop.commutative && b->loop.commutative;
    }
    const VarId index = fresh_();
    const Type pair = Type::Pair(a->type, b->type);
    const Term state = MakeVar(fresh_(), pair);
    const auto step_of = [&](const Node& fold, Op half) {
      const Term own = MakeOp(half, {state});
      const Term step = Substitute(fold.body(), {.values = {{fold.accumulator(), own}}}, fresh_);
      return StepAt(fold, head, index, step, own);
    };
    const Term first = step_of(*a, Op::kFst);
    Term step = MakeOp(Op::kPair, {is_read ? next : first, step_of(*b, Op::kSnd)});
    if (is_read) step = MakeLet(next->var, first, step);

    const auto result_of = [&](const Term& loop, Op half) {
      const Term own = MakeOp(half, {MakeVar(both, pair)});
      return loop->op == Op::kFold ? AsAuxiliary(Copied(own)) : Unstacked(*loop, own, fresh_);
    };
    return Fused{
        MakeFold(head, MakeOp(Op::kPair, {a->args[0], b->args[0]}), index, state->var, step),
        result_of(first_.value, Op::kFst), result_of(second_.value, Op::kSnd)};
  }

  LoopId first_id_;
  LoopId second_id_;
  const Whereabouts& where_;
  Fresh& fresh_;
  Facts facts_;
  std::string array_;  // what messages call the first loop's result
  Term scope_;
  std::vector<Definitions::Entry> before_;
  Definitions::Entry first_{};
  Definitions::Entry second_{};
  std::vector<Definitions::Entry> after_;
  Term result_;
};

}  // namespace

absl::StatusOr<Term> Fuse(LoopId first, LoopId second, const Whereabouts& where) {
  Fusion fusion(first, second, where);
  SKETCHSAT_RETURN_IF_ERROR(fusion.Prepare());
  return fusion.Run();
}

std::optional<int64_t> ShiftForFusion(LoopId first, LoopId second, const Whereabouts& where) {
  Fusion fusion(first, second, where);
  if (!fusion.Prepare().ok()) return std::nullopt;
  return fusion.LeadOfSecond().value_or(Lead()).steps;
}

}  // namespace sketchsat::loops
