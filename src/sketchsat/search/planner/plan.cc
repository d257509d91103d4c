#include "sketchsat/search/planner/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/search/planner/tiling.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

// Of programs with very many nests, only this many that fit are tried.
constexpr size_t kMaxChains = 16;

std::vector<Axis> AxesOf(std::span<const Term> loops, const LoopTable& table) {
  std::vector<Axis> axes;
  for (const Term& loop : loops) {
    const auto precedes = [&](const Term& other) {
      return table.Precedes(IdOf(*other), IdOf(*loop));
    };
    axes.push_back({.trips = loop->trips(),
                    .is_fold = loop->op == Op::kFold,
                    .is_scan = loop->loop.scans,
                    .splittable = loop->op != Op::kTiles && loop->step() == 1,
                    .regroupable = loop->loop.associative,
                    .source_order = std::ranges::count_if(loops, precedes),
                    .names = table.SourceNames(IdOf(*loop))});
  }
  return axes;
}

Plan PlanOf(const Tiling& tiling, std::span<const Term> loops, LoopTable& table) {
  Plan plan;
  std::vector<LoopId> rest;  // what is left of each loop once its coarser pieces are split off
  for (const Term& loop : loops) rest.push_back(IdOf(*loop));
  for (auto piece = tiling.pieces.begin(); piece != tiling.pieces.end(); ++piece) {
    const Node& source = *loops[piece->axis];
    const auto of_axis = [&](const Piece& other) { return other.axis == piece->axis; };
    const bool is_first = std::none_of(tiling.pieces.begin(), piece, of_axis);
    const bool is_last = std::none_of(piece + 1, tiling.pieces.end(), of_axis);
    PlannedLoop& loop =
        plan.loops.emplace_back(PlannedLoop{rest[piece->axis], IdOf(source), piece->wanted});
    if (!is_last) {
      const Pieces pieces = table.PiecesOf(loop.id, piece->step);
      plan.splits.push_back({loop.id, piece->step, pieces});
      loop.id = pieces.outer;
      rest[piece->axis] = pieces.inner;
    }
    // What the sketch leaves out runs as it did, in the piece that Split gives the kind to.
    const LoopInfo& how = piece->wanted ? piece->wanted->loop : source.loop;
    const bool is_fine = how.kind == LoopKind::kVec || how.kind == LoopKind::kUnroll;
    if (piece->wanted || (is_fine ? is_last : is_first)) {
      loop.kind = how.kind;
      loop.dimension = how.dimension;
    }
    loop.is_map = piece->wanted ? piece->wanted->op == Op::kMap : source.op != Op::kFold;
    loop.is_partial = loop.is_map && source.op == Op::kFold;
    if (loop.is_map && loop.kind == LoopKind::kPlain && source.loop.kind == LoopKind::kSeq) {
      loop.kind = LoopKind::kSeq;
    }
  }
  return plan;
}

std::vector<Chain> ChainsInScope(const Draft& draft, const Scope& scope) {
  const Term part = TermAt(draft.term(), scope.anchor);
  std::vector<Chain> chains = part ? draft.ChainsIn(part) : std::vector<Chain>();
  const auto is_taken = [&](const Term& x) {
    return std::ranges::count(scope.taken, IdOf(*x)) > 0;
  };
  std::erase_if(chains,
                [&](const Chain& chain) { return std::ranges::any_of(chain.loops, is_taken); });
  return chains;
}

bool IsLanes(const Piece& piece) {
  return piece.wanted && piece.wanted->loop.kind == LoopKind::kVec;
}

bool FillsBuffer(const Chain& chain) {
  return std::ranges::any_of(chain.within,
                             [](const Term& let) { return let->args[0]->op == Op::kStore; });
}

// See Plan::strided. Arrays that the sketch stores do not count, as it gives their layout.
int StridedAccesses(const Draft& draft, const Tiling& tiling, std::span<const Term> loops) {
  if (tiling.pieces.empty()) return 0;
  auto lanes = std::ranges::find_if(tiling.pieces, IsLanes);
  if (lanes == tiling.pieces.end()) --lanes;
  const Term& loop = loops[lanes->axis];
  // Lanes of a fold have to be summed, and those of an outer map scattered.
  int strided = loop->op == Op::kFold || loop->type.rank() > loop->axis + 1 ? 1 : 0;
  const auto counts = [&](const Term& path) {
    return path->op == Op::kAt && !draft.IsCopied(*RootOf(path));
  };
  for (const Read& read : FindReads(loop, counts)) {
    const auto moves = [&](const Size& index) { return index.Mentions(loop->bound()); };
    strided += read.indices.end() - std::ranges::find_if(read.indices, moves) > 1 ? 1 : 0;
  }
  return strided;
}

// Whether the sketch leaves out the loop that its lanes are a piece of, or that one's trip count.
bool HasOpenLanes(const Tiling& tiling) {
  const auto lanes = std::ranges::find_if(tiling.pieces, IsLanes);
  return lanes != tiling.pieces.end() && std::ranges::any_of(tiling.pieces, [&](const Piece& x) {
           return x.axis == lanes->axis && (!x.wanted || !x.wanted->sizes[0]);
         });
}

std::string Listed(std::span<const Term> loops, std::span<const Size> remaining) {
  std::vector<std::string> left;
  for (size_t i = 0; i < loops.size(); ++i) {
    if (remaining[i] == 0) continue;
    const std::string whole = LoopText(*loops[i]);
    left.push_back(remaining[i] == loops[i]->trips()
                       ? absl::StrCat("`", whole, "`")
                       : absl::StrCat(remaining[i].ToString(), " steps of `", whole, "`"));
  }
  return absl::StrJoin(left, ", ");
}

const char* HelpForOrderedSteps(const Node& fold) {
  if (fold.loop.scans) {
    return "write `scanSeq` here, or `scan` in the program with an associative operator on one "
           "type";
  }
  return HasUpdate(fold.body())
             ? "write `reduceSeq` here: updates and a `scatter` keep their order, unlike a "
               "`reduceByIndex`"
             : "write `reduce` in the program if the operator is associative, or `reduceSeq` here";
}

Obstacle WhyNoTiling(std::span<const Term> loops, std::vector<Axis> axes, const Tilings& tilings,
                     const WantedNest& wanted) {
  for (const Sketch& loop : wanted.loops) {
    if (std::ranges::any_of(axes, [&](const Axis& x) { return x.AnswersTo(*loop); }) ||
        loop->name.empty())
      continue;
    std::vector<std::string> names;
    names.reserve(axes.size());
    for (const Axis& axis : axes) names.push_back("@" + axis.names[axis.names[0].empty() ? 1 : 0]);
    return {loop->place, absl::StrCat("no loop of the nest is called `", loop->name, "`"),
            names.empty() ? "" : "its loops are " + absl::StrJoin(names, ", "),
            Obstacle::Phase::kTripCounts};
  }
  for (Axis& axis : axes) axis.regroupable = true;
  for (const Tiling& tiling : Tile(axes, wanted.loops).best) {
    for (const Piece& piece : tiling.pieces) {
      const Node& loop = *loops[piece.axis];
      if (!piece.wanted || piece.wanted->op != Op::kMap) continue;
      if (loop.op != Op::kFold || loop.loop.associative) continue;
      return {piece.wanted->place,
              absl::StrCat("each step of `", LoopText(loop),
                           "` depends on the last, so no piece of it can be a map"),
              HelpForOrderedSteps(loop), Obstacle::Phase::kOrder};
    }
  }
  const SketchNode& stuck = *wanted.loops[tilings.stuck_at];
  const std::string left = Listed(loops, tilings.remaining);
  return {stuck.place,
          absl::StrCat("the trip counts do not multiply to those of the program's loops: ",
                       left.empty() ? "no loop is left for this one"
                                    : "this loop is no piece of what is left, which is " + left),
          "the pieces of a loop stand coarse to fine and multiply to its size, as in `n/8` and `8`",
          Obstacle::Phase::kTripCounts};
}

bool HoldsLeaf(const Draft& draft, const Chain& chain, const WantedNest& wanted) {
  if (!wanted.leaf || wanted.leaf->kind == SketchNode::Kind::kAny || chain.loops.empty())
    return true;
  const Node& loop = *chain.loops.back();
  return Satisfies(draft.term(),
                   LoopSketch(IdOf(loop), loop.op != Op::kFold, loop.loop, wanted.leaf), {},
                   &draft.context().graph.pool());
}

}  // namespace

std::optional<moves::Lower> PlannedLoop::LoweringOf(const Head& loop) const {
  const bool runs_as_planned = loop.loop.kind == kind && loop.loop.dimension == dimension;
  if (runs_as_planned || (loop.op != Op::kFold) != is_map) return std::nullopt;
  return moves::Lower{id, kind, dimension};
}

std::vector<LoopId> Plan::Ids() const {
  std::vector<LoopId> ids;
  ids.reserve(loops.size());
  for (const PlannedLoop& loop : loops) ids.push_back(loop.id);
  return ids;
}

std::vector<LoopId> Plan::Sources() const {
  std::vector<LoopId> sources;
  for (const PlannedLoop& loop : loops) {
    if (std::ranges::count(sources, loop.source) == 0) sources.push_back(loop.source);
  }
  return sources;
}

int Plan::Position(LoopId id) const {
  const auto found = std::ranges::find(loops, id, &PlannedLoop::id);
  return found == loops.end() ? -1 : static_cast<int>(found - loops.begin());
}

const moves::Split* Plan::SplitOf(LoopId id) const {
  const auto found = std::ranges::find(splits, id, &moves::Split::loop);
  return found == splits.end() ? nullptr : &*found;
}

size_t Plan::Depth(size_t level) const {
  size_t depth = 0;
  for (; level > 0; ++depth) level -= loops[depth].wanted ? 1 : 0;
  return depth;
}

bool Plan::HasSameLoops(const Plan& other) const {
  const auto is_in_other = [&](const PlannedLoop& loop) {
    const int position = other.Position(loop.id);
    return position >= 0 && other.loops[position].is_partial == loop.is_partial &&
           !other.loops[position].wanted == !loop.wanted;
  };
  return loops.size() == other.loops.size() && std::ranges::all_of(loops, is_in_other);
}

std::vector<Plan> PlanNest(const Draft& draft, const WantedNest& wanted, const Scope& scope,
                           Obstacle& obstacle) {
  std::vector<Chain> chains = ChainsInScope(draft, scope);
  if (chains.empty()) chains.emplace_back();
  // A lone nest is most likely the one that makes the result.
  if (!scope.in_sequence) std::reverse(chains.begin(), chains.end());
  size_t enclosing = wanted.stores.empty() ? 0 : wanted.stores.back().level;
  // All that the sketch leaves out is for `auto` to arrange.
  const bool ends_in_auto = wanted.leaf && wanted.leaf->is_auto;
  if (ends_in_auto) enclosing = wanted.loops.size();
  const bool ends_in_call =
      std::ranges::any_of(wanted.loops, [](const Sketch& x) { return x->callee != nullptr; });
  LoopTable& table = draft.loops();

  std::vector<Plan> plans;
  const Chain* nearest = nullptr;
  Tilings nearest_tilings;
  size_t fitting = 0;
  for (const Chain& chain : chains) {
    if (fitting == kMaxChains) {
      draft.context().NoteCap(absl::StrCat(
          "only ", kMaxChains, " of the program's nests were tried for one of the sketch's"));
      break;
    }
    std::vector<Axis> axes = AxesOf(chain.loops, table);
    // The maps of an extern are to stand as they do, which is the order of the result's dimensions.
    for (size_t i = 0; ends_in_call && i < axes.size(); ++i)
      axes[i].source_order = static_cast<ptrdiff_t>(i);
    Tilings tilings = Tile(axes, wanted.loops, enclosing);
    if (tilings.is_cut)
      draft.context().NoteCap("only the likeliest readings of the trip counts were tried");
    const bool lacks_leaf =
        chains.size() > 1 && !tilings.best.empty() && !HoldsLeaf(draft, chain, wanted);
    for (const Tiling& tiling : tilings.best) {
      const auto plan_of = [&](const Tiling& order) {
        Plan plan = PlanOf(order, chain.loops, table);
        plan.drawbacks = {lacks_leaf, FillsBuffer(chain), tiling.left_out};
        plan.unlikely_readings = tiling.unlikely_readings;
        if (tilings.best.size() > 1) plan.strided = StridedAccesses(draft, order, chain.loops);
        plan.has_open_lanes = HasOpenLanes(tiling);
        return plan;
      };
      Plan in_place = plan_of(tiling);
      Plan enclosed = plan_of(WithAllEnclosed(tiling, enclosing));
      if (ends_in_auto) std::swap(in_place, enclosed);
      const bool differ = enclosed.Ids() != in_place.Ids();
      plans.push_back(std::move(in_place));
      if (differ) plans.push_back(std::move(enclosed));
    }
    if (!tilings.best.empty() && !lacks_leaf) ++fitting;
    if (nearest == nullptr || tilings.stuck_at > nearest_tilings.stuck_at) {
      nearest = &chain;
      nearest_tilings = std::move(tilings);
    }
  }
  if (plans.empty()) {
    obstacle = WhyNoTiling(nearest->loops, AxesOf(nearest->loops, table), nearest_tilings, wanted);
  }
  std::ranges::stable_sort(plans, {}, [](const Plan& plan) {
    return std::tuple(plan.drawbacks, plan.has_open_lanes ? plan.strided : 0,
                      plan.unlikely_readings);
  });
  return plans;
}

Sketch LoopSketch(LoopId id, bool is_map, LoopInfo how, Sketch body) {
  auto sketch = std::make_shared<SketchNode>();
  sketch->kind = SketchNode::Kind::kLoop;
  sketch->parts = {body ? std::move(body) : std::make_shared<SketchNode>()};
  sketch->op = is_map ? Op::kMap : Op::kReduce;
  sketch->loop = {.kind = how.kind == LoopKind::kSeq ? LoopKind::kPlain : how.kind,
                  .dimension = how.dimension};
  SetId(sketch->loop, id);
  sketch->sizes = {std::nullopt};
  return sketch;
}

}  // namespace sketchsat::planner
