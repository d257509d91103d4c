#include "sketchsat/search/planner/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "sketchsat/frontend/loop_notation.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/sketches/satisfy.h"

namespace sketchsat::planner {
namespace {

// Of programs with very many nests, only this many that fit are tried.
constexpr size_t kMaxChains = 16;

std::vector<Axis> AxesOf(std::span<const Term> loops) {
  std::vector<Axis> axes;
  for (const Term& loop : loops) {
    axes.push_back({.trips = loop->trips(),
                    .is_fold = loop->op == Op::kFold,
                    .splittable = loop->op != Op::kTiles && loop->step() == 1,
                    .regroupable = loop->loop.associative,
                    .seniority = loop->loop.origin});
  }
  return axes;
}

Plan PlanOf(const Tiling& tiling, std::span<const Term> loops) {
  Plan plan;
  std::vector<Origin> unsplit;
  for (const Term& loop : loops) unsplit.push_back(loop->loop.origin);
  for (auto piece = tiling.pieces.begin(); piece != tiling.pieces.end(); ++piece) {
    const Node& source = *loops[piece->axis];
    const auto of_axis = [&](const Piece& other) { return other.axis == piece->axis; };
    const bool is_first = std::none_of(tiling.pieces.begin(), piece, of_axis);
    const bool is_last = std::none_of(piece + 1, tiling.pieces.end(), of_axis);
    PlannedLoop& planned = plan.loops.emplace_back();
    planned.wanted = piece->wanted;
    planned.source = source.loop.origin;
    LoopInfo& loop = planned.head.loop;
    loop.origin = unsplit[piece->axis];
    if (!is_last) {
      plan.tiles[loop.origin++] = piece->step;
      unsplit[piece->axis] += 2;
    }
    // What the sketch leaves out runs as it did, in the piece that Split gives the kind to.
    const LoopInfo& how = piece->wanted ? piece->wanted->loop : source.loop;
    const bool is_fine = how.kind == LoopKind::kVec || how.kind == LoopKind::kUnroll;
    if (piece->wanted || (is_fine ? is_last : is_first)) {
      loop.kind = how.kind;
      loop.dimension = how.dimension;
    }
    const bool is_map = piece->wanted ? piece->wanted->op == Op::kMap : source.op != Op::kFold;
    if (is_map && loop.kind == LoopKind::kPlain && source.loop.kind == LoopKind::kSeq) {
      loop.kind = LoopKind::kSeq;
    }
    planned.head.op = is_map ? Op::kGenerate : Op::kFold;
    planned.is_partial = is_map && source.op == Op::kFold;
  }
  return plan;
}

// Cuts a chain down to the part in `scope`. False if it is not in it.
bool Restrict(Chain& chain, const Scope& scope) {
  std::vector<Term>& loops = chain.loops;
  const auto is_taken = [&](const Term& x) {
    return std::ranges::count(scope.taken, x->loop.origin);
  };
  if (std::ranges::any_of(loops, is_taken)) return false;
  if (scope.below != 0) {
    const auto top = std::ranges::find(loops, scope.below, [](auto& x) { return x->loop.origin; });
    if (top == loops.end()) return false;
    loops.erase(loops.begin(), top + 1);
  } else if (scope.producer != 0) {
    const auto store =
        std::find_if(chain.within.rbegin(), chain.within.rend(), [&](const Term& let) {
          return let->args[0]->op == Op::kStore && FindLoop(let->args[0], scope.producer);
        });
    if (store == chain.within.rend()) return false;
    std::erase_if(loops, [&](const Term& x) { return x->nodes > (*store)->nodes; });
    chain.within.erase(chain.within.begin(), store.base());
  }
  return true;
}

bool FillsBuffer(const Chain& chain) {
  return std::ranges::any_of(chain.within,
                             [](const Term& let) { return let->args[0]->op == Op::kStore; });
}

// The accesses that do not lie side by side in lanes of which the sketch leaves open whose they
// are.
int Gathers(const Tiling& tiling, std::span<const Term> loops) {
  int gathers = 0;
  for (const Piece& lanes : tiling.pieces) {
    const auto is_open = [&](const Piece& piece) {
      return piece.axis == lanes.axis && (!piece.wanted || !piece.wanted->sizes[0]);
    };
    if (!lanes.wanted || lanes.wanted->loop.kind != LoopKind::kVec ||
        std::ranges::none_of(tiling.pieces, is_open)) {
      continue;
    }
    const Term& loop = loops[lanes.axis];
    // Lanes of a fold have to be summed, and those of an outer map scattered.
    gathers += loop->op == Op::kFold || loop->type.rank() > loop->axis + 1 ? 1 : 0;
    for (const Read& read : FindReads(loop, [](const Term& path) { return path->op == Op::kAt; })) {
      const auto moves = [&](const Size& index) { return index.Mentions(loop->bound()); };
      const auto first = std::ranges::find_if(read.indices, moves);
      gathers += read.indices.end() - first > 1 ? 1 : 0;
    }
  }
  return gathers;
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

Obstacle Diagnose(std::span<const Term> loops, const Tilings& tilings, const WantedNest& wanted) {
  std::vector<Axis> axes = AxesOf(loops);
  for (Axis& axis : axes) axis.regroupable = true;
  for (const Tiling& tiling : Tile(axes, wanted.loops).best) {
    for (const Piece& piece : tiling.pieces) {
      const Node& loop = *loops[piece.axis];
      if (!piece.wanted || piece.wanted->op != Op::kMap) continue;
      if (loop.op != Op::kFold || loop.loop.associative) continue;
      return {piece.wanted->place,
              absl::StrCat("each step of `", LoopText(loop),
                           "` depends on the last, so no piece of it can be a map"),
              "write `reduce` in the program if the operator is associative, or `reduceSeq` here",
              Obstacle::Phase::kOrder};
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

bool HoldsLeaf(const Term& term, const Chain& chain, const WantedNest& wanted) {
  if (!wanted.leaf || wanted.leaf->kind == SketchNode::Kind::kAny || chain.loops.empty())
    return true;
  return Satisfies(term, LoopSketch(*chain.loops.back(), wanted.leaf));
}

}  // namespace

std::vector<Origin> Plan::Origins() const {
  std::vector<Origin> origins;
  origins.reserve(loops.size());
  for (const PlannedLoop& loop : loops) origins.push_back(loop.origin());
  return origins;
}

int Plan::Position(Origin origin) const {
  const auto found = std::ranges::find(loops, origin, &PlannedLoop::origin);
  return found == loops.end() ? -1 : static_cast<int>(found - loops.begin());
}

size_t Plan::Depth(size_t level) const {
  size_t depth = 0;
  for (; level > 0; ++depth) level -= loops[depth].wanted ? 1 : 0;
  return depth;
}

bool Plan::HasSameLoops(const Plan& other) const {
  const auto alike = [](const PlannedLoop& a, const PlannedLoop& b) {
    return a.origin() == b.origin() && a.is_partial == b.is_partial && !a.wanted == !b.wanted;
  };
  return tiles == other.tiles && std::ranges::is_permutation(loops, other.loops, alike);
}

std::vector<Plan> PlanNest(const Term& term, const WantedNest& wanted, const Scope& scope,
                           Obstacle& obstacle) {
  std::vector<Chain> chains = ChainsOf(term);
  std::erase_if(chains, [&](Chain& chain) { return !Restrict(chain, scope); });
  if (chains.empty()) chains.emplace_back();
  // A lone nest is most likely the one that makes the result.
  if (!scope.in_sequence) std::ranges::reverse(chains);
  const size_t enclosing = wanted.stores.empty() ? 0 : wanted.stores.back().level;

  std::vector<Plan> plans;
  const Chain* nearest = nullptr;
  Tilings nearest_tilings;
  size_t fitting = 0;
  for (const Chain& chain : chains) {
    Tilings tilings = Tile(AxesOf(chain.loops), wanted.loops, enclosing);
    const bool lacks_leaf =
        chains.size() > 1 && !tilings.best.empty() && !HoldsLeaf(term, chain, wanted);
    for (const Tiling& tiling : tilings.best) {
      Plan plan = PlanOf(tiling, chain.loops);
      plan.drawbacks = {lacks_leaf ? 1 : 0, FillsBuffer(chain) ? 1 : 0, tiling.left_out,
                        Gathers(tiling, chain.loops)};
      plans.push_back(plan);
      Plan enclosed = PlanOf(WithAllEnclosed(tiling, enclosing), chain.loops);
      enclosed.drawbacks = plan.drawbacks;
      if (enclosed.Origins() != plan.Origins()) plans.push_back(std::move(enclosed));
    }
    if (!tilings.best.empty() && !lacks_leaf && ++fitting == kMaxChains) break;
    if (nearest == nullptr || tilings.stuck_at > nearest_tilings.stuck_at) {
      nearest = &chain;
      nearest_tilings = std::move(tilings);
    }
  }
  if (plans.empty()) obstacle = Diagnose(nearest->loops, nearest_tilings, wanted);
  std::ranges::stable_sort(plans, {}, &Plan::drawbacks);
  return plans;
}

}  // namespace sketchsat::planner
