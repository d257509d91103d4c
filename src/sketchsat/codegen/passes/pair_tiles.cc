#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/distribute.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/machine.h"

namespace sketchsat::ir {
namespace {

// Two tiles of this many vectors leave four registers for the operands. A larger tile needs no
// partner, since two pipes with a latency of four are busy with eight independent vectors.
constexpr int64_t kMostVectors = (kMachine.vector_registers - 4) / 2;
// A shorter fold overlaps with the next tile's in any case.
constexpr int64_t kLeastSteps = 16;
// Two accumulators of this size still leave most of the first cache free.
constexpr int64_t kMostBytes = kMachine.first_cache_bytes / 8;

// A long fold over a local accumulator, whose step is short loops around one vector loop.
struct RegisterTile {
  std::vector<const Loop*> inner;  // between the two
  const Stmt* vector = nullptr;
};

// The one loop in `block`, apart from those that start or end a reduction.
const Stmt* OnlyLoop(const Block& block) {
  const auto is_main = [](const Stmt& x) {
    return x.is(Stmt::Kind::kLoop) && !x.loop.info.auxiliary;
  };
  if (std::ranges::count_if(block, is_main) != 1) return nullptr;
  return &*std::ranges::find_if(block, is_main);
}

std::optional<RegisterTile> FindRegisterTile(const Block& block) {
  const Stmt* stmt = OnlyLoop(block);
  const bool local = std::ranges::any_of(block, [](const Stmt& x) {
    return x.is(Stmt::Kind::kDeclare) && x.buffer->role == Buffer::Role::kAccumulator &&
           !x.buffer->shape.empty() && x.buffer->bytes().value_or(kMostBytes + 1) <= kMostBytes;
  });
  if (!local || stmt == nullptr || !stmt->loop.ordered) return std::nullopt;
  RegisterTile tile;
  bool is_long = false;
  for (; stmt != nullptr && !stmt->is_loop(LoopKind::kVec); stmt = OnlyLoop(stmt->body)) {
    const std::optional<int64_t> trips = stmt->loop.trips.constant();
    if (stmt->loop.ordered && trips.value_or(kLeastSteps) >= kLeastSteps) {
      is_long = true;
    } else if (trips && *trips <= kMostBytes) {
      tile.inner.push_back(&stmt->loop);
    } else {
      return std::nullopt;
    }
  }
  tile.vector = stmt;
  return is_long && stmt != nullptr ? std::optional(tile) : std::nullopt;
}

// How many tiles to compute at once, or nothing if one is enough on every machine.
std::optional<Size> Tiles(const RegisterTile& tile) {
  for (const int register_bytes : kMachine.vector_bytes) {
    int64_t vectors = 0;
    for (const Stmt& stmt : tile.vector->body) {
      if (!stmt.is(Stmt::Kind::kStore)) continue;
      const Size bytes = tile.vector->loop.trips * ScalarBytes(stmt.buffer->scalar);
      vectors += CeilDiv(bytes, register_bytes).constant_part();
    }
    for (const Loop* loop : tile.inner) {
      if (loop->ordered || loop->info.kind != LoopKind::kUnroll) continue;
      vectors *= std::min(loop->trips.constant_part(), kMostVectors + 1);
      vectors = std::min(vectors, kMostVectors + 1);
    }
    if (vectors > kMostVectors) continue;
    return register_bytes == kMachine.narrowest_vector_bytes() ? 2 : TilesAtOnce(register_bytes);
  }
  return std::nullopt;
}

// How many of a step's loads the tiles along the loop `var` have in common.
int64_t SharedLoads(const RegisterTile& tile, VarId var) {
  int64_t shared = 0;
  ForEachAccess(tile.vector->body, [&](const Access& access) {
    if (access.buffer->role == Buffer::Role::kAccumulator || access.indices.empty() ||
        Mentions(access.indices, var)) {
      return;
    }
    int64_t loads = 1;
    for (const Loop* loop : tile.inner) {
      if (Mentions(access.indices, loop->var))
        loads = std::min(loads * loop->trips.constant_part(), kMostBytes);
    }
    shared += loads;
  });
  return shared;
}

void Pair(Stmt& stmt, const Size& tiles, VarId member) {
  Loop& loop = stmt.loop;
  const Size first = Size::Index(loop.var) * tiles;
  const Size position = first + Size::Index(member);
  Substitute(stmt.body, loop.var, position);
  LoopInfo info = loop.info;
  info.kind = LoopKind::kUnroll;
  const Loop pair{.var = member, .end = Min(tiles, loop.end - first), .trips = tiles, .info = info};
  stmt.body = Distribute(For(pair, std::move(stmt.body)), 2);
  loop.end = CeilDiv(loop.end, tiles);
  loop.trips = CeilDiv(loop.trips, tiles);
}

// `maps` are the plain loops that hold `block` and nothing else, outermost first.
void PairIn(Block& block, std::vector<Stmt*> maps, VarId& next_var) {
  if (const std::optional<RegisterTile> tile = FindRegisterTile(block)) {
    const std::optional<Size> tiles = Tiles(*tile);
    std::erase_if(maps, [](const Stmt* map) { return !CanDistribute(*map); });
    if (!tiles || maps.empty()) return;
    const auto gain = [&](const Stmt* map) { return SharedLoads(*tile, map->loop.var); };
    Stmt* const best = *std::ranges::max_element(maps.rbegin(), maps.rend(), {}, gain);
    if (gain(best) > 0) Pair(*best, *tiles, next_var++);
    return;
  }
  const auto is_map = [](const Stmt& stmt) {
    return stmt.is_loop(LoopKind::kPlain) && !stmt.loop.ordered && stmt.loop.begin.constant() == 0;
  };
  if (block.size() == 1 && is_map(block[0])) {
    // Pairing an outer map replaces this block, so nothing may follow the call.
    maps.push_back(block.data());
    PairIn(block[0].body, std::move(maps), next_var);
    return;
  }
  for (Stmt& stmt : block) {
    PairIn(stmt.body, is_map(stmt) ? std::vector{&stmt} : std::vector<Stmt*>(), next_var);
    PairIn(stmt.otherwise, {}, next_var);
  }
}

}  // namespace

void PairTiles(Function& function) { PairIn(function.body, {}, function.next_var); }

}  // namespace sketchsat::ir
