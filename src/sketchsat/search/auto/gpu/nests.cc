#include "sketchsat/search/auto/gpu/nests.h"

#include <algorithm>
#include <map>
#include <utility>

#include "sketchsat/search/auto/band_finder.h"
#include "sketchsat/search/auto/gpu/shapes.h"

namespace sketchsat::autoloops {
namespace {

// The model is rough, so a shape replaces a more promising one only if it takes less than this
// share.
constexpr double kClearlyFaster = 0.97;

GpuRoom RoomWithin(const LoopInfo& loop, GpuRoom room) {
  using Level = GpuRoom::Level;
  if (loop.kind == LoopKind::kGlobal) {
    room.taken.set(loop.dimension);
  } else if (loop.kind == LoopKind::kWorkGroup) {
    room.level = std::max(room.level, Level::kGroup);
  } else if (loop.kind == LoopKind::kWarp) {
    room.level = std::max(room.level, Level::kWarp);
  } else if (loop.kind > LoopKind::kUnroll) {
    room.level = Level::kItem;
  }
  return room;
}

class GpuProposer {
 public:
  GpuProposer(const Placement& placement, const Outline& outline, BandFinder bands)
      : placement_(placement),
        search_(placement.draft.context().search),
        outline_(outline),
        bands_(std::move(bands)),
        params_(placement.params) {}

  std::vector<Proposal> Propose(GpuJudge judge, int64_t& tries) {
    std::vector<Proposal> proposals;
    std::optional<double> least;
    const auto improves = [&] {
      const WrittenSketch sketch = Written();
      const std::optional<double> seconds = tries-- > 0 ? judge(sketch) : std::nullopt;
      if (seconds) proposals.push_back({sketch, *seconds});
      if (!seconds || (least && *seconds >= kClearlyFaster * *least)) return false;
      least = seconds;
      return true;
    };
    // If the most promising shapes do not work together, each must prove itself.
    if (!improves()) {
      starts_plain_ = true;
      for (auto& [loop, site] : sites_) site.chosen = site.shapes.size();
      improves();
    }
    for (size_t i = 0; i < order_.size() && tries > 0; ++i) {
      Site& site = *order_[i];
      if (!site.is_written) continue;
      const size_t first = site.chosen;
      size_t best = first;
      for (site.chosen = 0; site.chosen <= site.shapes.size(); ++site.chosen) {
        if (site.chosen != first && IsWorthTrying(site) && improves()) best = site.chosen;
      }
      site.chosen = best;
      Written();
    }
    return proposals;
  }

 private:
  // A band that is open. Past its last shape, it stays as it is, and those below it are open.
  struct Site {
    GpuBand band;
    std::vector<GpuShape> shapes{};
    size_t chosen = 0;
    bool is_written = false;  // in the last sketch
  };

  // One work-item alone is the best only for a handful of steps.
  static bool IsWorthTrying(const Site& site) {
    constexpr double kHandful = 256;
    double steps = 1;
    for (const Band::Axis& axis : site.band.band.axes) steps *= axis.length;
    return site.chosen < site.shapes.size() || steps <= kHandful;
  }

  WrittenSketch Written() {
    params_ = placement_.params;
    for (Site* site : order_) site->is_written = false;
    Outline written = Write(outline_, placement_.Opens(nullptr), {}, {});
    return {params_.params(),
            SpelledOut(std::move(written), search_.source, search_.loops, placement_.draft.arrays)};
  }

  GpuBand BandOf(std::vector<const Outline*> loops) const {
    return {bands_.BandOf(loops, std::nullopt), loops, &search_.loops, search_.options.gpu};
  }

  Site& SiteOf(const std::vector<const Outline*>& loops, GpuRoom room) {
    const auto [found, is_new] = sites_.try_emplace(loops[0]);
    Site& site = found->second;
    if (is_new) {
      site.band = BandOf(loops);
      site.shapes = GpuShapesOf(site.band, room);
      site.chosen = starts_plain_ ? site.shapes.size() : 0;
      order_.push_back(&site);
    }
    site.is_written = true;
    return site;
  }

  // Below a shape nothing is open, but a team may share out the loops there.
  Outline Write(const Outline& outline, bool is_open, GpuRoom room, Team team) {
    Outline written = {outline.kind, outline.text, {}, outline.node};
    if (outline.kind == Outline::Kind::kLoop) {
      const bool is_fixed = placement_.IsFixed(outline);
      const std::vector<const Outline*> loops = is_fixed || (!is_open && team.items == 1)
                                                    ? std::vector<const Outline*>()
                                                    : BandLoops(outline);
      if (!loops.empty()) return WriteBand(loops, room, team);
      if (is_fixed) is_open = placement_.Opens(outline.node);
      room = RoomWithin(outline.node->loop, room);
    } else if (outline.kind == Outline::Kind::kLeaf && !CopiesInput(outline)) {
      written.text = "?";
    }
    for (const Outline& part : outline.parts)
      written.parts.push_back(Write(part, is_open, room, team));
    return written;
  }

  Outline WriteBand(const std::vector<const Outline*>& loops, GpuRoom room, Team team) {
    const Outline& below = loops.back()->parts[0];
    if (team.items > 1) return SharedByTeam(BandOf(loops), team, Write(below, false, room, {}));
    const Site& site = SiteOf(loops, room);
    if (site.chosen < site.shapes.size()) {
      const GpuShape& shape = site.shapes[site.chosen];
      return shape.write(Write(below, false, room, shape.team), params_);
    }
    Outline written = Write(below, true, room, {});
    for (size_t i = loops.size(); i-- > 0;)
      written = {loops[i]->kind, loops[i]->text, {std::move(written)}, loops[i]->node};
    return written;
  }

  const Placement& placement_;
  const SearchState& search_;
  const Outline& outline_;
  BandFinder bands_;
  ParamNames params_;
  std::map<const Outline*, Site> sites_;
  std::vector<Site*> order_;  // as they were met
  bool starts_plain_ = false;
};

}  // namespace

std::vector<Proposal> ProposeForGpu(const Placement& placement, GpuJudge judge, int64_t& tries) {
  std::vector<Proposal> proposals;
  WithBands(placement, [&](const Outline& outline, BandFinder bands) {
    proposals = GpuProposer(placement, outline, std::move(bands)).Propose(judge, tries);
  });
  return proposals;
}

}  // namespace sketchsat::autoloops
