#include "sketchsat/search/planner/arrange.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"

namespace sketchsat::planner {
namespace {

using Order = std::vector<LoopId>;

ptrdiff_t Rank(const Order& order, LoopId id) {
  return std::find(order.begin(), order.end(), id) - order.begin();
}

Order IdsOf(std::span<const Term> loops) {
  Order ids;
  for (const Term& loop : loops) ids.push_back(IdOf(*loop));
  return ids;
}

// Whether `some` stand among `all` in this order.
bool IsInOrder(const Order& some, const Order& all) {
  return std::ranges::is_sorted(some, {}, [&](LoopId id) { return Rank(all, id); });
}

bool WasFold(const PlannedLoop& loop) { return loop.is_partial || !loop.is_map; }

class Arranger {
 public:
  Arranger(Draft& draft, const Plan& plan) : draft_(draft), plan_(plan), ids_(plan.Ids()) {}

  bool Run() {
    MergeReductions();
    return SplitAll() && Lower() && Regroup() && Lower() && Sort(ids_);
  }

  Obstacle obstacle;

 private:
  std::vector<Term> Loops() const { return FindLoops(draft_.term(), ids_); }

  // Nested sums share one accumulator, if any loop is to move across them.
  void MergeReductions() {
    // A loop that a sequence shares may have been split already.
    Order sources = plan_.Sources();
    std::erase_if(sources, [&](LoopId id) { return !FindLoop(draft_.term(), id); });
    const Order now = IdsOf(FindLoops(draft_.term(), sources));
    const auto by_source = [&](const PlannedLoop& loop) {
      return std::ranges::count(now, loop.source) > 0 ? Rank(now, loop.source) : -1;
    };
    if (std::ranges::is_sorted(plan_.loops, {}, by_source) &&
        std::ranges::none_of(plan_.loops, &PlannedLoop::is_partial)) {
      return;
    }
    for (const LoopId id : now) {
      while (draft_.Try(moves::MergeReductions{id})) {
      }
    }
  }

  bool SplitAll() {
    for (LoopId loop : plan_.Sources()) {
      const LoopId source = loop;
      for (; plan_.SplitOf(loop) != nullptr; loop = plan_.SplitOf(loop)->pieces.inner) {
        const moves::Split& split = *plan_.SplitOf(loop);
        if (!FindLoop(draft_.term(), split.pieces.outer) && !Make(split, source)) return false;
      }
    }
    return true;
  }

  bool Lower() {
    return std::ranges::all_of(Loops(), [&](const Term& loop) {
      const auto move = plan_.loops[plan_.Position(IdOf(*loop))].LoweringOf(*loop);
      return !move || Make(*move, move->loop);
    });
  }

  // Puts the folds in their order, and makes the maps of partial results.
  bool Regroup() {
    const Draft before = draft_;
    // Partial results last through as many of the folds around them as they can pass.
    Order folds = FoldOrder(plan_);
    for (size_t fixed = 1; !SortFolds(folds);) {
      draft_ = before;
      const Order failed = folds;
      while (folds == failed && fixed <= failed.size()) folds = FoldOrder(plan_, fixed++);
      if (folds == failed) return false;
    }
    Order partial;
    for (const PlannedLoop& loop : plan_.loops) {
      if (loop.is_partial) partial.push_back(loop.id);
    }
    // Only the first piece can do without flags, and the innermost has the most to gain.
    const auto needs_flags = [](const Term& x) { return x->loop.commutative && !x->loop.scans; };
    if (std::ranges::any_of(Loops(), needs_flags)) std::reverse(partial.begin(), partial.end());
    return std::ranges::all_of(partial,
                               [&](LoopId id) { return Make(moves::PartialResults{id}, id); });
  }

  // Folds can change places only where their accumulators are single elements, so the maps among
  // and below them move out first.
  bool SortFolds(const Order& folds) {
    Order order = IdsOf(Loops());
    size_t settled = 0;
    const auto first = std::ranges::find_if(order, [&](LoopId id) {
      const PlannedLoop& loop = plan_.loops[plan_.Position(id)];
      return WasFold(loop) && (loop.is_partial || id != folds[settled++]);
    });
    // The maps of a table's rows cannot move out, and need not.
    const auto fills_table = [&] { return HasUpdateBesideScans(FindLoop(draft_.term(), *first)); };
    if (first == order.end() || (IsInOrder(folds, order) && fills_table())) return true;
    std::sort(first, order.end(), [&](LoopId a, LoopId b) {
      const auto key = [&](LoopId id) {
        const int position = plan_.Position(id);
        const bool is_fold = WasFold(plan_.loops[position]);
        return std::pair<bool, ptrdiff_t>(is_fold, is_fold ? Rank(folds, id) : position);
      };
      return key(a) < key(b);
    });
    return Sort(order);
  }

  // Maps are ordered before folds are lifted, so that the loops that start an accumulator come out
  // in the order of those that fill it. The lowest number goes first.
  static int Turn(const Head& outer, const Head& inner) {
    if (outer.op == Op::kFold) return inner.op == Op::kFold ? 2 : 1;
    return inner.op == Op::kFold ? 3 : 0;
  }

  // A bubble sort, by interchanges of neighbours.
  bool Sort(const Order& order) {
    for (;;) {
      const std::vector<Term> loops = Loops();
      if (loops.size() != order.size()) return Fail(order[0], "cannot be brought into this nest");
      const auto rank = [&](size_t i) { return Rank(order, IdOf(*loops[i])); };
      const auto turn = [&](size_t i) { return Turn(*loops[i - 1], *loops[i]); };
      size_t next = 0;
      for (size_t i = 1; i < loops.size(); ++i) {
        if (rank(i) < rank(i - 1) && (next == 0 || turn(i) < turn(next))) next = i;
      }
      if (next == 0) return true;
      if (!Swap(*loops[next - 1], IdOf(*loops[next]))) return false;
    }
  }

  // Fission first clears whatever stands between the two.
  bool Swap(const Node& outer, LoopId inner) {
    Draft attempt = draft_;
    absl::Status swapped;
    do {
      swapped = attempt.Make(moves::Swap{IdOf(outer), inner});
    } while (!swapped.ok() && attempt.Try(moves::Distribute{IdOf(outer), inner}));
    if (!swapped.ok()) {
      return Fail(inner,
                  absl::StrCat("cannot move outside `", LoopText(outer), "`: ", swapped.message()));
    }
    draft_ = std::move(attempt);
    return true;
  }

  bool Make(const moves::Move& move, LoopId blamed) {
    const absl::Status made = draft_.Make(move);
    return made.ok() || Fail(blamed, made.message());
  }

  bool Fail(LoopId id, absl::string_view problem) {
    const auto is_wanted = [](const PlannedLoop& loop) { return loop.wanted != nullptr; };
    auto blamed = std::ranges::find_if(plan_.loops, [&](const PlannedLoop& loop) {
      return is_wanted(loop) && (loop.id == id || loop.source == id);
    });
    if (blamed == plan_.loops.end()) blamed = std::ranges::find_if(plan_.loops, is_wanted);
    const Term loop = FindLoop(draft_.term(), id);
    obstacle = {.place = blamed == plan_.loops.end() ? Span{} : blamed->wanted->place,
                .cause = absl::StrCat(loop ? "`" + LoopText(*loop) + "`" : "a loop", " ", problem),
                .phase = Obstacle::Phase::kOrder,
                .closest = draft_.term()};
    return false;
  }

  Draft& draft_;
  const Plan& plan_;
  Order ids_;
};

}  // namespace

std::vector<LoopId> FoldOrder(const Plan& plan, size_t fixed) {
  Order order;
  size_t run_start = 0;  // of the folds that follow each other in `order`
  bool run_ended = false;
  for (const PlannedLoop& loop : plan.loops) {
    if (!WasFold(loop)) {
      run_ended |= loop.kind != LoopKind::kVec && loop.kind != LoopKind::kUnroll;
    } else if (order.size() < fixed) {
      order.push_back(loop.id);
      run_start = order.size();
      run_ended = false;
    } else if (loop.is_partial) {
      order.insert(order.begin() + static_cast<ptrdiff_t>(run_start++), loop.id);
    } else {
      if (std::exchange(run_ended, false)) run_start = order.size();
      order.push_back(loop.id);
    }
  }
  return order;
}

bool Unshare(Draft& draft, std::span<const LoopId> loops) {
  const Term before = draft.term();
  for (size_t i = loops.size(); i-- > 1;) {
    const auto is_shared = [&] {
      const std::vector<Term> pair = FindLoops(draft.term(), loops.subspan(i - 1, 2));
      return !pair.empty() && pair[0]->op != Op::kFold &&
             draft.ChainsIn(pair[0]).size() > draft.ChainsIn(pair[1]).size();
    };
    while (is_shared() && draft.Try(moves::Distribute{loops[i - 1], loops[i]})) {
    }
  }
  return draft.term() != before;
}

bool IsArranged(const Term& term, const Plan& plan) {
  const auto is_done = [](const Term& loop, const PlannedLoop& planned) {
    return IdOf(*loop) == planned.id && (loop->op != Op::kFold) == planned.is_map &&
           !planned.LoweringOf(*loop);
  };
  return std::ranges::equal(FindLoops(term, plan.Ids()), plan.loops, is_done);
}

std::optional<Obstacle> Arrange(Draft& draft, const Plan& plan) {
  if (IsArranged(draft.term(), plan)) return std::nullopt;
  Arranger arranger(draft, plan);
  return arranger.Run() ? std::nullopt : std::optional(std::move(arranger.obstacle));
}

}  // namespace sketchsat::planner
