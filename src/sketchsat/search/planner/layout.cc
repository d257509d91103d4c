#include "sketchsat/search/planner/layout.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/search/planner/tiling.h"

namespace sketchsat::planner {
namespace {

using loops::Window;
using Shape = std::vector<Window>;

constexpr size_t kMaxShapes = 32;
// A dimension this short may be held whole in each tile, whatever part of it the tile reads.
constexpr int64_t kShortDimension = 64;

// Whether the whole of a dimension would be staged for reads that each take a small part of it,
// which moves along with the loops outside. Each step of those would then redo all the work.
bool IsMostlyUnread(std::span<const Read> reads, size_t dimension, const Window& window) {
  const Size& length = RootOf(reads[0].path)->type.Below(static_cast<int>(dimension)).length();
  if (window.extent != length || length.constant().value_or(INT64_MAX) <= kShortDimension)
    return false;
  bool moves = false;
  for (const Read& read : reads) {
    if (dimension >= read.indices.size()) return false;
    Size outer = read.indices[dimension];
    bool runs_inside = false;
    for (const Node* loop : read.loops) {
      if (!outer.Mentions(loop->bound())) continue;
      if (Facts().ProvesLessEqual(length, loop->span())) return false;
      outer = outer.Substitute(loop->bound(), 0);
      runs_inside = true;
    }
    if (outer.last_index() < 0 && runs_inside) return false;
    moves |= outer.last_index() >= 0;
  }
  return moves;
}

// Whether it takes a map for a tile of a window that the map does not divide. Most likely the
// sketch's writer has the overlap wrong, and would rather be told.
bool MakesUpTiles(const Tiling& tiling, const Shape& shape) {
  return std::ranges::any_of(tiling.pieces, [&](const Piece& piece) {
    const Size& extent = shape[piece.axis].extent;
    const auto is_lanes = [&](const Piece& x) {
      return x.axis == piece.axis && x.wanted && x.wanted->loop.kind == LoopKind::kVec;
    };
    return !piece.wanted && extent.constant() && Mod(extent, piece.step) != 0 &&
           std::ranges::none_of(tiling.pieces, is_lanes);
  });
}

// Whether the pieces of each dimension stand side by side, so that reading needs no division.
bool KeepsRowsWhole(std::span<const loops::FillLoop> loops) {
  for (size_t i = 0; i < loops.size(); ++i) {
    if (loops[i].step != 1 && loops[i + 1].dimension != loops[i].dimension) return false;
  }
  return true;
}

std::string ShapeText(const Shape& shape) {
  std::string text;
  for (const Window& window : shape) absl::StrAppend(&text, "[", window.extent.ToString(), "]");
  return text;
}

class LayoutChooser {
 public:
  // `makers` are the loops that compute the array's dimensions; a copy has none.
  LayoutChooser(StageContext& context, const Site& site, moves::Stage move,
                std::vector<LoopId> makers)
      : context_(context), site_(site), move_(std::move(move)), makers_(std::move(makers)) {}

  // The best move whose buffer is filled by these maps.
  std::optional<moves::Stage> Choose(std::span<const Sketch> maps) {
    std::optional<Layout> best;
    const std::vector<std::vector<Read>> groups = ReadGroups(site_.reads, move_.array);
    for (size_t group = 0; group < groups.size(); ++group) {
      const std::vector<Shape> shapes = ShapesOf(groups[group]);
      if (group == 0) tightest = shapes[0];
      for (const Shape& shape : shapes) {
        for (Layout& layout : LayoutsOf(groups[group], shape, &shape == shapes.data(), maps)) {
          if (best && layout.rank() >= best->rank()) continue;
          layout.move.group = group;
          layout.divides = DividesIndices(groups[group], shape, layout.move);
          // With no maps to go by, the tightest shape is the one.
          if (maps.empty() || layout.rank() == std::pair(0, false)) return layout.move;
          if (!best || layout.rank() < best->rank()) best = std::move(layout);
        }
      }
    }
    return best ? std::optional(best->move) : std::nullopt;
  }

  // For a message: the least shape that holds all reads, and whether a layout was refused because
  // little of it would be read.
  Shape tightest;
  bool is_unbounded = false;

 private:
  struct Layout {
    moves::Stage move;
    int left_out = 0;      // loops that the producer does not mention
    bool divides = false;  // whether the readers' tiles cut across the buffer's

    std::pair<int, bool> rank() const { return {left_out, divides}; }
  };

  // One window for each dimension, in every way, the tightest first.
  std::vector<Shape> ShapesOf(std::span<const Read> reads) {
    std::vector<Shape> shapes(1);
    for (const std::vector<Window>& choices : loops::WindowsOf(reads)) {
      std::vector<Shape> longer;
      for (const Window& window : choices) {
        for (const Shape& shape : shapes) longer.emplace_back(shape).push_back(window);
      }
      if (longer.size() > kMaxShapes) {
        longer.resize(kMaxShapes);
        context_.NoteCap(absl::StrCat("only ", kMaxShapes, " shapes of a buffer were tried"));
      }
      shapes = std::move(longer);
    }
    return shapes;
  }

  // The loops by whose names a dimension goes: the one that computes it, or those that read it.
  std::vector<LoopId> NamesakesOf(std::span<const Read> reads, size_t dimension) const {
    std::vector<LoopId> ids;
    if (dimension < makers_.size()) ids.push_back(makers_[dimension]);
    for (const Read& read : move_.array.is_copied() ? reads : std::span<const Read>()) {
      for (const Node* loop : read.loops) {
        if (dimension < read.indices.size() && read.indices[dimension].Mentions(loop->bound())) {
          ids.push_back(IdOf(*loop));
        }
      }
    }
    return ids;
  }

  std::vector<Layout> LayoutsOf(std::span<const Read> reads, const Shape& shape, bool is_tightest,
                                std::span<const Sketch> maps) {
    std::vector<Axis> axes;
    for (const Window& window : shape)
      axes.push_back({.trips = window.extent, .optional = window.extent == 1});
    LoopTable& table = context_.search.loops;
    std::vector<std::vector<LoopId>> namesakes;
    for (Axis& axis : axes) {
      for (const LoopId loop : namesakes.emplace_back(NamesakesOf(reads, namesakes.size()))) {
        std::ranges::copy(table.SourceNames(loop), std::back_inserter(axis.names));
      }
    }
    std::vector<Layout> layouts;
    for (const Tiling& tiling : Tile(axes, maps).best) {
      if (MakesUpTiles(tiling, shape) || (tiling.left_out > 0 && !is_tightest)) continue;
      // Only a sketch that spells such a dimension out can have meant it.
      if (std::ranges::any_of(tiling.pieces, [&](const Piece& piece) {
            return (!piece.wanted || !piece.wanted->sizes[0]) &&
                   IsMostlyUnread(reads, piece.axis, shape[piece.axis]);
          })) {
        is_unbounded = true;
        continue;
      }
      Layout& layout = layouts.emplace_back(Layout{move_, tiling.left_out});
      for (const Window& window : shape) layout.move.extents.push_back(window.extent);
      for (const Piece& piece : tiling.pieces) {
        LoopInfo loop = piece.wanted ? piece.wanted->loop : LoopInfo{};
        // It takes the names of the loop that the sketch calls it by.
        for (const LoopId id : namesakes[piece.axis]) {
          const bool is_meant =
              piece.wanted &&
              Axis{.trips = 0, .names = table.SourceNames(id)}.AnswersTo(*piece.wanted);
          if (IdOf(loop) == LoopId::kNone || is_meant) SetId(loop, CopyOf(id));
        }
        layout.move.loops.push_back({piece.axis, piece.step, loop});
      }
    }
    // Lanes that the sketch does not place are best along a row.
    std::ranges::stable_sort(layouts, {}, [](const Layout& layout) {
      return std::pair(layout.left_out,
                       layout.left_out > 0 && layout.move.loops.back().loop.kind != LoopKind::kVec);
    });
    return layouts;
  }

  bool DividesIndices(std::span<const Read> reads, const Shape& shape,
                      const moves::Stage& move) const {
    if (KeepsRowsWhole(move.loops)) return false;
    Fresh fresh(site_.scope);
    const Term let = loops::Stage(site_.scope, reads, {shape, move.loops}, fresh);
    return std::ranges::any_of(FindReads(let->body(), let->bound()), [](const Read& read) {
      return std::ranges::any_of(read.indices, [](const Size& index) {
        return HasAtom(index, Atom::Kind::kFloor) || HasAtom(index, Atom::Kind::kMod);
      });
    });
  }

  StageContext& context_;
  const Site& site_;
  moves::Stage move_;  // without its layout
  std::vector<LoopId> makers_;
};

}  // namespace

std::vector<LoopId> MakersOf(const Term& term, const ArrayName& array) {
  std::vector<LoopId> ids;
  Walk(term, [&](const Term& let) {
    if (array.is_copied() || !ids.empty() || !let->summary.lets) return false;
    if (!IsUnstoredArray(*let) || let->name != array.name) return true;
    for (Term map = let->args[0];
         map->op == Op::kLet || (map->op == Op::kGenerate && map->axis == 0);
         map = Term(map->body())) {
      if (map->op == Op::kGenerate) ids.push_back(IdOf(*map));
    }
    return false;
  });
  return ids;
}

std::optional<moves::Stage> ChooseLayout(StageContext& context, const Term& term,
                                         const WantedStore& store, const Anchor& anchor,
                                         Obstacle& obstacle) {
  const auto refuse = [&](std::string cause, std::string fix) {
    obstacle = {store.sketch->place, std::move(cause), std::move(fix), Obstacle::Phase::kStores};
    return std::nullopt;
  };
  const ArrayName array = store.name();
  const absl::StatusOr<Site> site = FindSite(term, anchor, array);
  if (!site.ok()) return refuse(std::string(site.status().message()), "");

  std::vector<Sketch> maps = LastBranch(store.producer).loops;
  const bool reduces = std::erase_if(maps, [](const Sketch& x) { return x->op != Op::kMap; }) > 0;
  LayoutChooser chooser(context, *site,
                        {.anchor = anchor, .array = array, .space = store.sketch->space},
                        MakersOf(term, array));
  // The last maps of a producer with a reduction may hold its partial results.
  for (;; maps.pop_back()) {
    if (std::optional<moves::Stage> move = chooser.Choose(maps)) return move;
    if (!reduces || maps.empty()) break;
  }
  const std::string shape = ShapeText(chooser.tightest);
  if (chooser.is_unbounded) {
    return refuse(
        absl::StrCat("the part of `", store.array, "` that the loops below this point read ",
                     "cannot be bounded, so each step would make ", shape, " of it"),
        "move the store further out, or give the producer a map for each of those extents");
  }
  return refuse(absl::StrCat("the loops below this point read ", shape, " of `", store.array,
                             "`, and the producer's maps do not make that"),
                "give the producer a map for each of those extents, or pieces that multiply to it");
}

}  // namespace sketchsat::planner
