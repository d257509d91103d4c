// The passes on the nests that fill local tiles.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir::gpu {
namespace {

// The most that a work-item holds of the next step's tiles: a quarter of a large kernel's
// registers.
constexpr int64_t kMostPrefetchedBytes = 128;
// No tile in local memory has a longer side, and products of such sides cannot overflow.
constexpr int64_t kLongestTileSide = 1 << 16;

bool IsOverItems(const Stmt& stmt) { return AxisOf(stmt) >= kDimensions; }

bool HasShortTrips(const Loop& loop) {
  const int64_t trips = loop.trips.constant().value_or(0);
  return trips > 0 && trips <= kLongestTileSide && loop.begin == 0;
}

int64_t RoundedUpQuotient(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Whether all that the nest does is to fill local tiles, from what the kernel never changes.
bool FillsTiles(const Stmt& nest, const absl::flat_hash_set<BufferRef>& changed) {
  const absl::flat_hash_set<BufferRef> own = DeclaredIn({&nest, 1});
  bool fills = false;
  bool does_more = false;
  ForEachAccess({&nest, 1}, [&](const Access& access) {
    const BufferRef& buffer = access.buffer;
    if (own.contains(buffer)) return;
    if (access.writes) {
      (buffer->space == Space::kLocal ? fills : does_more) = true;
    } else {
      does_more |= changed.contains(buffer);
    }
  });
  return fills && !does_more;
}

void SinkVectors(Block& block) {
  for (Stmt& stmt : block) {
    if (stmt.is_loop(LoopKind::kVec) && stmt.body.size() == 1 && IsOverItems(stmt.body[0]) &&
        !stmt.body[0].loop.end.Mentions(stmt.loop.var)) {
      std::swap(stmt.loop, stmt.body[0].loop);
      std::swap(stmt.place, stmt.body[0].place);
    }
    SinkVectors(stmt.body);
    SinkVectors(stmt.otherwise);
  }
}

class FillSpreader {
 public:
  FillSpreader(Kernel& kernel, VarId& next_var) : kernel_(kernel), next_var_(next_var) {
    Visit(kernel.body);
  }

 private:
  void Visit(Block& block) {
    for (Stmt& stmt : block) {
      if (!IsOverItems(stmt)) {
        Visit(stmt.body);
        Visit(stmt.otherwise);
      } else if (FillsTiles(stmt, changed_)) {
        Spread(stmt);
      }
    }
  }

  void Spread(Stmt& first) {
    std::vector<const Stmt*> nest = {&first};
    while (nest.back()->body.size() == 1 && IsOverItems(nest.back()->body[0])) {
      nest.push_back(nest.back()->body.data());
    }
    Block body = nest.back()->body;
    const auto is_plain = [](const Stmt* x) {
      return x->is_loop(LoopKind::kLocal) && HasShortTrips(x->loop);
    };
    if (AxesOf(body).any() || !std::ranges::all_of(nest, is_plain)) return;
    int64_t steps = 1;
    int64_t turns = 1;
    for (const Stmt* loop : nest) {
      const int64_t trips = loop->loop.trips.constant_part();
      steps *= trips;
      turns *= RoundedUpQuotient(trips, kernel_.items[loop->loop.info.dimension]);
    }
    const int64_t items = Volume(kernel_.items);
    const int64_t fewer = RoundedUpQuotient(steps, items);
    if (fewer >= turns) return;

    std::ranges::sort(nest, {}, [](const Stmt* x) { return x->loop.info.dimension; });
    const std::vector<Loop> loops = LoopsOverGroup(nest[0]->loop.info, fewer);
    Size step = Size::Index(loops.back().var);
    for (size_t i = loops.size() - 1; i-- > 0;)
      step = step * loops[i].trips + Size::Index(loops[i].var);
    std::vector<Size> within;
    for (const Stmt* loop : nest) {
      const Loop& old = loop->loop;
      for (const Size& end : OperandsOf(Atom::Kind::kMin, old.end)) {
        if (end != old.trips) within.push_back(end - 1 - Size::Index(old.var));
      }
    }
    if (steps % items != 0) within.push_back(steps - 1 - step);
    if (!within.empty()) body = {If(NonNegative(within), std::move(body))};
    for (const Stmt* loop : nest) {
      Substitute(body, loop->loop.var, loop == nest.back() ? step : Mod(step, loop->loop.trips));
      step = FloorDiv(step, loop->loop.trips);
    }
    const Span place = nest[0]->place;
    std::vector<Loop> inside_out = {loops.back()};
    inside_out.insert(inside_out.end(), loops.begin(), loops.end() - 1);
    for (const Loop& loop : inside_out) {
      body = {For(loop, std::move(body))};
      body[0].place = place;
    }
    first = std::move(body[0]);
  }

  // A loop for each dimension of the group, and last an unrolled one for the turns.
  std::vector<Loop> LoopsOverGroup(LoopInfo info, int64_t turns) {
    std::vector<Loop> loops;
    for (int d = 0; d < kDimensions; ++d) {
      if (!kernel_.axes[LocalAxis(d)]) continue;
      info.dimension = static_cast<uint8_t>(d);
      loops.push_back(
          {.var = next_var_++, .end = kernel_.items[d], .trips = kernel_.items[d], .info = info});
    }
    loops.push_back(
        {.var = next_var_++, .end = turns, .trips = turns, .info = {.kind = LoopKind::kUnroll}});
    return loops;
  }

  const Kernel& kernel_;
  absl::flat_hash_set<BufferRef> changed_ = ChangedIn(kernel_.body);
  VarId& next_var_;
};

// The loops around the stores of a fill, if they are the same for all, and each of their steps
// makes one store at the most. Its value can then wait in an element of its own.
class FillLoops {
 public:
  explicit FillLoops(const Stmt& fill) { is_simple_ = Visit({&fill, 1}) && scalar_; }

  bool is_simple() const { return is_simple_; }
  const std::vector<Loop>& loops() const { return loops_; }
  Scalar scalar() const { return scalar_.value_or(Scalar::kF32); }

 private:
  bool Visit(std::span<const Stmt> block) {
    if (block.empty()) return true;
    if (!std::ranges::all_of(block.first(block.size() - 1), &Stmt::names_value)) return false;
    const Stmt& stmt = block.back();
    if (stmt.is(Stmt::Kind::kIf))
      return !ReadsData(stmt.value) && Visit(stmt.body) && Visit(stmt.otherwise);
    if (stmt.is(Stmt::Kind::kStore)) {
      if (!scalar_) std::tie(loops_, scalar_) = std::pair(around_, stmt.buffer->scalar);
      return scalar_ == stmt.buffer->scalar &&
             std::ranges::equal(loops_, around_, {}, &Loop::var, &Loop::var);
    }
    if (!stmt.is(Stmt::Kind::kLoop) || IsByWholeWarp(stmt) || !HasShortTrips(stmt.loop))
      return false;
    around_.push_back(stmt.loop);
    const bool is_simple = Visit(stmt.body);
    around_.pop_back();
    return is_simple;
  }

  std::vector<Loop> around_;
  std::vector<Loop> loops_;
  std::optional<Scalar> scalar_;
  bool is_simple_ = false;
};

// Visits the stores, and unrolls the loops around them so that what they index stays in registers.
void ChangeStores(Block& block, absl::FunctionRef<void(Block&)> change) {
  if (block.empty()) return;
  Stmt& stmt = block.back();
  if (stmt.is(Stmt::Kind::kStore)) return change(block);
  if (stmt.is_loop(LoopKind::kPlain) || stmt.is_loop(LoopKind::kSeq))
    stmt.loop.info.kind = LoopKind::kUnroll;
  ChangeStores(stmt.body, change);
  ChangeStores(stmt.otherwise, change);
}

// Finds when a fill takes all the steps of its loops and passes all its tests, and writes it for
// then.
class WholeFill {
 public:
  // The fill under a test that is the same for the whole group; or as it is, if there is none.
  static Stmt WithShortcut(Stmt fill) {
    WholeFill whole;
    Block body = Clone({fill});
    if (!whole.Visit(body) || whole.tests_.empty()) return fill;
    Stmt choice = If(NonNegative(whole.tests_), std::move(body), {std::move(fill)});
    choice.is_shortcut = true;
    return choice;
  }

 private:
  bool Visit(Block& block) {
    if (block.empty()) return false;
    Stmt& stmt = block.back();
    if (stmt.is(Stmt::Kind::kStore)) return true;
    if (stmt.is(Stmt::Kind::kIf)) {
      const std::optional<std::vector<Size>> tests = AsNonNegative(stmt.value);
      if (!tests || !std::ranges::all_of(*tests, [&](const Size& x) { return Require(x); }))
        return false;
      Block taken = std::move(stmt.body);
      block.pop_back();
      const bool is_whole = Visit(taken);
      std::ranges::move(taken, std::back_inserter(block));
      return is_whole;
    }
    Loop& loop = stmt.loop;
    if (!Require(std::exchange(loop.end, loop.trips) - loop.trips)) return false;
    facts_.EnterLoop(loop.var, loop.trips);
    vars_.push_back(loop.var);
    return Visit(stmt.body);
  }

  // That a size is at least 0 in all the steps.
  bool Require(const Size& size) {
    std::vector<Size> parts = Conjuncts(size);
    if (parts.size() > 1)
      return std::ranges::all_of(parts, [&](const Size& x) { return Require(x); });
    if (facts_.ProvesNonNegative(size)) return true;
    const std::vector<Size> least = facts_.LowerBounds(size, vars_);
    if (least.empty() || least[0].constant()) return false;
    tests_.push_back(least[0]);
    facts_.Assume(least[0]);
    return true;
  }

  Facts facts_;
  std::vector<VarId> vars_;
  std::vector<Size> tests_;
};

class Prefetcher {
 public:
  explicit Prefetcher(Kernel& kernel) : kernel_(kernel) { Visit(kernel.body); }

 private:
  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (!IsOverItems(stmt)) {
        // The innermost fold gains the most from the registers.
        Visit(stmt.body);
        Visit(stmt.otherwise);
      }
      if (stmt.is(Stmt::Kind::kLoop) && stmt.loop.ordered && stmt.loop.trips != 1)
        Prefetch(stmt, block);
      block.push_back(std::move(stmt));
    }
  }

  // The registers, in bytes, that a work-item needs for its part of the fill.
  double BytesOf(const FillLoops& fill) const {
    auto bytes = static_cast<double>(ScalarBytes(fill.scalar()));
    for (const Loop& loop : fill.loops()) {
      const Stmt head = For(loop, {});
      const int64_t items = IsOverItems(head) ? kernel_.ItemsAlong(AxisOf(head)) : 1;
      bytes *= static_cast<double>(RoundedUpQuotient(loop.trips.constant_part(), items));
    }
    return bytes;
  }

  void Prefetch(Stmt& fold, Block& before) {
    const Loop& loop = fold.loop;
    Block loads;
    size_t place = 0;
    for (size_t i = 0; i < fold.body.size(); ++i) {
      Stmt& stmt = fold.body[i];
      const Axes axes = AxesOf({&stmt, 1});
      if (axes.none() || (axes & kGroupAxes).any() || !FillsTiles(stmt, changed_)) continue;
      const FillLoops fill(stmt);
      if (!fill.is_simple() || BytesOf(fill) > bytes_left_) continue;
      bytes_left_ -= BytesOf(fill);
      loads.push_back(WholeFill::WithShortcut(Separate(stmt, fill, before)));
      DropTests(stmt, fill, fold.body);
      place = i + 1;
    }
    if (loads.empty()) return;
    const auto loading = [&](const Size& step) {
      Block block = Clone(loads);
      Substitute(block, loop.var, step);
      return If(NonNegative({{loop.end - 1 - step}}), std::move(block));
    };
    before.push_back(loading(loop.begin));
    fold.body.insert(fold.body.begin() + static_cast<ptrdiff_t>(place),
                     loading(Size::Index(loop.var) + 1));
  }

  // A tile's only fill may store all of it, since what lies past the end of an array is never used.
  static void DropTests(Stmt& stores, const FillLoops& fill, const Block& scope) {
    const Stmt* store = nullptr;
    ForEachStmt({&stores, 1},
                [&](const Stmt& x) { store = x.is(Stmt::Kind::kStore) ? &x : store; });
    const auto writes_tile = [&](const Stmt& x) {
      return x.is(Stmt::Kind::kStore) && x.buffer == store->buffer;
    };
    const auto declares_tile = [&](const Stmt& x) {
      return x.is(Stmt::Kind::kDeclare) && x.buffer == store->buffer;
    };
    const auto is_rival = [&](const Stmt& x) {
      return &x != &stores && AnyStmt({&x, 1}, writes_tile);
    };
    const auto differs = [&](const Stmt& x) {
      return x.is(Stmt::Kind::kStore) && (x.buffer != store->buffer || x.indices != store->indices);
    };
    if (std::ranges::none_of(scope, declares_tile) || std::ranges::any_of(scope, is_rival) ||
        AnyStmt({&stores, 1}, differs))
      return;
    Facts facts;
    Size steps = 1;
    for (const Loop& loop : fill.loops()) {
      facts.EnterLoop(loop.var, loop.trips);
      steps = steps * loop.trips;
    }
    for (size_t d = 0; d < store->indices.size(); ++d) {
      if (!InRange(store->indices[d], store->buffer->shape[d], facts)) return;
    }
    if (steps != store->buffer->length()) return;
    Block whole = {*store};
    for (size_t i = fill.loops().size(); i-- > 0;) {
      Loop loop = fill.loops()[i];
      loop.end = loop.trips;
      if (loop.info.kind < LoopKind::kUnroll) loop.info.kind = LoopKind::kUnroll;
      whole = {For(loop, std::move(whole))};
    }
    stores = std::move(whole[0]);
  }

  // Leaves of the fill its stores, and returns its loads.
  static Stmt Separate(Stmt& stmt, const FillLoops& fill, Block& declarations) {
    Buffer buffer = {.name = "next", .scalar = fill.scalar()};
    std::vector<Size> indices;
    for (const Loop& loop : fill.loops()) {
      buffer.shape.push_back(loop.trips);
      indices.push_back(Size::Index(loop.var));
    }
    const BufferRef next = MakeBuffer(std::move(buffer));
    declarations.push_back(Declare(next));
    Block loads = {stmt};
    ChangeStores(loads, [&](Block& run) { run.back() = Store(next, indices, run.back().value); });
    Block stores = Clone({stmt});
    ChangeStores(stores, [&](Block& run) {
      run = {Store(run.back().buffer, run.back().indices, Load(next, indices))};
    });
    stmt = std::move(stores[0]);
    return std::move(loads[0]);
  }

  const Kernel& kernel_;
  absl::flat_hash_set<BufferRef> changed_ = ChangedIn(kernel_.body);
  double bytes_left_ = kMostPrefetchedBytes;
};

}  // namespace

void SinkVectorsBelowItems(Function& function) { SinkVectors(function.body); }

void SpreadFills(Kernel& kernel, VarId& next_var) { const FillSpreader spreader(kernel, next_var); }

void PrefetchTiles(Kernel& kernel) { const Prefetcher prefetcher(kernel); }

}  // namespace sketchsat::ir::gpu
