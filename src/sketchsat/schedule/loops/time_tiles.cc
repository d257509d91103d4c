// Takes tiles of an array through several steps of a fold, each tile by itself.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "sketchsat/lang/reads.h"
#include "sketchsat/lang/size_ops.h"
#include "sketchsat/lang/status_macros.h"
#include "sketchsat/lang/term_ops.h"
#include "sketchsat/schedule/index_form/slice.h"
#include "sketchsat/schedule/loops/dependences.h"
#include "sketchsat/schedule/loops/reshaping.h"
#include "sketchsat/schedule/loops/staging.h"

namespace sketchsat::loops {
namespace {

// How far a read may lie before and after the element that it helps to compute.
struct Reach {
  Size before = 0;
  Size after = 0;
  bool wraps = false;  // whether that is so only around the array's ends
  Size offset = 0;     // of the read itself
};

struct TiledDimension {
  const Node* tiles = nullptr;
  const Node* piece = nullptr;  // the map over the elements of a tile
  VarId position = 0;           // stands for an element's index in the whole array
  Reach reach{};                // of all reads

  size_t axis() const { return tiles->axis; }
  const Size& length() const { return tiles->span(); }
  Size start() const { return tiles->step() * Size::Index(tiles->bound()); }
  Size overlap() const { return reach.before + reach.after; }
};

// The shortest reach that numbers bound. An index is as good as any other with its remainder.
std::optional<Reach> ConstantReach(const Size& index, const TiledDimension& dimension,
                                   const Constraints& there) {
  const Size& length = dimension.length();
  const Size unwrapped = Unconfined(index, length, Window::Ends::kWrapped);
  std::optional<Reach> best;
  for (const Size& other : {unwrapped, unwrapped - length, unwrapped + length}) {
    const Size offset = other - Size::Index(dimension.position);
    const std::optional<int64_t> after = there.Most(offset);
    const std::optional<int64_t> before = after ? there.Most(-offset) : std::nullopt;
    if (!before || (best && (best->before + best->after).constant() <= *before + *after)) continue;
    best = {*before, *after, other != index, offset};
    // The tests around a read may leave it just one place.
    for (const int64_t only : {-*before, *after}) {
      if (!offset.constant() &&
          !there.MayHoldWith(only < 0 ? offset - only - 1 : only - offset - 1) && only != 0) {
        best->offset = only;
      }
    }
    if (!length.constant()) break;
  }
  return best;
}

// A reach that sizes bound, such as the radius of a window. A clamp only shortens it.
std::optional<Reach> ReachBySizes(const Size& index, const TiledDimension& dimension,
                                  const Touch& read) {
  Facts facts;
  std::vector<VarId> inner;
  for (const Node* loop : read.loops) {
    EnterLoop(facts, *loop);
    inner.push_back(loop->bound());
  }
  const Size position = Size::Index(dimension.position);
  const bool wraps = Unconfined(index, dimension.length(), Window::Ends::kWrapped) != index;
  const Window::Ends ends = wraps ? Window::Ends::kWrapped : Window::Ends::kClamped;
  const Size free = Unconfined(index, dimension.length(), ends) - position;
  const auto bound_of = [&](const Size& offset) -> std::optional<Size> {
    for (const Size& bound : facts.UpperBounds(offset, inner)) {
      if (bound.last_index() < 0 && !IsEndless(bound)) return Facts().Simplify(Max(bound, 0));
    }
    return std::nullopt;
  };
  const std::optional<Size> before = bound_of(-free);
  const std::optional<Size> after = bound_of(free);
  if (!before || !after) return std::nullopt;
  return Reach{*before, *after, wraps, wraps ? free : index - position};
}

class TimeTiler {
 public:
  TimeTiler(const Term& fold, const Whereabouts& where)
      : where_(where),
        fresh_(where.fresh),
        array_(NameOfResult(where.whole, *fold)),
        fold_(Substitute(fold, {}, fresh_)),
        steps_(fold->trips()) {}

  absl::StatusOr<Term> Run() {
    if (IsEndless(steps_)) return Refusal("the number of steps depends on data");
    SKETCHSAT_RETURN_IF_ERROR(FindTiles());
    SKETCHSAT_RETURN_IF_ERROR(FindReach());

    Bindings lets(fresh_);
    const Term start = IsPath(fold_->args[0]) ? fold_->args[0] : lets.Add(fold_->args[0]);
    const Term first = FirstWindow(start, {}, nullptr);
    const Term state = MakeVar(fresh_(), first->type);
    Head steps = *fold_;
    steps.loop = {.kind = fold_->loop.kind, .origin = fold_->loop.origin};
    const Term last = MakeVar(fresh_(), first->type);
    Term tile = MakeLet(last->var, MakeFold(steps, first, fold_->bound(), state->var, Step(state)),
                        Middle(last, 0));
    for (size_t i = dimensions_.size(); i-- > 0;)
      tile = MakeLoop(*dimensions_[i].tiles, dimensions_[i].tiles->bound(), tile);
    return lets.Around(tile);
  }

 private:
  static absl::Status Refusal(absl::string_view why) { return absl::FailedPreconditionError(why); }

  TiledDimension* TiledAt(size_t axis) {
    const auto found = std::ranges::find(dimensions_, axis, &TiledDimension::axis);
    return found == dimensions_.end() ? nullptr : &*found;
  }

  // Takes the step apart into the loops over tiles, the maps within a tile, and an element.
  absl::Status FindTiles() {
    Term part = fold_->body();
    for (; part->op == Op::kTiles && TiledAt(part->axis) == nullptr; part = Term(part->body())) {
      if (part->limit() != part->span()) return Refusal("the tiles do not cover the array");
      dimensions_.push_back({.tiles = part.get(), .position = fresh_()});
      rank_ = std::max<size_t>(rank_, part->axis + 1);
    }
    std::vector<size_t> axes(part->type.rank());
    std::iota(axes.begin(), axes.end(), 0);
    Substitution positions;
    for (; part->op == Op::kGenerate || part->op == Op::kTiles; part = Term(part->body())) {
      if (TiledDimension* dimension = TiledAt(axes[part->axis])) {
        if (!Covers(*part, *dimension)) break;
        dimension->piece = part.get();
        positions.indices[part->bound()] = Size::Index(dimension->position) - dimension->start();
      }
      maps_.push_back(part.get());
      if (part->op == Op::kGenerate) axes.erase(axes.begin() + part->axis);
    }
    element_ = Substitute(part, std::move(positions), fresh_);
    for (const TiledDimension& dimension : dimensions_) {
      const auto varies = [&](const Node* map) {
        return map != dimension.piece && (map->limit().Mentions(dimension.tiles->bound()) ||
                                          map->limit().Mentions(dimension.piece->bound()));
      };
      if (dimension.piece == nullptr || Mentions(element_, dimension.tiles->bound()) ||
          std::ranges::any_of(maps_, varies)) {
        return Refusal(
            "the elements of a tile must come from one plain map for each dimension; split those "
            "further, and store arrays in them, afterwards");
      }
    }
    return absl::OkStatus();
  }

  // Whether it is one map over all the elements of a tile.
  bool Covers(const Node& map, const TiledDimension& dimension) const {
    Constraints short_of(where_.conditions);
    short_of.AddRange(Size::Index(dimension.tiles->bound()), dimension.tiles->step(),
                      dimension.length());
    short_of.Add(dimension.tiles->step() - 1 - map.limit());
    short_of.Add(dimension.length() - dimension.start() - 1 - map.limit());
    return map.op == Op::kGenerate && map.step() == 1 &&
           (map.limit() == map.span() || !short_of.MayHold());
  }

  absl::Status FindReach() {
    for (Touch& read : ReadsOf(element_, fold_->accumulator())) {
      const auto is_piece = [&](const Node* map) {
        return std::ranges::count(dimensions_, map, &TiledDimension::piece) > 0;
      };
      std::remove_copy_if(maps_.begin(), maps_.end(), std::inserter(read.loops, read.loops.begin()),
                          is_piece);
      Constraints there(where_.conditions);
      read.Describe(there);
      for (const TiledDimension& x : dimensions_)
        there.AddRange(Size::Index(x.position), 1, x.length());
      for (TiledDimension& dimension : dimensions_) {
        std::optional<Reach> reach;
        if (read.part.size() >= rank_) {
          const Size& index = read.part[dimension.axis()].index;
          reach = ConstantReach(index, dimension, there);
          if (!reach) reach = ReachBySizes(index, dimension, read);
        }
        if (!reach ||
            Facts().ProvesLessEqual(dimension.length(), Max(reach->before, reach->after))) {
          return Refusal(absl::StrCat("a step reads ", array_,
                                      " at any distance along its dimension ", dimension.axis() + 1,
                                      ", so a tile depends on all others"));
        }
        offsets_[read.read].push_back(reach->offset);
        dimension.reach = {Facts().Simplify(Max(dimension.reach.before, reach->before)),
                           Facts().Simplify(Max(dimension.reach.after, reach->after)),
                           dimension.reach.wraps || reach->wraps};
      }
    }
    const auto overlaps = [](const TiledDimension& x) { return x.overlap() != 0; };
    if (std::ranges::any_of(dimensions_, overlaps)) return absl::OkStatus();
    return Refusal("no tile reads another, so the map can leave the fold before it is split");
  }

  Size Width(const TiledDimension& x) const { return x.tiles->step() + x.overlap() * steps_; }
  // The index in the whole array of the window's first element, after so many steps.
  Size Origin(const TiledDimension& x, const Size& done) const {
    return x.start() - x.reach.before * (steps_ - done);
  }

  // The sizes of a map over what is still needed of the window after so many steps.
  std::vector<Size> Range(const TiledDimension& x, const Size& done) const {
    const Size needed = Width(x) - x.overlap() * done;
    return {Width(x), 1, x.reach.wraps ? needed : Min(needed, x.length() - Origin(x, done))};
  }

  // The index in the whole array of an element of the window. `test` learns when there is one.
  Size Position(const TiledDimension& x, const Size& done, VarId index, Term& test) const {
    const Size position = Origin(x, done) + Size::Index(index);
    if (x.reach.wraps) return Mod(position, x.length());
    if (x.reach.before != 0)
      test = test ? MakeOp(Op::kAnd, {test, AtMost(0, position)}) : AtMost(0, position);
    return position;
  }

  Term OrZero(const Term& test, const Term& element) {
    return test ? MakeOp(Op::kIf, {test, element, ZeroOf(element->type, fresh_)}) : element;
  }

  // A copy of the part of `whole` that a tile depends on, below these indices.
  Term FirstWindow(const Term& whole, std::vector<Size> indices, Term test) {
    if (indices.size() == rank_) return OrZero(test, MakeAt(whole, indices));
    const TiledDimension* x = TiledAt(indices.size());
    Head head = WholeLoop(Op::kGenerate, MakeAt(whole, indices)->type.length());
    head.loop.auxiliary = true;
    if (x != nullptr) head.sizes = Range(*x, 0);
    const VarId index = fresh_();
    indices.push_back(x != nullptr ? Position(*x, 0, index, test) : Size::Index(index));
    return MakeLoop(std::move(head), index,
                    FirstWindow(whole, std::move(indices), std::move(test)));
  }

  Term Step(const Term& state) {
    const Size done = Size::Index(fold_->bound()) + 1;
    Term element = MapReads(element_, fold_->accumulator(), [&](const Term& path) {
      std::vector<Size> indices = LeadingIndices(path);
      indices.resize(rank_);
      for (size_t i = 0; i < dimensions_.size(); ++i) {
        const TiledDimension& x = dimensions_[i];
        indices[x.axis()] =
            Size::Index(x.piece->bound()) + x.reach.before + offsets_.at(path.get())[i];
      }
      return Follow(path, rank_, MakeAt(state, indices), fresh_);
    });
    Term test;
    Substitution positions;
    for (const TiledDimension& x : dimensions_)
      positions.indices[x.position] = Position(x, done, x.piece->bound(), test);
    Term step = OrZero(test, Substitute(element, std::move(positions), fresh_));
    for (size_t i = maps_.size(); i-- > 0;) {
      Head head = *maps_[i];
      const auto x = std::ranges::find(dimensions_, maps_[i], &TiledDimension::piece);
      if (x != dimensions_.end()) head.sizes = Range(*x, done);
      step = MakeLoop(std::move(head), maps_[i]->bound(), step);
    }
    return step;
  }

  // A copy of the tile itself from the last window, below so many dimensions.
  Term Middle(const Term& window, size_t depth) {
    if (depth == rank_) return window;
    Head head = WholeLoop(Op::kGenerate, window->type.length());
    head.loop.auxiliary = true;
    const VarId index = fresh_();
    Size within = Size::Index(index);
    if (const TiledDimension* x = TiledAt(depth)) {
      head.sizes = {x->tiles->step(), 1, Min(x->tiles->step(), x->length() - x->start())};
      within = within + x->start() - Origin(*x, Max(fold_->count(), 0));
    }
    return MakeLoop(std::move(head), index, Middle(MakeAt(window, {&within, 1}), depth + 1));
  }

  const Whereabouts& where_;
  Fresh& fresh_;
  std::string array_;
  Term fold_;
  Size steps_;
  std::vector<TiledDimension> dimensions_;  // in the order of their loops
  size_t rank_ = 0;                         // up to the last that is tiled
  std::vector<const Node*> maps_;           // within a tile, outermost first
  Term element_;
  // For each read, how far it lies from the element in each tiled dimension.
  absl::flat_hash_map<const Node*, std::vector<Size>> offsets_;
};

}  // namespace

absl::StatusOr<Term> OverlapTiles(const Term& fold, const Whereabouts& where) {
  return TimeTiler(fold, where).Run();
}

}  // namespace sketchsat::loops
