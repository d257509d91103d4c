// Plans tiles in time, collapsed loops and peeled ones.

#include "sketchsat/search/planner/reshapes.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/search/planner/accept.h"
#include "sketchsat/search/planner/realize.h"
#include "sketchsat/sketches/match_head.h"

namespace sketchsat::planner {
namespace {

constexpr size_t kMaxReshapedForms = 32;

std::vector<Draft> RealizeEach(std::span<const Draft> forms, const WantedNest& wanted) {
  std::vector<Draft> drafts;
  for (const Draft& form : forms)
    std::ranges::move(Realize(form, wanted, moves::Inline::Where::kInItsBuffers),
                      std::back_inserter(drafts));
  return drafts;
}

// A fold of the sketch that stands right inside a loop over tiles, and what stands inside it.
struct StepInTime {
  Sketch fold;
  WantedNest nest;
};

// Ends each nest at the first such fold.
void TakeStepsInTime(WantedNest& nest, std::vector<StepInTime>& steps) {
  const auto tiles = std::ranges::adjacent_find(nest.loops, [](const Sketch& a, const Sketch& b) {
    return a->op == Op::kMap && a->divisor && b->op != Op::kMap;
  });
  if (tiles == nest.loops.end()) {
    for (WantedNest& part : nest.parts) TakeStepsInTime(part, steps);
    return;
  }
  WantedNest inner = {.loops = {tiles + 2, nest.loops.end()},
                      .stores = {},
                      .parts = std::exchange(nest.parts, {}),
                      .leaf = std::exchange(nest.leaf, nullptr)};
  nest.loops.erase(tiles + 2, nest.loops.end());
  for (WantedStore& store : std::exchange(nest.stores, {})) {
    const bool is_inside = store.level >= nest.loops.size();
    if (is_inside) store.level -= nest.loops.size();
    (is_inside ? inner : nest).stores.push_back(std::move(store));
  }
  steps.push_back({nest.loops.back(), std::move(inner)});
}

// The sizes that a loop of the sketch may be the coarsest piece of, with those of all nests in it.
void AddExtents(const WantedNest& nest, std::vector<Size>& extents) {
  for (const Sketch& loop : nest.loops) {
    if (loop->dividend) extents.push_back(*loop->dividend);
    if (loop->sizes[0]) extents.push_back(*loop->sizes[0]);
  }
  for (const WantedNest& part : nest.parts) AddExtents(part, extents);
}

bool IsAmong(const Size& trips, std::span<const Size> extents) {
  return std::ranges::any_of(extents, [&](const Size& x) { return SameCount(x, trips); });
}

// Makes one loop of these, which stand one within the other.
bool CollapseAll(Draft& draft, std::span<const Term> loops) {
  const LoopId first = IdOf(*loops[0]);
  for (size_t i = 1; i < loops.size(); ++i) {
    const moves::Collapse collapse = {first, IdOf(*loops[i]), first};
    if (loops[i]->op == Op::kFold) draft.Try(moves::MergeReductions{first});
    absl::Status made;
    do {
      made = draft.Make(collapse);
    } while (!made.ok() && loops[i]->op != Op::kFold &&
             draft.Try(moves::Distribute{first, collapse.inner}));
    if (!made.ok()) return false;
  }
  draft.IdentifyLoops();
  return true;
}

// The first run of loops whose product is one of the extents, and that can be collapsed.
bool CollapseOneRun(Draft& draft, std::span<const Size> extents) {
  for (const Chain& chain : draft.ChainsIn(draft.term())) {
    for (size_t begin = 0; begin < chain.loops.size(); ++begin) {
      for (size_t end = chain.loops.size(); end > begin + 1; --end) {
        const std::span<const Term> run = std::span(chain.loops).subspan(begin, end - begin);
        Size product = 1;
        for (const Term& loop : run) product = product * loop->trips();
        Draft attempt = draft;
        if (!IsAmong(product, extents) || !CollapseAll(attempt, run)) continue;
        draft = std::move(attempt);
        return true;
      }
    }
  }
  return false;
}

// The numbers of steps that a nest of a sequence may have been peeled with: c, or min(c, n).
void AddPeels(const WantedNest& nest, std::vector<Size>& peels) {
  for (const WantedNest& part : nest.parts) {
    AddPeels(part, peels);
    if (part.loops.empty() || !part.loops[0]->sizes[0]) continue;
    const Size extent = part.loops[0]->dividend.value_or(*part.loops[0]->sizes[0]);
    for (const Size& steps : OperandsOf(Atom::Kind::kMin, extent)) {
      if (IsTileSize(steps) && std::ranges::count(peels, steps) == 0) peels.push_back(steps);
    }
  }
}

}  // namespace

bool IsFoldInTime(const Term& loop) {
  if (loop->op != Op::kFold) return false;
  std::vector<Size> own;
  for (Term x = loop->body(); x->op == Op::kGenerate && x->axis == 0; x = Term(x->body()))
    own.push_back(Size::Index(x->bound()));
  return std::ranges::any_of(FindReads(loop->body(), loop->accumulator()), [&](const Read& read) {
    const size_t rank = std::min(own.size(), read.indices.size());
    return !std::ranges::equal(std::span(own).first(rank), std::span(read.indices).first(rank));
  });
}

std::vector<Draft> RealizeQuietly(const Draft& draft, const WantedNest& wanted) {
  const Obstacle before = draft.context().obstacle;
  std::vector<Draft> drafts = RealizeEach({&draft, 1}, wanted);
  draft.context().obstacle = before;
  return drafts;
}

LoopId LoopMadeFor(const Draft& draft, const Sketch& part) {
  for (const auto& [loop, made_for] : draft.Parts()) {
    if (made_for == part && FindLoop(draft.term(), loop)) return loop;
  }
  return LoopId::kNone;
}

Sketch PlainLoop(const Sketch& loop, bool is_map, bool keeps_count) {
  auto plain = std::make_shared<SketchNode>(*loop);
  plain->op = is_map ? Op::kMap : Op::kReduce;
  plain->loop = {};
  if (!keeps_count) plain->sizes[0] = plain->dividend = plain->divisor = std::nullopt;
  return plain;
}

void Blame(const Draft& draft, const Sketch& part, const std::string& cause, std::string fix) {
  Obstacle& obstacle = draft.context().obstacle;
  if (obstacle.phase == Obstacle::Phase::kLeaf) return;
  obstacle = {part->place, cause, std::move(fix), Obstacle::Phase::kOrder, draft.term()};
}

std::vector<Draft> TileInTime(const Draft& draft, const WantedNest& wanted) {
  // The maps within a tile are longer than the tile, so they are planned once they are there.
  WantedNest outer = wanted;
  std::vector<StepInTime> steps;
  TakeStepsInTime(outer, steps);
  const auto has_one = [](const Chain& x) { return std::ranges::any_of(x.loops, IsFoldInTime); };
  if (steps.empty() || std::ranges::none_of(draft.ChainsIn(draft.term()), has_one)) return {};

  const Obstacle before = draft.context().obstacle;
  std::vector<Draft> drafts = RealizeEach({&draft, 1}, outer);
  if (!drafts.empty()) draft.context().obstacle = before;
  std::erase_if(drafts,
                [](const Draft& x) { return std::ranges::count(x.Moves(), "overlapTiles") == 0; });
  for (const auto& [fold, nest] : steps) {
    if (nest.loops.empty() && nest.stores.empty() && nest.parts.empty()) continue;
    for (Draft& form : std::exchange(drafts, {})) {
      form.IdentifyLoops();
      const Anchor step = {LoopMadeFor(form, fold)};
      std::ranges::move(Realize(form, nest, moves::Inline::Where::kInItsBuffers, step),
                        std::back_inserter(drafts));
    }
  }
  return drafts;
}

std::vector<Draft> CollapseLoops(const Draft& draft, const WantedNest& wanted) {
  std::vector<Size> extents;
  AddExtents(wanted, extents);
  for (Draft form = draft; CollapseOneRun(form, extents);) {
    std::vector<Draft> drafts = RealizeEach({&form, 1}, wanted);
    if (!drafts.empty()) return drafts;
  }
  return {};
}

std::vector<Draft> PeelLoops(const Draft& draft, const WantedNest& wanted) {
  std::vector<Size> peels;
  AddPeels(wanted, peels);
  std::vector<Size> extents;
  AddExtents(wanted, extents);
  std::vector<Draft> forms = {draft};
  absl::flat_hash_set<std::string> seen;
  for (size_t next = 0; next < forms.size() && !peels.empty(); ++next) {
    const Draft from = forms[next];
    const std::vector<Chain> chains = from.ChainsIn(from.term());
    if (next > 0 && chains.size() >= CountChains(wanted)) {
      std::vector<Draft> drafts = RealizeQuietly(from, wanted);
      if (std::ranges::any_of(drafts, HasSketch)) return drafts;
      continue;
    }
    for (const Chain& chain : chains) {
      for (const Term& loop : chain.loops) {
        // A loop that the sketch has as it is stays whole.
        if (IsAmong(loop->trips(), extents)) continue;
        for (size_t i = 0; i < 2 * peels.size() && forms.size() < kMaxReshapedForms; ++i) {
          Draft form = from;
          if (!form.Try(moves::Peel{IdOf(*loop), peels[i / 2], LoopId::kNone, i % 2 == 1}))
            continue;
          form.IdentifyLoops();
          if (seen.insert(NestText(form.term())).second) forms.push_back(std::move(form));
        }
      }
    }
  }
  return {};
}

}  // namespace sketchsat::planner
