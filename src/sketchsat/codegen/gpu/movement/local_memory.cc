// The passes that lay out local memory.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/codegen/gpu/traffic.h"

namespace sketchsat::ir::gpu {
namespace {

// In bytes. Those from 16 on keep the rows aligned for vectors.
constexpr int64_t kRowPads[] = {4, 8, 16, 32, 64};
// In halves. Tensor cores load 16 bytes of eight rows at once, and need rows aligned to as much.
constexpr int64_t kTileRowPad = 8;
// A pad must leave less than this share of the passes through local memory.
constexpr double kWorthPadding = 0.95;
// Enough for any vector, and for the tiles of tensor cores.
constexpr int64_t kPoolAlignment = 128;
// Less than this is not worth a barrier.
constexpr int64_t kWorthReusing = 1 << 10;

bool IsFixedLocal(const Kernel& kernel, const Storage& array) {
  return array.space == Space::kLocal && !kernel.IsWorkspace(array);
}

// Whether tensor cores load it or store it.
bool IsUsedAsTiles(const Kernel& kernel, const BufferRef& buffer) {
  bool is_used = false;
  ForEachStmt(kernel.body, [&](const Stmt& nest) {
    if (!nest.is_loop(LoopKind::kFragment)) return;
    ForEachAccess(nest.body, [&](const Access& access) { is_used |= access.buffer == buffer; });
  });
  return is_used;
}

// Lets `buffer` stand for the array, at the indices that `change` makes.
void Reshape(Kernel& kernel, size_t array, Buffer buffer,
             absl::FunctionRef<void(std::vector<Size>&)> change) {
  const BufferRef old = kernel.arrays[array].buffer;
  const BufferRef now = kernel.arrays[array].buffer = MakeBuffer(std::move(buffer));
  MapAccesses(kernel.body, [&](BufferRef& accessed, std::vector<Size>& indices) {
    if (accessed == old) change(indices);
  });
  const auto redeclare = [&](const auto& self, Block& block) -> void {
    for (Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare) && stmt.buffer == old) stmt.buffer = now;
      self(self, stmt.body);
      self(self, stmt.otherwise);
    }
  };
  redeclare(redeclare, kernel.body);
  ReplaceBuffers(kernel.body, {{old, now}});
}

// The kernel with the dimensions of an array from `first` on made one row, which has a pad.
Kernel WithPaddedRows(Kernel kernel, size_t array, size_t first, int64_t pad) {
  Buffer padded = *kernel.arrays[array].buffer;
  const Buffer row = {
      .shape = {padded.shape.begin() + static_cast<ptrdiff_t>(first), padded.shape.end()}};
  padded.shape.resize(first);
  padded.shape.push_back(row.length() + pad);
  Reshape(kernel, array, std::move(padded), [&](std::vector<Size>& indices) {
    const Size last = row.Offset(std::span(indices).subspan(first));
    indices.resize(first);
    indices.push_back(last);
  });
  return kernel;
}

// The passes that an array's accesses take, and those that they would without conflicts.
std::pair<double, double> PassesOf(const Kernel& kernel, size_t array) {
  double passes = 0;
  double least = 0;
  for (const WarpAccess& access : TrafficOf(kernel, {}).accesses) {
    if (access.buffer != kernel.arrays[array].buffer) continue;
    passes += access.count * access.passes;
    least += access.count * access.least_passes;
  }
  return {passes, least};
}

// Whether some device would have room for the first but not for the second.
bool CrossesDeviceLimit(int64_t before, int64_t after) {
  constexpr int64_t kLimits[] = {32 << 10, 48 << 10, 64 << 10};
  return std::ranges::any_of(kLimits, [&](int64_t x) { return before <= x && x < after; });
}

bool IsBarrier(const Stmt& stmt) { return stmt.is(Stmt::Kind::kBarrier) && !stmt.in_warp; }

bool Repeats(const Stmt& stmt) {
  return stmt.is(Stmt::Kind::kLoop) && AxisOf(stmt) < 0 && stmt.loop.trips != 1;
}

class Doubler {
 public:
  Doubler(Kernel& kernel, int64_t most_bytes)
      : kernel_(kernel), bytes_left_(most_bytes - LocalBytes(kernel)) {
    const auto is_open = [&](const Storage& x) {
      return x.space == Space::kLocal && kernel.IsWorkspace(x);
    };
    if (std::ranges::none_of(kernel.arrays, is_open)) Visit(kernel.body, /*repeats=*/false);
    for (const auto& [array, step] : doubled_) {
      Buffer both = *kernel.arrays[array].buffer;
      both.shape.insert(both.shape.begin(), 2);
      const Size copy = Mod(Size::Index(step), 2);
      Reshape(kernel, array, std::move(both),
              [&](std::vector<Size>& indices) { indices.insert(indices.begin(), copy); });
    }
  }

 private:
  void Visit(Block& block, bool repeats) {
    for (Stmt& stmt : std::exchange(block, {})) {
      bool needs_barrier = false;
      if (stmt.is(Stmt::Kind::kLoop) && AxisOf(stmt) < kDimensions) {
        Visit(stmt.body, repeats || Repeats(stmt));
        needs_barrier = repeats;
        if (!Repeats(stmt) || !Double(stmt, needs_barrier)) needs_barrier = false;
      }
      block.push_back(std::move(stmt));
      if (needs_barrier) block.push_back({.kind = Stmt::Kind::kBarrier});
    }
  }

  // Another barrier in each step keeps a step from the one before the last. What follows the loop
  // `needs_barrier` if it may overwrite what the loop reads.
  bool Double(Stmt& loop, bool& needs_barrier) {
    Block& body = loop.body;
    if (body.empty() || !IsBarrier(body.back()) || std::ranges::count_if(body, IsBarrier) < 2)
      return false;
    std::vector<size_t> tiles;
    int64_t bytes = 0;
    for (const Stmt& stmt : body) {
      const Storage* array =
          stmt.is(Stmt::Kind::kDeclare) ? kernel_.StorageOf(stmt.buffer) : nullptr;
      if (array == nullptr || !IsFixedLocal(kernel_, *array)) continue;
      tiles.push_back(array - kernel_.arrays.data());
      bytes += array->buffer->bytes().value_or(0);
    }
    bool writes_others = false;
    ForEachAccess(body, [&](const Access& access) {
      const auto is_it = [&](size_t tile) { return kernel_.arrays[tile].buffer == access.buffer; };
      if (kernel_.SharedAxes(access.buffer).none() || std::ranges::any_of(tiles, is_it)) return;
      writes_others |= access.writes;
      needs_barrier |=
          AnyStmt(kernel_.body, [&](const Stmt& x) { return x.buffer == access.buffer; });
    });
    if (writes_others || tiles.empty() || bytes > bytes_left_) return false;
    bytes_left_ -= bytes;
    for (const size_t tile : tiles) doubled_.emplace_back(tile, loop.loop.var);
    body.pop_back();
    return true;
  }

  Kernel& kernel_;
  int64_t bytes_left_;
  std::vector<std::pair<size_t, VarId>> doubled_;
};

// The statements of a block from the first that uses an array to the last, and its bytes in a pool.
struct Tenancy {
  Storage* array = nullptr;
  size_t first = 0;
  size_t last = 0;
  int64_t begin = 0;
  int64_t end = 0;

  bool SharesBytes(const Tenancy& other) const { return begin < other.end && other.begin < end; }
};

// In the order of their first uses.
std::vector<Tenancy> TenanciesIn(Kernel& kernel, const Block& block) {
  std::vector<Tenancy> tenancies;
  for (size_t i = 0; i < block.size(); ++i) {
    ForEachAccess({&block[i], 1}, [&](const Access& access) {
      const auto array = std::ranges::find(kernel.arrays, access.buffer, &Storage::buffer);
      if (array == kernel.arrays.end() || !IsFixedLocal(kernel, *array)) return;
      auto tenancy = std::ranges::find(tenancies, &*array, &Tenancy::array);
      if (tenancy == tenancies.end()) tenancy = tenancies.insert(tenancy, {&*array, i});
      tenancy->last = i;
    });
  }
  return tenancies;
}

// Gives each the first bytes that no array alive with it has. Returns how many that takes.
int64_t Allot(std::vector<Tenancy>& tenancies) {
  int64_t size = 0;
  for (size_t i = 0; i < tenancies.size(); ++i) {
    Tenancy& next = tenancies[i];
    const int64_t bytes = next.array->buffer->bytes().value_or(0);
    next.end = (bytes + kPoolAlignment - 1) / kPoolAlignment * kPoolAlignment;
    const std::span earlier = std::span(tenancies).first(i);
    const auto is_in_the_way = [&](const Tenancy& x) {
      return x.last >= next.first && x.SharesBytes(next);
    };
    for (auto other = earlier.begin();
         (other = std::ranges::find_if(earlier, is_in_the_way)) != earlier.end();) {
      next.end += other->end - next.begin;
      next.begin = other->end;
    }
    size = std::max(size, next.end);
  }
  return size;
}

void ShareMemoryIn(Kernel& kernel, Block& block, bool repeats) {
  std::vector<Tenancy> tenancies = TenanciesIn(kernel, block);
  if (tenancies.size() < 2) return;
  if (Stmt& only = block[tenancies[0].first];
      std::ranges::all_of(tenancies, [&](const Tenancy& x) { return &block[x.last] == &only; })) {
    const auto is_inside = [&](const Tenancy& x) {
      return AnyStmt(only.body, [&](const Stmt& y) {
        return y.is(Stmt::Kind::kDeclare) && y.buffer == x.array->buffer;
      });
    };
    if (only.is(Stmt::Kind::kLoop) && AxisOf(only) < kDimensions &&
        std::ranges::all_of(tenancies, is_inside)) {
      ShareMemoryIn(kernel, only.body, repeats || Repeats(only));
    }
    return;
  }
  const int64_t size = Allot(tenancies);
  if (size + kWorthReusing > LocalBytes(kernel)) return;

  // Whether a barrier stands, or is to stand, before each statement and after the last.
  std::vector<bool> fenced(block.size() + 1);
  std::transform(block.begin(), block.end(), fenced.begin(), IsBarrier);
  const auto is_fenced = [&](size_t after, size_t until) {
    for (size_t i = after + 1; i <= until; ++i) {
      if (fenced[i]) return true;
    }
    return false;
  };
  for (const Tenancy& later : tenancies) {
    later.array->offset = later.begin;
    for (const Tenancy& earlier : tenancies) {
      if (earlier.last >= later.first || !earlier.SharesBytes(later)) continue;
      if (!is_fenced(earlier.last, later.first)) fenced[later.first] = true;
      if (repeats && !is_fenced(later.last, block.size())) fenced.back() = true;
    }
  }
  for (size_t i = fenced.size(); i-- > 0;) {
    if (!fenced[i] || (i < block.size() && IsBarrier(block[i]))) continue;
    block.insert(block.begin() + static_cast<ptrdiff_t>(i), {.kind = Stmt::Kind::kBarrier});
  }
  kernel.pool_bytes = size;
}

}  // namespace

void PadLocalArrays(Kernel& kernel) {
  for (size_t array = 0; array < kernel.arrays.size(); ++array) {
    const BufferRef buffer = kernel.arrays[array].buffer;
    if (!IsFixedLocal(kernel, kernel.arrays[array]) || buffer->shape.size() < 2) continue;
    if (IsUsedAsTiles(kernel, buffer)) {
      Kernel padded = WithPaddedRows(kernel, array, buffer->shape.size() - 1, kTileRowPad);
      if (buffer->tile == Buffer::Tile::kNone &&
          !CrossesDeviceLimit(LocalBytes(kernel), LocalBytes(padded)))
        kernel = std::move(padded);
      continue;
    }
    auto [passes, least] = PassesOf(kernel, array);
    std::optional<Kernel> best;
    for (const int64_t bytes : kRowPads) {
      const int64_t pad = bytes / ScalarBytes(buffer->scalar);
      for (size_t first = 1; first < buffer->shape.size() && pad > 0 && passes > least; ++first) {
        Kernel padded = WithPaddedRows(kernel, array, first, pad);
        if (padded.arrays[array].buffer->bytes() > *buffer->bytes() / 2 * 3 ||
            CrossesDeviceLimit(LocalBytes(kernel), LocalBytes(padded)))
          continue;
        if (const double fewer = PassesOf(padded, array).first; fewer < kWorthPadding * passes) {
          passes = fewer;
          best = std::move(padded);
        }
      }
    }
    if (best) kernel = *std::move(best);
  }
}

void DoubleLocalTiles(Kernel& kernel, int64_t most_bytes) {
  const Doubler doubler(kernel, most_bytes);
}

void ReuseLocalMemory(Kernel& kernel) { ShareMemoryIn(kernel, kernel.body, /*repeats=*/false); }

}  // namespace sketchsat::ir::gpu
