#include "sketchsat/search/planner/layout.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/loops/staging.h"

namespace sketchsat::planner {
namespace {

using loops::Staging;
using loops::Window;

constexpr size_t kMaxShapes = 32;
constexpr size_t kMaxGroups = 8;

// All the reads, and then for an input that is read in several ways, those of each way.
std::vector<std::vector<Read>> GroupsOf(const std::vector<Read>& reads, bool is_input) {
  std::vector<std::vector<Read>> groups;
  for (const Read& read : is_input ? reads : std::vector<Read>{}) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<Read>& others) {
      return std::ranges::equal(others[0].indices, read.indices, [](const Size& a, const Size& b) {
        return (a - b).constant().has_value();
      });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(read);
  }
  if (groups.size() == 1 || groups.size() > kMaxGroups) groups.clear();
  groups.insert(groups.begin(), reads);
  return groups;
}

// One window for each dimension, in every way.
std::vector<std::vector<Window>> ShapesOf(std::span<const Read> reads) {
  std::vector<std::vector<Window>> shapes(1);
  for (const std::vector<Window>& choices : loops::WindowsOf(reads)) {
    std::vector<std::vector<Window>> longer;
    for (const Window& window : choices) {
      for (size_t i = 0; i < shapes.size() && longer.size() < kMaxShapes; ++i) {
        longer.emplace_back(shapes[i]).push_back(window);
      }
    }
    shapes = std::move(longer);
  }
  return shapes;
}

struct Layout {
  Staging staging;
  int left_out = 0;
};

// Whether it takes a map for a tile of a window that the map does not divide. Most likely the
// sketch's writer has the overlap wrong, and would rather be told.
bool MakesUpTiles(const Tiling& tiling, std::span<const Window> shape) {
  return std::ranges::any_of(tiling.pieces, [&](const Piece& piece) {
    const Size& extent = shape[piece.axis].extent;
    const auto is_lanes = [&](const Piece& x) {
      return x.axis == piece.axis && x.wanted && x.wanted->loop.kind == LoopKind::kVec;
    };
    return !piece.wanted && extent.constant() && Mod(extent, piece.step) != 0 &&
           std::ranges::none_of(tiling.pieces, is_lanes);
  });
}

std::vector<Layout> LayoutsOf(const std::vector<Window>& shape, bool is_tightest,
                              std::span<const Sketch> maps, Origin first) {
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (const Window& window : shape)
    axes.push_back({.trips = window.extent, .optional = window.extent == 1});
  std::vector<Layout> layouts;
  for (const Tiling& tiling : Tile(axes, maps).best) {
    if (MakesUpTiles(tiling, shape) || (tiling.left_out > 0 && !is_tightest)) continue;
    Layout layout = {{.windows = shape, .loops = {}}, tiling.left_out};
    for (const Piece& piece : tiling.pieces) {
      LoopInfo loop = piece.wanted ? piece.wanted->loop : LoopInfo{};
      loop.origin = first + static_cast<Origin>(layout.staging.loops.size()) * kOriginSpacing;
      layout.staging.loops.push_back({piece.axis, piece.step, loop});
    }
    layouts.push_back(std::move(layout));
  }
  // Lanes that the sketch does not place are best along a row.
  std::ranges::stable_sort(layouts, {}, [](const Layout& layout) {
    return std::pair(layout.left_out, layout.left_out > 0 &&
                                          layout.staging.loops.back().loop.kind != LoopKind::kVec);
  });
  return layouts;
}

// Whether a reader's tiles cut across those of the buffer.
bool DividesIndices(const Term& let) {
  return std::ranges::any_of(FindReads(let->body(), let->bound()), [](const Read& read) {
    return std::ranges::any_of(read.indices, [](const Size& index) {
      return HasAtom(index, Atom::Kind::kFloor) || HasAtom(index, Atom::Kind::kMod);
    });
  });
}

Obstacle Refusal(const WantedStore& store, std::string cause) {
  return {
      .place = store.sketch->place, .cause = std::move(cause), .phase = Obstacle::Phase::kStores};
}

std::string ShapeText(std::span<const Window> shape) {
  std::string text;
  for (const Window& window : shape) absl::StrAppend(&text, "[", window.extent.ToString(), "]");
  return text;
}

// The best staging whose buffer has these maps.
Term StageWith(const Term& scope, const std::vector<Read>& reads, const WantedStore& store,
               std::span<const Sketch> maps, Origin first, Fresh& fresh) {
  Term best;
  std::pair<int, bool> best_rank;
  for (const std::vector<Read>& group : GroupsOf(reads, store.is_input)) {
    const std::vector<std::vector<Window>> shapes = ShapesOf(group);
    for (const std::vector<Window>& shape : shapes) {
      for (auto& [staging, left_out] : LayoutsOf(shape, &shape == shapes.data(), maps, first)) {
        if (best && std::pair(left_out, false) >= best_rank) continue;
        staging.space = store.sketch->space;
        staging.name = store.is_input ? store.array + "Copy" : store.array;
        staging.label = store.is_input ? store.array : "";
        Term staged = loops::Stage(scope, group, staging, fresh);
        const std::pair rank(left_out, DividesIndices(staged));
        // With no maps to go by, the tightest shape is the one.
        if (maps.empty() || rank == std::pair(0, false)) return staged;
        if (!best || rank < best_rank) std::tie(best, best_rank) = std::pair(staged, rank);
      }
    }
  }
  return best;
}

Term StageHere(const Term& scope, const std::vector<Read>& reads, const WantedStore& store,
               Origin first, Fresh& fresh, Obstacle& obstacle) {
  std::vector<Sketch> maps;
  const std::vector<Sketch> loops = LastBranch(store.producer).loops;
  std::ranges::copy_if(loops, std::back_inserter(maps),
                       [](const Sketch& loop) { return loop->op == Op::kMap; });
  // The last maps of a producer with a reduction may hold its partial results.
  const bool reduces = maps.size() < loops.size();
  for (;; maps.pop_back()) {
    if (Term staged = StageWith(scope, reads, store, maps, first, fresh)) return staged;
    if (!reduces || maps.empty()) break;
  }
  obstacle = Refusal(
      store, absl::StrCat("the loops below this point read ", ShapeText(ShapesOf(reads)[0]),
                          " of `", store.array, "`, and the producer's maps do not make that"));
  obstacle.fix = "give the producer a map for each of those extents, or pieces that multiply to it";
  return nullptr;
}

}  // namespace

bool IsReadOf(const Term& path, const WantedStore& store) {
  const Term& root = RootOf(path);
  if (!root->type.is_array()) return false;
  if (store.is_input) return root->op == Op::kInput && root->name == store.array;
  return root->op == Op::kVar && path->name == ReadLabel(store.array);
}

Term StageAsWanted(const Term& scope, const WantedStore& store, Origin first, Fresh& fresh,
                   Obstacle& obstacle) {
  const auto is_read = [&](const Term& path) { return IsReadOf(path, store); };
  const auto further_in = [&] {
    const Term staged = StageAsWanted(scope->body(), store, first, fresh, obstacle);
    return staged ? WithBody(scope, staged) : nullptr;
  };
  // The buffer goes below the lets that have nothing to do with it.
  if (scope->op == Op::kLet && !scope->name.empty() && scope->args[0]->op != Op::kStore &&
      FindReads(scope->args[0], is_read).empty()) {
    return further_in();
  }
  std::vector<Read> reads = FindReads(scope, is_read);
  if (reads.empty()) {
    obstacle =
        Refusal(store, absl::StrCat("the nest below this point does not read `", store.array, "`"));
    return nullptr;
  }
  const Term root = RootOf(reads.back().path);
  if (root->op == Op::kVar && !Mentions(scope, root->var)) {
    if (scope->op == Op::kLet) return further_in();
    obstacle = Refusal(
        store, absl::StrCat("`", store.array, "` is defined further inside than this point"));
    return nullptr;
  }
  std::erase_if(reads, [&](const Read& read) { return RootOf(read.path)->var != root->var; });
  return StageHere(scope, reads, store, first, fresh, obstacle);
}

}  // namespace sketchsat::planner
