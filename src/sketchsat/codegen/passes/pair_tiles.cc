#include <algorithm>
#include <utility>

#include "sketchsat/codegen/passes/distribute.h"
#include "sketchsat/codegen/passes/passes.h"

namespace sketchsat::ir {
namespace {

// Two pipes with a latency of four need eight independent vectors. Twice this many still leave
// room for the operands in sixteen registers.
constexpr int64_t kMostVectors = 6;
// A shorter fold overlaps with the next tile's in any case.
constexpr int64_t kLeastSteps = 16;

// A long fold whose step is unrolled loops around one vector loop, which updates an accumulator.
struct Kernel {
  std::vector<const Loop*> unrolled;
  const Stmt* vector = nullptr;
};

std::optional<Kernel> FindKernel(const Block& block) {
  const auto is_fold = [](const Stmt& x) { return x.is(Stmt::Kind::kLoop) && x.loop.ordered; };
  if (std::ranges::count_if(block, is_fold) != 1) return std::nullopt;
  const Stmt* stmt = &*std::ranges::find_if(block, is_fold);
  Kernel kernel;
  bool is_long = false;
  for (; !stmt->is_loop(LoopKind::kVec); stmt = stmt->body.data()) {
    if (stmt->body.size() != 1 || !stmt->is(Stmt::Kind::kLoop)) return std::nullopt;
    if (stmt->loop.ordered) {
      is_long |= stmt->loop.trips.constant().value_or(kLeastSteps) >= kLeastSteps;
    } else if (stmt->is_loop(LoopKind::kUnroll) && stmt->loop.trips.constant()) {
      kernel.unrolled.push_back(&stmt->loop);
    } else {
      return std::nullopt;
    }
  }
  kernel.vector = stmt;
  const BufferRef& updated = stmt->body.back().buffer;
  const bool local = updated->role == Buffer::Role::kAccumulator &&
                     std::ranges::any_of(block, [&](const Stmt& x) { return x.buffer == updated; });
  return is_long && local ? std::optional(kernel) : std::nullopt;
}

// How many tiles to compute at once, or nothing if one is enough on every machine.
std::optional<Size> Tiles(const Kernel& kernel) {
  for (const int register_bytes : {16, 32, 64}) {
    int64_t vectors = 0;
    for (const Stmt& stmt : kernel.vector->body) {
      if (!stmt.is(Stmt::Kind::kStore)) continue;
      const Size bytes = kernel.vector->loop.trips * ScalarBytes(stmt.buffer->scalar);
      vectors += CeilDiv(bytes, register_bytes).constant_part();
    }
    for (const Loop* loop : kernel.unrolled) {
      vectors *= std::min(loop->trips.constant_part(), kMostVectors + 1);
      vectors = std::min(vectors, kMostVectors + 1);
    }
    if (vectors <= kMostVectors) return register_bytes == 16 ? 2 : TilesAtOnce(register_bytes);
  }
  return std::nullopt;
}

// How many of a step's loads the tiles along the loop `var` have in common.
int64_t SharedLoads(const Kernel& kernel, VarId var) {
  int64_t shared = 0;
  ForEachAccess(kernel.vector->body, [&](const Access& access) {
    if (access.buffer->role == Buffer::Role::kAccumulator || access.indices.empty() ||
        Mentions(access.indices, var)) {
      return;
    }
    int64_t loads = 1;
    for (const Loop* loop : kernel.unrolled) {
      if (Mentions(access.indices, loop->var)) loads *= loop->trips.constant_part();
    }
    shared += loads;
  });
  return shared;
}

void Pair(Stmt& stmt, const Size& tiles, VarId member) {
  Loop& loop = stmt.loop;
  const Size first = Size::Index(loop.var) * tiles;
  const Size position = first + Size::Index(member);
  MapSizes(stmt.body, [&](const Size& size) { return size.Substitute(loop.var, position); });
  LoopInfo info = loop.info;
  info.kind = LoopKind::kUnroll;
  const Loop pair{.var = member, .end = Min(tiles, loop.end - first), .trips = tiles, .info = info};
  stmt.body = Distribute(For(pair, std::move(stmt.body)), 2);
  loop.end = CeilDiv(loop.end, tiles);
  loop.trips = CeilDiv(loop.trips, tiles);
}

// `maps` are the plain loops that hold `block` and nothing else, outermost first.
void Visit(Block& block, std::vector<Stmt*> maps, VarId& next_var) {
  if (const std::optional<Kernel> kernel = FindKernel(block)) {
    const std::optional<Size> tiles = Tiles(*kernel);
    std::erase_if(maps, [](const Stmt* map) { return !CanDistribute(*map); });
    if (!tiles || maps.empty()) return;
    const auto gain = [&](const Stmt* map) { return SharedLoads(*kernel, map->loop.var); };
    Stmt* const best = *std::ranges::max_element(maps.rbegin(), maps.rend(), {}, gain);
    if (gain(best) > 0) Pair(*best, *tiles, next_var++);
    return;
  }
  if (block.size() > 1) maps.clear();
  // Pairing replaces the blocks that are being visited, but only those of one statement.
  for (size_t i = 0, count = block.size(); i < count; ++i) {
    Stmt& stmt = block[i];
    Visit(stmt.otherwise, {}, next_var);
    const bool is_map =
        stmt.is_loop(LoopKind::kPlain) && !stmt.loop.ordered && stmt.loop.begin.constant() == 0;
    std::vector<Stmt*> inner = is_map ? maps : std::vector<Stmt*>();
    if (is_map) inner.push_back(&stmt);
    Visit(stmt.body, std::move(inner), next_var);
  }
}

}  // namespace

void PairTiles(Function& function) { Visit(function.body, {}, function.next_var); }

}  // namespace sketchsat::ir
