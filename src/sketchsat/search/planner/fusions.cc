// Plans loops that several nests of the program are to share.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/loops/reshaping.h"
#include "sketchsat/search/planner/accept.h"
#include "sketchsat/search/planner/reshapes.h"

namespace sketchsat::planner {
namespace {

// Each nest may have a map for a shared fold, so the readings double with each.
constexpr size_t kMostNestsFused = 5;
// Each is compared with each other, to find those that are alike.
constexpr size_t kMostNestsCompared = 8;

// Fuses the two, with the shift that it takes.
absl::Status FuseWithShift(Draft& draft, LoopId first, LoopId second) {
  Fresh fresh(draft.term());
  const std::optional<int64_t> shift =
      loops::ShiftForFusion(first, second, {draft.term(), draft.start().conditions, fresh});
  if (shift > 0) draft.Try(moves::Shift{second, *shift});
  return draft.Make(moves::Fuse{first, second});
}

// Gives a loop that fusion has made the kind that the sketch asks for.
bool RunAsWanted(Draft& draft, LoopId id, const Sketch& wanted) {
  draft.Assign(id, wanted);
  const LoopInfo& how = wanted->loop;
  return how.kind <= LoopKind::kSeq || draft.Make(moves::Lower{id, how.kind, how.dimension}).ok();
}

// Loops of the sketch that several nests are to share, and where they stand in it.
struct Sharing {
  WantedNest around;  // the sketch without them and those nests
  size_t place = 0;   // of the nests among its parts
  std::vector<Sketch> loops;
  std::vector<WantedNest> nests;
  bool lists_nests = true;  // or else the sketch has just one
};

// One reading of the shared loops: as loops that each nest has for itself, which are then fused.
class SharedLoops {
 public:
  // The nests whose bits are set in `maps` have maps for the shared folds.
  SharedLoops(const Sharing& wanted, size_t maps, bool keeps_counts)
      : wanted_(wanted), is_as_written_(keeps_counts && wanted.lists_nests), apart_(wanted.around) {
    for (size_t nest = 0; nest < wanted.nests.size(); ++nest) {
      std::vector<Sketch>& own = copies_.emplace_back();
      for (const Sketch& loop : wanted.loops) {
        auto copy = std::make_shared<SketchNode>(
            *PlainLoop(loop, loop->op == Op::kMap || (maps >> nest & 1U) != 0, keeps_counts));
        // A fused loop goes by the name of the first.
        if (nest > 0) copy->name.clear();
        own.push_back(std::move(copy));
      }
      WantedNest& part = *apart_.parts.insert(
          apart_.parts.begin() + static_cast<ptrdiff_t>(wanted.place + nest), wanted.nests[nest]);
      part.loops.insert(part.loops.begin(), own.begin(), own.end());
      for (WantedStore& store : part.stores) store.level += own.size();
    }
  }

  std::vector<Draft> Plan(const Draft& start) const {
    std::vector<Draft> fused;
    for (Draft& draft : RealizeQuietly(start, apart_)) {
      // A map of partial results is no reading of a loop that the sketch calls a fold.
      if (IsRegrouped(draft) || !FuseAll(draft)) continue;
      draft.IdentifyLoops();
      if (HasSketch(draft)) {
        fused.push_back(std::move(draft));
      } else {
        Complain(draft, wanted_.loops[0],
                 absl::StrCat("the nests can share their loops only as in `",
                              NestText(draft.term()), "`"),
                 "where one nest reads what earlier steps of another have made, they share a "
                 "`reduceSeq`, which is longer by any shift");
      }
    }
    return fused;
  }

 private:
  // The first reading has the nests in the program's order, and so the most telling complaint.
  void Complain(const Draft& draft, const Sketch& loop, const std::string& cause,
                std::string fix = {}) const {
    if (is_as_written_ && !draft.context().obstacle.cause.starts_with("the nests can"))
      Blame(draft, loop, cause, std::move(fix));
  }

  bool IsRegrouped(const Draft& draft) const {
    for (const std::vector<Sketch>& own : copies_) {
      for (const Sketch& copy : own) {
        const Term loop = FindLoop(draft.term(), LoopMadeFor(draft, copy));
        const auto combines = [&](const Node& x) {
          return x.op == Op::kFold && x.loop.auxiliary && IdOf(x) == IdOf(*loop);
        };
        if (!loop || Any(draft.term(), combines)) return true;
      }
    }
    return false;
  }

  bool FuseAll(Draft& draft) const {
    for (size_t level = 0; level < wanted_.loops.size(); ++level) {
      const Sketch& shared = wanted_.loops[level];
      const LoopId first = LoopMadeFor(draft, copies_[0][level]);
      for (size_t nest = 1; nest < copies_.size(); ++nest) {
        const absl::Status made =
            FuseWithShift(draft, first, LoopMadeFor(draft, copies_[nest][level]));
        if (made.ok()) continue;
        Complain(draft, shared, absl::StrCat("the nests cannot share this loop: ", made.message()));
        return false;
      }
    }
    for (size_t level = 0; level < wanted_.loops.size(); ++level) {
      if (!RunAsWanted(draft, LoopMadeFor(draft, copies_[0][level]), wanted_.loops[level]))
        return false;
    }
    return true;
  }

  const Sharing& wanted_;
  // If not, it is too much of a guess to be blamed for the sketch.
  bool is_as_written_;
  WantedNest apart_;
  std::vector<std::vector<Sketch>> copies_;  // of the shared loops, for each nest
};

std::vector<Draft> Shared(const Draft& draft, const Sharing& wanted) {
  const size_t nests = wanted.nests.size();
  if (wanted.loops.empty() || nests < 2 || nests > kMostNestsFused) return {};
  const bool has_folds = std::ranges::count(wanted.loops, Op::kReduce, &SketchNode::op) > 0;
  for (const bool keeps_counts : {true, false}) {
    for (size_t maps = 0; maps < (has_folds ? size_t{1} << nests : 1); ++maps) {
      std::vector<Draft> fused = SharedLoops(wanted, maps, keeps_counts).Plan(draft);
      if (!fused.empty()) return fused;
    }
  }
  return {};
}

// The number of loops that all the chains are in.
size_t CommonDepth(std::span<const Chain> chains) {
  size_t depth = chains[0].loops.size();
  for (const Chain& chain : chains) {
    const auto apart = std::ranges::mismatch(chain.loops, chains[0].loops).in1;
    depth = std::min<size_t>(depth, apart - chain.loops.begin());
  }
  return depth;
}

// Fuses the first two plain loops that have one range, stay of their kind, and need no shift.
// `made` are those that earlier fusions have made.
bool FuseTwoAlike(Draft& draft, LoopPairTest is_wanted, std::vector<LoopId>& made) {
  const auto is_plain = [&](const Node& x) {
    return x.loop.kind == LoopKind::kPlain || std::ranges::count(made, IdOf(x)) > 0;
  };
  const std::vector<Chain> chains = draft.ChainsIn(draft.term());
  for (auto first = chains.begin(); first != chains.end(); ++first) {
    for (auto second = first + 1; second != chains.end(); ++second) {
      const auto [a, b] = std::ranges::mismatch(first->loops, second->loops);
      if (a == first->loops.end() || b == second->loops.end() || (*a)->op != (*b)->op ||
          (*a)->sizes != (*b)->sizes || !is_plain(**a) || !is_plain(**b) ||
          (a == first->loops.begin() && !is_wanted(*a, *b))) {
        continue;
      }
      Draft fused = draft;
      if (!fused.Try(moves::Fuse{IdOf(**a), IdOf(**b)}) ||
          FindLoop(fused.term(), IdOf(**a))->op != (*a)->op) {
        continue;
      }
      fused.IdentifyLoops();
      made.push_back(IdOf(**a));
      draft = std::move(fused);
      return true;
    }
  }
  return false;
}

}  // namespace

bool FuseAlike(Draft& draft, size_t nests, LoopPairTest is_wanted) {
  std::vector<LoopId> made;
  if (draft.ChainsIn(draft.term()).size() > kMostNestsCompared) return false;
  while (draft.ChainsIn(draft.term()).size() > nests && FuseTwoAlike(draft, is_wanted, made)) {
  }
  return !made.empty();
}

std::vector<Draft> FuseSurplusNests(const Draft& draft, const WantedNest& wanted) {
  const size_t nests = CountChains(wanted);
  Draft form = draft;
  const auto any = [](const Term& /*first*/, const Term& /*second*/) { return true; };
  if (!wanted.stores.empty() || !FuseAlike(form, nests, any) ||
      form.ChainsIn(form.term()).size() > nests) {
    return {};
  }
  return RealizeQuietly(form, wanted);
}

std::vector<Draft> FuseLoops(const Draft& draft, const WantedNest& wanted) {
  const std::vector<Chain> chains = draft.ChainsIn(draft.term());
  if (chains.size() < 2) return {};
  // The program's nests may share the first loops already, such as one over time.
  const size_t common = CommonDepth(chains);
  if (common < wanted.loops.size()) {
    const auto is_inside = [&](const WantedStore& x) { return x.level > common; };
    if (std::ranges::any_of(wanted.stores, is_inside)) return {};
    const auto rest = wanted.loops.begin() + static_cast<ptrdiff_t>(common);
    Sharing all = {.around = {.loops = {wanted.loops.begin(), rest}, .stores = wanted.stores},
                   .loops = {rest, wanted.loops.end()},
                   .nests = wanted.parts,
                   .lists_nests = !wanted.parts.empty()};
    if (!all.lists_nests) all.nests.assign(chains.size(), {.stores = {}});
    return Shared(draft, all);
  }
  for (size_t i = 0; i < wanted.parts.size(); ++i) {
    const WantedNest& part = wanted.parts[i];
    if (!part.stores.empty()) continue;
    Sharing some = {wanted, i, part.loops, part.parts};
    some.around.parts.erase(some.around.parts.begin() + static_cast<ptrdiff_t>(i));
    std::vector<Draft> drafts = Shared(draft, some);
    if (!drafts.empty()) return drafts;
  }
  return {};
}

}  // namespace sketchsat::planner
