#include "sketchsat/codegen/gpu/traffic.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sketchsat/lang/size_ops.h"

namespace sketchsat::ir::gpu {
namespace {

constexpr int kFollowedLanes = 32;
constexpr int64_t kBanks = 32;
constexpr int64_t kBankBytes = 4;
constexpr int64_t kCacheLineBytes = 128;
constexpr int64_t kWidestLoadBytes = 16;
constexpr int64_t kAssumedSize = 1024;
constexpr int64_t kLargestFollowed = int64_t{1} << 48;

// Cycles between a warp's instructions, and until a load from global memory is there. Compilers
// keep the loads of a few steps of a plain loop under way at once.
constexpr double kInstructionCycles = 4;
constexpr double kGlobalLoadCycles = 400;
constexpr double kStepsUnderWay = 4;
constexpr double kBarrierCycles = 30;
// The instructions that take as long as combining a warp's values, and as a product on tensor
// cores.
constexpr double kCombiningSlots = 12;
constexpr double kTileProductSlots = 8;

using PerLane = std::array<int64_t, kFollowedLanes>;
using LaneSet = std::bitset<kFollowedLanes>;

double Whole(double x) { return std::ceil(x - 1e-9); }

class WarpFollower {
 public:
  // It takes the steps of loops within each other alternately late and early, or the other way
  // round.
  WarpFollower(const Kernel& kernel, const SizeValues& sizes, const Buffer* only, bool starts_late)
      : kernel_(kernel), sizes_(sizes), only_(only), starts_late_(starts_late) {
    const int64_t items = Volume(kernel.items);
    for (int lane = 0; lane < std::min<int64_t>(items, kFollowedLanes); ++lane) active_.set(lane);
    traffic_.warps = Whole(static_cast<double>(items) / kFollowedLanes);
    for (const Loop& loop : kernel.host_loops) indices_[loop.var].fill(At(loop.end, 0) / 2);
    for (int d = 0; d < kDimensions; ++d) {
      const auto range = static_cast<double>(At(kernel.range[d], 0));
      traffic_.groups *=
          kernel.has_groups ? range : Whole(range / static_cast<double>(kernel.items[d]));
    }
    for (const BufferRef& buffer : kernel.buffers) {
      traffic_.bytes += static_cast<double>(At(buffer->length(), 0)) * ScalarBytes(buffer->scalar);
    }
    for (const Storage& array : kernel.arrays) {
      if (array.space == Space::kMemory) {
        const int64_t copies = kernel.has_groups ? kernel.CopiesInGroup(array) : items;
        traffic_.bytes += traffic_.groups * static_cast<double>(copies) *
                          static_cast<double>(At(array.buffer->length(), 0)) *
                          ScalarBytes(array.buffer->scalar);
      }
      if (array.space != Space::kPrivate) continue;
      traffic_.registers = std::max(
          traffic_.registers, static_cast<double>(array.buffer->bytes().value_or(0)) / kBankBytes);
    }
    Visit(kernel.body);
  }
  // Whether the warp has passed over some code, as one outside a triangle does.
  bool has_skipped() const { return has_skipped_; }
  Traffic traffic() && { return std::move(traffic_); }

 private:
  // A loop around the place in hand.
  struct Level {
    const Stmt* stmt = nullptr;
    double steps = 1;  // that a warp takes
    double busy = 1;   // the share of the warps that have any

    bool is_unrolled() const {
      return stmt->is_loop(LoopKind::kUnroll) || stmt->is_loop(LoopKind::kVec);
    }
    bool is_sequential() const { return AxisOf(*stmt) < 0; }
  };

  int64_t At(const Size& size, int lane) const {
    const auto leaf = [&](const Atom& atom) -> std::optional<int64_t> {
      if (atom.kind == Atom::Kind::kUnknown) return 0;
      if (atom.kind == Atom::Kind::kIndex) return indices_.at(atom.id)[lane];
      const auto value = sizes_.find(atom.name);
      return value == sizes_.end() ? kAssumedSize : value->second;
    };
    return std::clamp(size.Evaluate(leaf).value_or(kLargestFollowed), -kLargestFollowed,
                      kLargestFollowed);
  }

  int FirstLane() const {
    int lane = 0;
    while (lane + 1 < kFollowedLanes && !active_[lane]) ++lane;
    return lane;
  }

  // A lane's number along a local axis.
  int64_t IdOfLane(int lane, int axis) const {
    return lane / kernel_.StrideAlong(axis) % kernel_.ItemsAlong(axis);
  }

  void Visit(const Block& block) {
    has_skipped_ |= active_.none() && !block.empty();
    if (active_.none()) return;
    bool waits = false;
    for (const Stmt& stmt : block) {
      if (stmt.value) traffic_.instructions += Count(Slots(stmt.value));
      ForEachOwnAccess(stmt, [&](const Access& access) { waits |= Note(access); });
      if (stmt.is(Stmt::Kind::kBarrier)) Count(kBarrierCycles / kInstructionCycles);
      if (stmt.is_loop(LoopKind::kFragment)) {
        waits |= VisitTileOperation(stmt);
      } else if (IsShuffle(stmt)) {
        traffic_.instructions += Count(stmt.body.size() > 1 ? kCombiningSlots : 1);
      } else if (stmt.is(Stmt::Kind::kLoop)) {
        VisitLoop(stmt);
      }
      if (stmt.is(Stmt::Kind::kIf)) VisitIf(stmt);
      if (stmt.is(Stmt::Kind::kPick)) {
        const Size& end = stmt.loop.end;
        indices_[stmt.loop.var].fill(IsEndless(end) ? UsualTrips(end).constant_part()
                                                    : At(end, 0) / 2);
        Visit(stmt.body);
      }
    }
    double rounds = 1;
    for (const Level& level : levels_) {
      if (level.is_sequential() && !level.is_unrolled()) rounds *= level.steps;
    }
    if (waits) traffic_.cycles += kGlobalLoadCycles * Whole(rounds / kStepsUnderWay);
  }

  // The instructions of an expression's arithmetic.
  static double Slots(const Expr& expr) {
    constexpr double kCallSlots = 12;
    double slots = 0;
    ForEachNode(expr, [&](const ExprNode& node) {
      if (node.args.empty()) return;
      const bool is_fused = node.op == Op::kAdd && node.args[1]->op == Op::kMul;
      slots += IsLibraryCall(node.op) || node.op == Op::kDiv ? kCallSlots : is_fused ? 0 : 1;
    });
    return slots;
  }

  // How many instructions the group's warps spend on so many in each step. One warp waits for its
  // own.
  double Count(double each) {
    double busy = traffic_.warps;
    for (const Level& level : levels_) {
      each *= level.steps;
      busy *= level.busy;
    }
    traffic_.cycles +=
        each * (std::ranges::any_of(levels_, &Level::is_unrolled) ? 1 : kInstructionCycles);
    return each * std::max(busy, 1.0);
  }

  // A warp loads a tile as if each lane took half a row. Says whether it has to wait for that.
  bool VisitTileOperation(const Stmt& nest) {
    const Stmt& store = StoreOfTile(nest);
    const bool multiplies = store.value->op == Op::kAdd;
    if (multiplies) traffic_.instructions += Count(kTileProductSlots);
    const Buffer::Tile tile = store.buffer->tile;
    const bool by_columns =
        tile == Buffer::Tile::kLeftByColumns || tile == Buffer::Tile::kRightByColumns;
    for (int lane = 0; lane < kFollowedLanes; ++lane) {
      indices_[(by_columns ? nest.body[0] : nest).loop.var][lane] = lane % kTileSide;
      indices_[(by_columns ? nest : nest.body[0]).loop.var][lane] =
          lane / kTileSide * (kTileSide / 2);
    }
    bool waits = false;
    ForEachOwnAccess(store, [&](const Access& access) {
      if (access.buffer->tile == Buffer::Tile::kNone) waits |= Note(access, kTileSide / 2);
    });
    return waits;
  }

  void VisitIf(const Stmt& stmt) {
    const LaneSet outer = active_;
    LaneSet holds = outer;
    const bool is_true = stmt.value->op == Op::kLiteral && stmt.value->integer != 0;
    const std::optional<std::vector<Size>> tests =
        is_true ? std::vector<Size>() : AsNonNegative(stmt.value);
    for (int lane = 0; lane < kFollowedLanes && tests; ++lane) {
      if (std::ranges::any_of(*tests, [&](const Size& x) { return At(x, lane) < 0; }))
        holds.reset(lane);
    }
    active_ = holds;
    Visit(stmt.body);
    active_ = tests ? outer & ~holds : outer;
    Visit(stmt.otherwise);
    active_ = outer;
  }

  void VisitLoop(const Stmt& stmt) {
    const Loop& loop = stmt.loop;
    const int axis = AxisOf(stmt);
    const int local = axis < kDimensions ? LocalAxis(axis) : axis;
    const int64_t begin = At(loop.begin, FirstLane());
    int64_t end = 0;
    for (int lane = 0; lane < kFollowedLanes; ++lane) {
      if (active_[lane]) end = std::max(end, At(loop.end, lane));
    }
    if (IsEndless(end)) end = UsualTrips(end).constant_part();
    has_skipped_ |= end <= begin;
    if (end <= begin) return;
    const bool is_late = (levels_.size() % 2 == 0) == starts_late_;
    const int64_t typical = begin + (end - begin - 1) * (is_late ? 5 : 3) / 8;

    const LaneSet outer = active_;
    Level level = {&stmt, axis < 0 ? static_cast<double>(end - begin) : 1};
    PerLane index{};
    if (axis < 0 || stmt.is_loop(LoopKind::kWorkGroup)) {
      index.fill(level.is_unrolled() ? begin : typical);
    } else {
      const int64_t items = kernel_.ItemsAlong(local);
      const int64_t first = axis < kDimensions ? typical / items * items : 0;
      int64_t in_warp = 1;
      for (int lane = 0; lane < kFollowedLanes; ++lane) {
        index[lane] = first + IdOfLane(lane, local);
        in_warp = std::max(in_warp, IdOfLane(lane, local) + 1);
        if (index[lane] >= At(loop.end, lane)) active_.reset(lane);
      }
      if (axis >= kDimensions)
        level.steps = Whole(static_cast<double>(end) / static_cast<double>(items));
      level.busy =
          std::min(1.0, static_cast<double>(std::max(end, in_warp)) / static_cast<double>(items));
    }
    indices_[loop.var] = index;
    levels_.push_back(level);
    if (level.is_sequential() && !level.is_unrolled()) traffic_.instructions += Count(1);
    Visit(stmt.body);
    levels_.pop_back();
    active_ = outer;
  }

  // By how many elements an offset moves in a step of the loop.
  int64_t StrideAlong(const Size& offset, const Level& level) const {
    const VarId var = level.stmt->loop.var;
    if (!offset.Mentions(var)) return 0;
    return At(offset.Substitute(var, Size::Index(var) + 1), FirstLane()) - At(offset, FirstLane());
  }

  // How many elements one instruction moves. In local memory, compilers merge those of unrolled
  // steps too, if they know them to be aligned.
  int64_t WidthOf(const Size& offset, int64_t element_bytes, bool is_local) const {
    int64_t widest = 1;
    for (const Level& level : levels_) {
      const bool merges = is_local ? level.is_unrolled() : level.stmt->is_loop(LoopKind::kVec);
      if (!merges || StrideAlong(offset, level) != 1) continue;
      const Size start = offset.Substitute(level.stmt->loop.var, 0);
      for (int64_t width = 2;
           width * element_bytes <= kWidestLoadBytes && static_cast<double>(width) <= level.steps;
           width *= 2) {
        if (!is_local || DivideMonomials(start, width).remainder == 0)
          widest = std::max(widest, width);
      }
    }
    return widest;
  }

  // The pieces of `unit` bytes that the lanes touch, each of them `bytes` from its address on.
  std::set<int64_t> Touched(const PerLane& addresses, int64_t bytes, int64_t unit) const {
    std::set<int64_t> pieces;
    for (int lane = 0; lane < kFollowedLanes; ++lane) {
      for (int64_t at = 0; at < bytes && active_[lane]; at += unit)
        pieces.insert((std::abs(addresses[lane]) + at) / unit);
    }
    return pieces;
  }

  // Says whether the warp has to wait for global memory.
  bool Note(const Access& access, int64_t part_of_tile = 0) {
    const Storage* array = kernel_.StorageOf(access.buffer);
    if (access.indices.empty() || access.buffer->role == Buffer::Role::kTable ||
        (array != nullptr && array->space == Space::kPrivate))
      return false;
    if (only_ != nullptr && access.buffer.get() != only_) return false;
    WarpAccess noted = {access.buffer, access.writes,
                        array != nullptr && array->space == Space::kLocal};
    Size offset = access.buffer->Offset(access.indices);
    const int64_t element_bytes = ScalarBytes(access.buffer->scalar);
    const int64_t width =
        part_of_tile > 0 ? part_of_tile : WidthOf(offset, element_bytes, noted.is_local);

    // Unrolled steps share a load that is the same in all, and the nearest cache serves a step what
    // is left of the sector that the last one fetched.
    double share = part_of_tile > 0 ? 1 : 1 / static_cast<double>(width);
    double fresh = 1;
    for (const Level& level : levels_) {
      const int64_t stride = std::abs(StrideAlong(offset, level));
      if (stride != 0) noted.strides.emplace_back(level.stmt->loop.info, stride);
      if (!level.is_sequential() || level.steps <= 1) continue;
      if (level.is_unrolled() && !offset.Mentions(level.stmt->loop.var)) share /= level.steps;
      if (stride > 0 && !access.writes && !level.stmt->is_loop(LoopKind::kVec)) {
        fresh = std::min(
            fresh,
            std::max(1 / level.steps, static_cast<double>(stride * element_bytes) / kSectorBytes));
      }
    }
    noted.count = Count(share);
    traffic_.instructions += noted.count;

    // A workspace has a copy of the array for each of some work-items.
    const bool is_own = array != nullptr && array->shared.none();
    const int64_t copy = is_own ? At(access.buffer->length(), 0) : 0;
    PerLane addresses{};
    for (int lane = 0; lane < kFollowedLanes; ++lane)
      addresses[lane] = (At(offset, lane) + lane * copy) * element_bytes;
    Spread(noted, addresses, width * element_bytes, fresh);
    noted.stride = (addresses[1] - addresses[0]) / element_bytes;
    for (const Level& level : levels_) {
      const PerLane& index = indices_.at(level.stmt->loop.var);
      if (index[0] != index[1]) noted.lanes = level.stmt->loop.info;
    }
    traffic_.accesses.push_back(noted);
    return !noted.is_local && !access.writes;
  }

  void Spread(WarpAccess& access, const PerLane& addresses, int64_t bytes, double fresh) const {
    if (access.is_local) {
      const std::set<int64_t> words = Touched(addresses, bytes, kBankBytes);
      std::array<double, kBanks> banks{};
      for (const int64_t word : words) ++banks[word % kBanks];
      access.passes = std::ranges::max(banks);
      access.least_passes = Whole(static_cast<double>(words.size()) / kBanks);
      return;
    }
    const auto useful =
        static_cast<double>(static_cast<int64_t>(Touched(addresses, 1, 1).size()) * bytes);
    access.passes = static_cast<double>(Touched(addresses, bytes, kCacheLineBytes).size());
    access.sectors = fresh * static_cast<double>(Touched(addresses, bytes, kSectorBytes).size());
    access.least_passes = std::min(access.passes, Whole(useful / kCacheLineBytes));
    access.least_sectors = std::min(access.sectors, Whole(useful / kSectorBytes));
  }

  const Kernel& kernel_;
  const SizeValues& sizes_;
  const Buffer* only_;
  bool starts_late_;
  bool has_skipped_ = false;
  absl::flat_hash_map<VarId, PerLane> indices_;
  LaneSet active_;
  std::vector<Level> levels_;
  Traffic traffic_;
};

}  // namespace

Traffic TrafficOf(const Kernel& kernel, const SizeValues& sizes, const Buffer* only) {
  WarpFollower first(kernel, sizes, only, /*starts_late=*/true);
  const bool has_skipped = first.has_skipped();
  Traffic traffic = std::move(first).traffic();
  if (!has_skipped || (only != nullptr && !traffic.accesses.empty())) return traffic;
  Traffic other = WarpFollower(kernel, sizes, only, /*starts_late=*/false).traffic();
  return other.instructions > traffic.instructions ? other : traffic;
}

}  // namespace sketchsat::ir::gpu
