#include "sketchsat/search/auto/placements.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/limits.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form.h"
#include "sketchsat/search/auto/band_finder.h"
#include "sketchsat/search/auto/reshaped.h"
#include "sketchsat/search/planner/arrange.h"
#include "sketchsat/search/planner/planner.h"
#include "sketchsat/sketches/parse.h"

namespace sketchsat::autoloops {
namespace {

using planner::Draft;

// Each placement takes time in proportion to the program's size, so large ones get fewer tries.
constexpr int64_t kNodesInAllTries = 8000;
constexpr int64_t kMostTries = 16;
// A change must be predicted to take less than this share of the time.
constexpr double kClearGain = 0.97;
// The rows that nests share where each has loops of its own: enough for a few register tiles.
constexpr int64_t kSharedRows[] = {48, 12};
// The steps of a reader for which a producer makes a tile.
constexpr int64_t kProducerTiles[] = {4, 32};

std::vector<Term> NamedArrays(const Term& term) {
  std::vector<Term> lets;
  Walk(term, [&](const Term& node) {
    if (IsUnstoredArray(*node) && !node->name.empty()) lets.push_back(node);
    return node->summary.lets;
  });
  return lets;
}

bool HasArray(const Term& term, const std::string& name) {
  return std::ranges::count(NamedArrays(term), name, [](const Term& x) { return x->name; }) > 0;
}

bool HasLongFold(const Outline& outline) {
  if (IsWindows(outline)) return false;
  return (outline.kind == Outline::Kind::kLoop && outline.node->op == Op::kFold) ||
         std::ranges::any_of(outline.parts, HasLongFold);
}

// The maps that several nests share, of which one has a fold that could use them for its tiles.
void FindSharedMaps(const Placement& placement, const Outline& outline, bool is_open,
                    std::vector<std::vector<LoopId>>& found) {
  if (outline.kind == Outline::Kind::kLoop && placement.IsFixed(outline)) {
    is_open = placement.Opens(outline.node);
  } else if (const std::vector<const Outline*> band = BandLoops(outline);
             is_open && !band.empty()) {
    const Outline& below = band.back()->parts[0];
    if (below.kind == Outline::Kind::kSequence && HasLongFold(below)) {
      std::vector<LoopId>& ids = found.emplace_back();
      for (const Outline* loop : band) ids.push_back(IdOf(*loop->node));
    }
    return FindSharedMaps(placement, below, is_open, found);
  }
  for (const Outline& part : outline.parts) FindSharedMaps(placement, part, is_open, found);
}

// Gives each nest in the last of these maps a copy of them all.
bool GiveEachNestItsOwn(Draft& draft, std::vector<LoopId> maps) {
  for (bool any = false;; any = true) {
    const std::vector<Term> shared = FindLoops(draft.term(), maps);
    const Outline outline = shared.empty() ? Outline() : OutlineOf(shared.back()->body());
    if (outline.kind != Outline::Kind::kSequence) return any;
    const Outline& first = outline.parts[0];
    const Outline& second = outline.parts[1];
    if (first.kind != Outline::Kind::kLoop || second.kind != Outline::Kind::kLoop) return any;
    maps.push_back(IdOf(*first.node));
    if (!planner::Unshare(draft, maps)) return any;
    draft.IdentifyLoops();
    // The copies of the maps that are left now stand around the second nest.
    const size_t count = maps.size() - 1;
    maps.clear();
    for (const Chain& chain : draft.ChainsIn(draft.term())) {
      const auto at = std::ranges::find(chain.loops, IdOf(*second.node),
                                        [](const Term& loop) { return IdOf(*loop); });
      if (at == chain.loops.end() || at - chain.loops.begin() < static_cast<ptrdiff_t>(count))
        continue;
      std::transform(at - static_cast<ptrdiff_t>(count), at, std::back_inserter(maps),
                     [](const Term& loop) { return IdOf(*loop); });
      break;
    }
  }
}

// The program that `asked` started from, as it was before any stage shaped its loops.
Draft UnshapedStart(const Draft& asked, const Term& unscheduled) {
  Draft start(asked.context(), asked.start(), asked.goal());
  if (unscheduled) start.Take(ToUnfusedIndexForm(LabelLoops(unscheduled, start.loops())), {});
  return start;
}

// The same moves as the planner makes for a sketch that names these arrays.
std::optional<Draft> WithArraysPlaced(Draft draft, const ArrayPlaces& arrays) {
  std::vector<std::string> named = arrays.kept;
  std::ranges::copy(arrays.inlined, std::back_inserter(named));
  draft.Try(moves::FuseArrays{named});
  for (const std::string& array : arrays.inlined) {
    if (!draft.Try(moves::Inline{array})) return std::nullopt;
  }
  if (!arrays.inlined.empty()) draft.Try(moves::FuseArrays{arrays.kept});
  draft.IdentifyLoops();
  draft.arrays = arrays;
  return draft;
}

class PlacementFinder {
 public:
  PlacementFinder(const Draft& asked, const Term& unscheduled)
      : context_(asked.context()),
        source_(context_.search.source),
        program_(asked.start()),
        unscheduled_(unscheduled),
        start_(context_, program_, asked.goal()),
        tries_(std::clamp<int64_t>(kNodesInAllTries / program_.body->nodes, 1, kMostTries)) {}

  std::vector<Proposal> Find(const Draft& asked) && {
    if (asked.goal()->is_auto) {
      PlaceArrays();
    } else {
      Offer({asked, ParamNames(source_), /*has_fixed_loops=*/true});
    }
    if (!best_) return {};
    const Placement fused = *best_;
    SeparateNests();
    if (!fused.has_fixed_loops) {
      TileProducers(fused);
      Reshape(fused);
    }
    std::ranges::stable_sort(proposals_, {}, &Proposal::seconds);
    return std::move(proposals_);
  }

 private:
  bool MayTry() {
    if (tries_ == 0) context_.NoteCap("`auto` did not try every place for the program's arrays");
    return tries_ > 0;
  }

  // Says whether it is the best so far.
  bool Offer(Placement placement) {
    if (tries_ > 0) --tries_;
    std::vector<Proposal> proposals = Propose(placement);
    if (proposals.empty()) return false;
    const double seconds = proposals[0].seconds;
    const bool is_best = !best_ || seconds < kClearGain * best_seconds_;
    for (Proposal& proposal : proposals) {
      if (!is_best) proposal.seconds /= kClearGain;
      proposals_.push_back(std::move(proposal));
    }
    if (is_best) {
      best_ = std::move(placement);
      best_seconds_ = seconds;
    }
    return is_best;
  }

  bool OfferArrays(const ArrayPlaces& arrays) {
    std::optional<Draft> draft = WithArraysPlaced(start_, arrays);
    return draft && Offer({*std::move(draft), ParamNames(source_)});
  }

  void PlaceArrays() {
    start_ = UnshapedStart(start_, unscheduled_);
    OfferArrays({});
    if (!best_) return;
    if (planner::IsScheduled(start_.term())) {
      const Draft as_written = start_;
      if (!start_.Try(moves::ForgetSchedule{}) || !OfferArrays({})) start_ = as_written;
    }
    // Readers come first, since the place of one changes what it costs to place its producers.
    const std::vector<Term> lets = NamedArrays(start_.term());
    for (auto let = lets.rbegin(); let != lets.rend() && MayTry(); ++let) {
      const std::string& name = (*let)->name;
      const Outline value = OutlineOf((*let)->args[0]);
      if (!IsSketchName(source_, name) || value.kind == Outline::Kind::kLeaf) continue;
      ArrayPlaces arrays = best_->draft.arrays;
      const bool is_fused = !HasArray(best_->draft.term(), name);
      if (!is_fused && HasLongFold(value)) continue;
      (is_fused ? arrays.kept : arrays.inlined).push_back(name);
      OfferArrays(arrays);
    }
    if (Placement fused = *best_; fused.draft.Try(moves::FuseSiblings{limits::kRank})) {
      fused.draft.Try(moves::FuseArrays{fused.draft.arrays.kept});
      fused.draft.IdentifyLoops();
      Offer(std::move(fused));
    }
  }

  // Nests that share maps get their own, for all of those or for a tile of the last one.
  void SeparateNests() {
    std::vector<std::vector<LoopId>> all;
    FindSharedMaps(*best_, OutlineOf(best_->draft.term()), best_->Opens(nullptr), all);
    for (const std::vector<LoopId>& maps : all) {
      const Placement before = *best_;
      const Term last = FindLoop(before.draft.term(), maps.back());
      for (size_t first = maps.size();
           last && first-- > 0 && maps.size() - first <= 2 && MayTry();) {
        Placement apart = before;
        if (GiveEachNestItsOwn(apart.draft,
                               {maps.begin() + static_cast<ptrdiff_t>(first), maps.end()})) {
          Offer(std::move(apart));
        }
      }
      for (const int64_t rows : kSharedRows) {
        if (!last || LengthOf(*last) < 2 * rows || !MayTry()) continue;
        Placement tiled = before;
        const Size tile = NewTile(tiled.params, maps.back(), rows);
        const Pieces pieces = tiled.draft.loops().PiecesOf(maps.back(), tile * rows);
        if (tiled.draft.Try(moves::Split{maps.back(), tile, pieces}) &&
            GiveEachNestItsOwn(tiled.draft, {pieces.inner})) {
          Offer(std::move(tiled));
        }
      }
    }
  }

  int64_t LengthOf(const Node& loop) const {
    return ValueOf(loop.trips(), context_.search.sizes).value_or(0);
  }

  Size NewTile(ParamNames& params, LoopId loop, int64_t size) const {
    return Size::Param(params.Add(context_.search.loops.SourceName(loop), "tile", size,
                                  {size / 2, size, 2 * size}));
  }

  // An array that is whole may be computed a tile at a time, in the loop that reads it in order.
  void TileProducers(const Placement& whole) {
    const std::vector<Term> lets = NamedArrays(whole.draft.term());
    for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
      const Node* reader = LoopOverRows(**let);
      if (reader == nullptr || !IsSketchName(source_, (*let)->name)) continue;
      // Without a fold there is nothing to gain that line buffers do not.
      if (!HasLongFold(OutlineOf((*let)->args[0])) && !HasLongFold(OutlineOf((*let)->body())))
        continue;
      for (const int64_t rows : kProducerTiles) {
        if (LengthOf(*reader) < 2 * rows || !MayTry()) continue;
        const Outline store = StoreAround({.text = (*let)->name}, {.text = "auto"});
        Head tiles = *reader;
        tiles.sizes[1] = rows;
        const Outline nest = {Outline::Kind::kLoop,
                              LoopText(tiles),
                              {store},
                              FindLoop(whole.draft.term(), IdOf(*reader))};
        ArrayPlaces arrays = {.inlined = whole.draft.arrays.inlined};
        const Sketch goal =
            GoalOf({{}, SpelledOut(nest, source_, context_.search.loops, arrays)}, context_.search);
        if (!goal) continue;
        std::vector<planner::Planned> planned =
            planner::PlanNests(context_, program_, unscheduled_, goal);
        if (!planned.empty() && planned[0].satisfies)
          Offer({planned[0].draft, ParamNames(source_)});
      }
    }
  }

  // Changes the steps of loops, where that saves passes over memory or lets folds have threads.
  void Reshape(const Placement& plain) {
    if (Placement fused = plain; FuseReadersOfLargeArrays(fused.draft)) Offer(std::move(fused));
    for (const std::string& nest : ReshapedNests(plain.draft)) {
      const Sketch goal = GoalOf({{}, nest}, context_.search);
      if (!goal) continue;
      const Obstacle obstacle = context_.obstacle;
      std::vector<planner::Planned> planned =
          planner::PlanNests(context_, program_, unscheduled_, goal);
      context_.obstacle = obstacle;
      if (!planned.empty() && planned[0].satisfies) Offer({planned[0].draft, ParamNames(source_)});
    }
  }

  // The one loop along whose index all reads of the array go through its first dimension, or null.
  static const Node* LoopOverRows(const Node& let) {
    const Node* found = nullptr;
    for (const Read& read : FindReads(let.body(), let.bound())) {
      const auto moves = [&](const Node* loop) {
        return !read.indices.empty() && read.indices[0].Mentions(loop->bound());
      };
      const auto loop = std::ranges::find_if(read.loops, moves);
      if (loop == read.loops.end() || (found != nullptr && found != *loop)) return nullptr;
      found = *loop;
    }
    return found != nullptr && found->op != Op::kTiles && found->step() == 1 ? found : nullptr;
  }

  StageContext& context_;
  const Program& source_;
  const Program& program_;
  const Term& unscheduled_;
  Draft start_;
  int64_t tries_;
  std::optional<Placement> best_;
  double best_seconds_ = 0;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::vector<Proposal> ProposeSketches(const Draft& asked, const Term& unscheduled) {
  return PlacementFinder(asked, unscheduled).Find(asked);
}

std::vector<Placement> GpuPlacements(const Draft& asked, const Term& unscheduled) {
  // Each that is inlined multiplies the work of those before it.
  constexpr size_t kMostInlined = 3;
  const Program& source = asked.context().search.source;
  if (!asked.goal()->is_auto) return {{asked, ParamNames(source), /*has_fixed_loops=*/true}};
  Draft start = UnshapedStart(asked, unscheduled);
  const auto is_for_cpu = [](const Node& x) {
    return x.op == Op::kTiles || x.loop.kind > LoopKind::kUnroll;
  };
  if (Any(start.term(), is_for_cpu)) start.Try(moves::ForgetSchedule{});
  const Placement fused = {WithArraysPlaced(start, {}).value_or(start), ParamNames(source)};
  std::vector<Placement> placements = {fused};

  Placement apart = fused;
  std::vector<std::vector<LoopId>> shared;
  FindSharedMaps(fused, OutlineOf(fused.draft.term()), /*is_open=*/true, shared);
  bool is_apart = false;
  for (const std::vector<LoopId>& maps : shared) is_apart |= GiveEachNestItsOwn(apart.draft, maps);
  if (is_apart) placements.push_back(std::move(apart));

  ArrayPlaces arrays;
  for (const Term& let : NamedArrays(fused.draft.term())) {
    const Outline value = OutlineOf(let->args[0]);
    if (IsSketchName(source, let->name) && value.kind != Outline::Kind::kLeaf &&
        !HasLongFold(value)) {
      arrays.inlined.insert(arrays.inlined.begin(), let->name);
    }
  }
  if (arrays.inlined.empty() || arrays.inlined.size() > kMostInlined) return placements;
  if (std::optional<Draft> inlined = WithArraysPlaced(start, arrays))
    placements.push_back({*std::move(inlined), ParamNames(source)});
  return placements;
}

Placement PlacementForCalls(const Draft& asked, const Term& unscheduled) {
  const Program& source = asked.context().search.source;
  if (!asked.goal()->is_auto) return {asked, ParamNames(source), /*has_fixed_loops=*/true};
  Placement placement = {UnshapedStart(asked, unscheduled), ParamNames(source)};
  Draft& draft = placement.draft;

  const auto is_repeated = [](const Read& read) {
    return std::ranges::any_of(read.loops, [&](const Node* loop) {
      return !loop->trips().constant() && !Mentions(read.path, loop->bound());
    });
  };
  for (const Term& let : NamedArrays(draft.term())) {
    if (!IsSketchName(source, let->name) || IsCopy(let->args[0])) continue;
    if (HasLongFold(OutlineOf(let->args[0])) ||
        std::ranges::any_of(FindReads(let->body(), let->bound()), is_repeated)) {
      draft.arrays.kept.push_back(let->name);
    }
  }
  draft.Try(moves::FuseArrays{draft.arrays.kept});
  draft.IdentifyLoops();
  std::vector<std::vector<LoopId>> shared;
  FindSharedMaps(placement, OutlineOf(draft.term()), /*is_open=*/true, shared);
  for (std::vector<LoopId>& maps : shared) GiveEachNestItsOwn(draft, std::move(maps));
  return placement;
}

Sketch GoalOf(const WrittenSketch& written, const SearchState& search) {
  const Source file = {"auto", written.Text()};
  const absl::StatusOr<Schedule> schedule =
      ParseSchedule({&file, 1}, search.source, {}, search.book.Externs());
  if (!schedule.ok()) return nullptr;
  return planner::WithValues(schedule->stages[0].sketch, schedule->ParamValues());
}

}  // namespace sketchsat::autoloops
