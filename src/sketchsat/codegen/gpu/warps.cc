#include "sketchsat/codegen/gpu/warps.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "sketchsat/codegen/gpu/passes.h"
#include "sketchsat/lang/status_macros.h"

namespace sketchsat::ir::gpu {
namespace {

constexpr int64_t kMostWarps = 32;
// For a loop whose trips are no constant.
constexpr int64_t kUsualWarps = 4;

bool HasLoopOver(const Block& block, LoopKind kind) {
  return AnyStmt(block, [&](const Stmt& x) { return IsSpreadOver(x, kind); });
}

// Its origin stays, so that a warning can point at it.
LoopInfo AsKind(const LoopInfo& info, LoopKind kind) {
  return {.kind = kind, .auxiliary = info.auxiliary, .origin = info.origin};
}

void Relabel(Block& block, LoopKind from, LoopKind to) {
  for (Stmt& stmt : block) {
    if (stmt.is_loop(from)) stmt.loop.info = AsKind(stmt.loop.info, to);
    Relabel(stmt.body, from, to);
    Relabel(stmt.otherwise, from, to);
  }
}

// The trips of the main loop along an axis, and of those within it, outermost first.
std::vector<Size> MainNest(const Block& body, int axis) {
  std::vector<Size> trips;
  for (const Stmt* loop = MainLoop(body, axis); loop != nullptr && trips.size() < kDimensions;
       loop = MainLoop(loop->body, axis)) {
    if (loop->loop.info.auxiliary && !trips.empty()) break;
    trips.push_back(loop->loop.trips);
  }
  return trips;
}

// Inner loops get their lanes first, as neighbouring lanes should touch neighbouring elements.
void ShareLanes(std::span<const Size> nest, Sides& lanes) {
  int64_t left = kWarpLanes;
  for (size_t level = nest.size(); level-- > 1;) {
    const int64_t trips = std::clamp<int64_t>(nest[level].constant().value_or(left), 1, left);
    lanes[level] = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(trips)));
    left /= lanes[level];
  }
  lanes[0] = left;
}

void ShareWarps(std::span<const Size> nest, Sides& warps) {
  for (size_t level = 0; level < nest.size(); ++level) {
    warps[level] = std::clamp<int64_t>(nest[level].constant().value_or(kUsualWarps), 1, kMostWarps);
  }
  Shrink(warps, kMostWarps);
}

// Rewrites the loops of a kernel, keeping the steps that they take.
class Dealer {
 public:
  explicit Dealer(VarId& next_var) : next_var_(next_var) {}

  // A mapLocal takes all the warps and lanes. Of two that cannot be joined, the inner takes lanes.
  void ReplaceLocals(Block& block) {
    for (Stmt& stmt : block) {
      if (!stmt.is_loop(LoopKind::kLocal)) {
        ReplaceLocals(stmt.body);
        ReplaceLocals(stmt.otherwise);
        continue;
      }
      while (CanJoin(stmt)) Join(stmt);
      if (!HasLoopOver(stmt.body, LoopKind::kLocal)) Cut(stmt, kWarpLanes);
      stmt.loop.info = AsKind(stmt.loop.info, LoopKind::kWarp);
      Relabel(stmt.body, LoopKind::kLocal, LoopKind::kLane);
    }
  }

  // Makes one loop of two that would leave work-items idle at the levels of the main nest.
  void JoinMisfits(Block& block, LoopKind kind, std::span<const Size> nest) {
    for (Stmt& stmt : block) {
      const bool spreads = IsSpreadOver(stmt, kind) && !nest.empty();
      while (spreads && CanJoin(stmt) && (nest.size() < 2 || stmt.body[0].loop.trips != nest[1])) {
        Join(stmt);
      }
      JoinMisfits(stmt.body, kind, nest.subspan(spreads ? 1 : 0));
      JoinMisfits(stmt.otherwise, kind, nest);
    }
  }

  // Gives each loop the next level. The innermost takes all that are left, and any below the last
  // level become plain loops.
  void SetLevels(Block& block, LoopKind kind, std::span<const int64_t> items, size_t level = 0) {
    for (Stmt& stmt : block) {
      const bool spreads = IsSpreadOver(stmt, kind);
      if (spreads && level >= items.size()) {
        stmt.loop.info.kind = LoopKind::kPlain;
      } else if (spreads) {
        int64_t inner = 1;
        for (const int64_t count : items.subspan(level + 1)) inner *= count;
        if (level + 1 < items.size() && !HasLoopOver(stmt.body, kind)) Cut(stmt, inner);
        stmt.loop.info.dimension = static_cast<uint8_t>(level);
      }
      SetLevels(stmt.body, kind, items, level + (spreads ? 1 : 0));
      SetLevels(stmt.otherwise, kind, items, level);
    }
  }

 private:
  static bool CanJoin(const Stmt& outer) {
    return outer.body.size() == 1 && IsSpreadOver(outer.body[0], outer.loop.info.kind) &&
           outer.body[0].loop.trips.constant().value_or(0) > 0;
  }

  //   i < m: j < n: f(i, j)   =>   p < m * trips: if p % trips < n: f(p / trips, p % trips)
  void Join(Stmt& outer) {
    Stmt inner = std::move(outer.body[0]);
    Loop slow = outer.loop;
    Loop fast = inner.loop;
    const bool turns = slow.info.dimension < fast.info.dimension && slow.trips.constant() > 0 &&
                       !fast.end.Mentions(slow.var);
    if (turns) std::swap(slow, fast);
    outer.body = std::move(inner.body);
    if (fast.end != fast.trips) {
      outer.body = {If(NonNegative({{fast.end - 1 - Size::Index(fast.var)}}), outer.body)};
    }
    outer.loop = {.var = next_var_++,
                  .end = slow.end * fast.trips,
                  .trips = slow.trips * fast.trips,
                  .info = fast.info};
    const Size both = Size::Index(outer.loop.var);
    Substitute(outer.body, slow.var, FloorDiv(both, fast.trips));
    Substitute(outer.body, fast.var, Mod(both, fast.trips));
    // The test stands inside any further loop, so that this can be joined too.
    Stmt& test = outer.body[0];
    if (fast.end != fast.trips && test.body.size() == 1 &&
        IsSpreadOver(test.body[0], fast.info.kind)) {
      Stmt next = std::move(test.body[0]);
      next.body = {If(test.value, std::move(next.body))};
      test = std::move(next);
    }
  }

  //   i < n: f(i)   =>   a < n / length: b < length: if length * a + b < n: f(length * a + b)
  void Cut(Stmt& stmt, int64_t length) {
    const Loop whole = stmt.loop;
    stmt.loop.var = next_var_++;
    stmt.loop.trips = CeilDiv(whole.trips, length);
    stmt.loop.end = whole.trips.constant() ? stmt.loop.trips : CeilDiv(whole.end, length);
    const Loop inner{.var = next_var_++, .end = length, .trips = length, .info = whole.info};
    const Size index = length * Size::Index(stmt.loop.var) + Size::Index(inner.var);
    Substitute(stmt.body, whole.var, index);
    if (whole.end != length * stmt.loop.end) {
      stmt.body = {If(NonNegative({{whole.end - 1 - index}}), std::move(stmt.body))};
    }
    stmt.body = {For(inner, std::move(stmt.body))};
    stmt.body[0].place = stmt.place;
  }

  VarId& next_var_;
};

}  // namespace

Stmt ForLanes(VarId var, const Size& end, const Size& trips, Block body) {
  const LoopInfo lanes{.kind = LoopKind::kLane, .auxiliary = true};
  return For({.var = var, .end = end, .trips = trips, .info = lanes}, std::move(body));
}

absl::Status ArrangeWarps(Kernel& kernel, Gpu gpu, VarId& next_var) {
  Block& body = kernel.body;
  kernel.has_warps = (AxesOf(body) & (kLaneAxes | kWarpAxes)).any();
  if (!kernel.has_warps) return absl::OkStatus();
  SKETCHSAT_RETURN_IF_ERROR(CheckTileProducts(body));
  if (gpu != Gpu::kCuda) Relabel(body, LoopKind::kFragment, LoopKind::kLane);

  Dealer dealer(next_var);
  std::vector<Size> lanes = MainNest(body, LaneAxis(0));
  std::vector<Size> warps = MainNest(body, WarpAxis(0));
  dealer.ReplaceLocals(body);
  if (lanes.empty()) lanes = {kWarpLanes};
  if (warps.empty()) warps = MainNest(body, WarpAxis(0));
  ShareLanes(lanes, kernel.lanes);
  ShareWarps(warps, kernel.warps);
  for (int level = 0; level < std::ssize(lanes); ++level) kernel.axes.set(LaneAxis(level));

  dealer.JoinMisfits(body, LoopKind::kWarp, warps);
  dealer.SetLevels(body, LoopKind::kWarp, std::span(kernel.warps).first(warps.size()));
  if (gpu == Gpu::kCuda) UseFragments(kernel);
  dealer.JoinMisfits(body, LoopKind::kLane, lanes);
  if (gpu == Gpu::kCuda) UseShuffles(kernel, next_var);
  dealer.SetLevels(body, LoopKind::kLane, std::span(kernel.lanes).first(lanes.size()));
  return absl::OkStatus();
}

}  // namespace sketchsat::ir::gpu
