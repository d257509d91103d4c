// Plans tiles and wavefronts for folds of updates, skewed as far as their dependences need.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/schedule/loops/dependences.h"
#include "sketchsat/schedule/loops/reshaping.h"
#include "sketchsat/search/planner/accept.h"
#include "sketchsat/search/planner/reshapes.h"

namespace sketchsat::planner {
namespace {

constexpr int64_t kSteepestSkew = 8;

// Folds of updates that each hand their accumulator to the next, outermost first.
std::vector<LoopId> UpdatingFolds(const Chain& chain) {
  std::vector<LoopId> folds;
  for (const Term& loop : chain.loops) {
    const bool updates =
        loop->op == Op::kFold && !loop->loop.associative && HasUpdateBesideScans(loop);
    if (!updates) continue;
    folds.push_back(IdOf(*loop));
    if (!loops::InnerFold(*loop)) break;
  }
  return folds;
}

// Whether a dependence runs forwards along `outer` and backwards along `inner`.
bool RunsBackwards(const Draft& draft, LoopId outer, LoopId inner) {
  const Term fold = FindLoop(draft.term(), outer);
  const loops::Direction against[] = {{fold->bound(), 1}, {FindLoop(fold, inner)->bound(), -1}};
  return loops::FindDependence(*fold, against, draft.start().conditions).has_value();
}

// Skews the folds so little that no dependence runs backwards along any. They can then be tiled.
bool MakePermutable(Draft& draft, std::span<const LoopId> folds) {
  for (size_t inner = 1; inner < folds.size(); ++inner) {
    for (size_t outer = inner; outer-- > 0;) {
      const Draft straight = draft;
      for (int64_t factor = 1; RunsBackwards(draft, folds[outer], folds[inner]); ++factor) {
        draft = straight;
        if (factor > kSteepestSkew || !draft.Try(moves::Skew{folds[inner], folds[outer], factor}))
          return false;
      }
    }
  }
  return true;
}

// Makes `front` the loop over wavefronts, with the steps of `across` on threads inside it.
absl::Status MakeWavefront(Draft& draft, LoopId across, LoopId front) {
  absl::Status status;
  for (int64_t factor = 0; factor <= kSteepestSkew; ++factor) {
    Draft attempt = draft;
    status = attempt.Make(moves::Skew{front, across, factor});
    if (status.ok()) status = attempt.Make(moves::Swap{across, front});
    if (status.ok()) status = attempt.Make(moves::Lower{across, LoopKind::kPar});
    if (!status.ok()) continue;
    draft = std::move(attempt);
    break;
  }
  return status;
}

// The loops of a nest, or of one nest of its sequence.
std::vector<Sketch>& LoopsOfPart(WantedNest& nest, std::optional<size_t> part) {
  return part ? nest.parts[*part].loops : nest.loops;
}

class SkewPlanner {
 public:
  // The last `mapPar` of that part, if it has one, is to be a fold.
  SkewPlanner(WantedNest wanted, std::optional<size_t> part)
      : wanted_(std::move(wanted)),
        part_(part),
        loops_(LoopsOfPart(wanted_, part)),
        parallel_(loops_.size()) {
    for (size_t i = 0; i < loops_.size(); ++i) {
      if (loops_[i]->loop.kind == LoopKind::kPar) parallel_ = i;
    }
  }

  std::vector<Draft> Plan(const Draft& form) const {
    if (parallel_ == loops_.size())
      return part_ ? std::vector<Draft>() : RealizeQuietly(form, wanted_);
    WantedNest in_order = wanted_;
    std::vector<Sketch>& loops = LoopsOfPart(in_order, part_);
    const Sketch across = loops[parallel_] = PlainLoop(loops_[parallel_], /*is_map=*/false);
    std::vector<Draft> drafts = Finished(form, in_order, across, [&](Draft& draft) {
      return draft.Make(moves::Lower{LoopMadeFor(draft, across), LoopKind::kPar});
    });
    if (!drafts.empty() || parallel_ == 0 || loops_[parallel_ - 1]->op == Op::kMap) return drafts;

    // The loop over wavefronts starts inside, with the trip count that it has before its skew.
    const Sketch front = PlainLoop(loops_[parallel_ - 1], /*is_map=*/false, /*keeps_count=*/false);
    loops[parallel_ - 1] = across;
    loops[parallel_] = front;
    return Finished(form, in_order, across, [&](Draft& draft) {
      return MakeWavefront(draft, LoopMadeFor(draft, across), LoopMadeFor(draft, front));
    });
  }

 private:
  std::vector<Draft> Finished(const Draft& form, const WantedNest& nest, const Sketch& across,
                              absl::FunctionRef<absl::Status(Draft&)> finish) const {
    const Sketch& threads = loops_[parallel_];
    std::vector<Draft> drafts;
    for (Draft& draft : RealizeQuietly(form, nest)) {
      const Term loop = FindLoop(draft.term(), LoopMadeFor(draft, across));
      if (!loop || !HasUpdateBesideScans(loop)) continue;
      if (const absl::Status status = finish(draft); !status.ok()) {
        const bool is_news = !absl::StrContains(form.context().obstacle.cause, "at the distance");
        if (is_news) {
          Blame(draft, threads, absl::StrCat("this loop ", status.message()),
                "write `reduceSeq` here or, for a wavefront, `reduceSeq ?` before it in place of "
                "the next loop");
        }
      } else if (HasSketch(draft)) {
        drafts.push_back(std::move(draft));
      } else {
        Blame(draft, loops_[parallel_ - (parallel_ > 0 ? 1 : 0)],
              absl::StrCat("the wavefronts that the dependences allow are `",
                           NestText(draft.term()), "`"),
              "write `?` for the trip count of a skewed loop");
      }
    }
    return drafts;
  }

  WantedNest wanted_;
  std::optional<size_t> part_;
  std::vector<Sketch> loops_;  // of that part
  size_t parallel_;            // the place of the `mapPar` among them
};

}  // namespace

std::vector<Draft> SkewLoops(const Draft& draft, const WantedNest& wanted) {
  std::vector<SkewPlanner> planners = {{wanted, std::nullopt}};
  for (size_t part = 0; part < wanted.parts.size(); ++part) planners.emplace_back(wanted, part);
  for (const Chain& chain : draft.ChainsIn(draft.term())) {
    const std::vector<LoopId> folds = UpdatingFolds(chain);
    // First no fold is skewed, then the innermost two, and so on.
    Term tried;
    for (size_t count = 1; count <= folds.size(); ++count) {
      Draft form = draft;
      if (!MakePermutable(form, std::span(folds).last(count))) break;
      if (std::exchange(tried, form.term()) == form.term()) continue;
      for (const SkewPlanner& planner : planners) {
        std::vector<Draft> drafts = planner.Plan(form);
        if (!drafts.empty()) return drafts;
      }
    }
  }
  return {};
}

}  // namespace sketchsat::planner
