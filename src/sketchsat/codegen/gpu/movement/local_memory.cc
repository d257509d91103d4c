// The passes that lay out local memory.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/gpu/movement/movement.h"
#include "sketchsat/codegen/gpu/tile_product.h"
#include "sketchsat/codegen/gpu/traffic.h"

namespace sketchsat::ir::gpu {
namespace {

// In bytes. Those from 16 on keep the rows aligned for vectors.
constexpr int64_t kRowPads[] = {4, 8, 16, 32, 64};
constexpr int64_t kAllBanksBytes = 128;
// A pad must leave less than this share of the passes through local memory.
constexpr double kWorthPadding = 0.95;
// Enough for any vector, and for the tiles of tensor cores.
constexpr int64_t kPoolAlignment = 128;
// The local memory that every OpenCL device has, and that a block can ask of every GPU since Volta.
constexpr int64_t kOpenClLocalBytes = 32 << 10;
constexpr int64_t kCudaSharedBytes = 64 << 10;
// Less than this is not worth a barrier.
constexpr int64_t kWorthReusing = 1 << 10;

bool IsFixedLocal(const Kernel& kernel, const Storage& array) {
  return array.space == Space::kLocal && !kernel.IsWorkspace(array);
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

// The kernel with the dimensions of an array from `first` on made one row, which has a pad. An
// array of one dimension is cut into rows that span the banks.
Kernel WithPaddedRows(Kernel kernel, size_t array, size_t first, int64_t pad) {
  Buffer padded = *kernel.arrays[array].buffer;
  if (padded.shape.size() == 1) {
    const int64_t width = kAllBanksBytes / ScalarBytes(padded.scalar);
    padded.shape = {CeilDiv(padded.shape[0], width), width + pad};
    Reshape(kernel, array, std::move(padded), [&](std::vector<Size>& indices) {
      indices = {FloorDiv(indices[0], width), Mod(indices[0], width)};
    });
    return kernel;
  }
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
  const Traffic traffic = TrafficOf(kernel, {}, kernel.arrays[array].buffer.get());
  for (const WarpAccess& access : traffic.accesses) {
    passes += access.count * access.passes;
    least += access.count * access.least_passes;
  }
  return {passes, least};
}

// Whether tensor cores can still load all the tiles that they take from the array.
bool KeepsTilesAligned(const Kernel& kernel, size_t array) {
  return !AnyStmt(kernel.body, [&](const Stmt& stmt) {
    const std::optional<TileNest> nest = AsTileNest(stmt);
    if (!nest || nest->body.back().value->buffer != kernel.arrays[array].buffer) return false;
    const Expr& element = nest->body.back().value;
    return !IsAlignedTile(element, nest->rows.var, nest->columns.var) &&
           !IsAlignedTile(element, nest->columns.var, nest->rows.var);
  });
}

// Whether some device would have room for the first but not for the second.
bool CrossesDeviceLimit(int64_t before, int64_t after) {
  constexpr int64_t kLimits[] = {kOpenClLocalBytes, 48 << 10, kCudaSharedBytes};
  return std::ranges::any_of(kLimits, [&](int64_t x) { return before <= x && x < after; });
}

bool IsBarrier(const Stmt& stmt) { return stmt.is(Stmt::Kind::kBarrier) && !stmt.in_warp; }

bool Repeats(const Stmt& stmt) {
  return stmt.is(Stmt::Kind::kLoop) && AxisOf(stmt) < 0 && stmt.loop.trips != 1;
}

class Doubler {
 public:
  Doubler(Kernel& kernel, Gpu gpu)
      : kernel_(kernel),
        bytes_left_((gpu == Gpu::kCuda ? kCudaSharedBytes : kOpenClLocalBytes) -
                    LocalBytes(kernel)),
        within_warp_(gpu == Gpu::kCuda ? kLaneAxes : Axes()) {
    for (const Storage& array : kernel.arrays) {
      if (array.space != Space::kLocal || !kernel.IsWorkspace(array)) continue;
      bytes_left_ -= std::min(array.buffer->bytes().value_or(kCudaSharedBytes), kCudaSharedBytes) *
                     kernel.CopiesInGroup(array);
    }
    Visit(kernel.body, /*repeats=*/false);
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
    Axes written;  // along which the other arrays that it writes are shared
    ForEachAccess(body, [&](const Access& access) {
      const auto is_it = [&](size_t tile) { return kernel_.arrays[tile].buffer == access.buffer; };
      if (kernel_.SharedAxes(access.buffer).none() || std::ranges::any_of(tiles, is_it)) return;
      if (access.writes) written |= kernel_.SharedAxes(access.buffer);
      needs_barrier |=
          access.buffer->tile == Buffer::Tile::kNone && changed_.contains(access.buffer);
    });
    if ((written & ~within_warp_).any() || tiles.empty() || bytes > bytes_left_) return false;
    bytes_left_ -= bytes;
    for (const size_t tile : tiles) doubled_.emplace_back(tile, loop.loop.var);
    body.back().in_warp = true;
    if (written.none()) body.pop_back();
    return true;
  }

  Kernel& kernel_;
  absl::flat_hash_set<BufferRef> changed_ = ChangedIn(kernel_.body);
  int64_t bytes_left_;
  Axes within_warp_;  // for which there are barriers of a warp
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
    const absl::flat_hash_set<BufferRef> own = DeclaredIn(only.body);
    const auto is_inside = [&](const Tenancy& x) { return own.contains(x.array->buffer); };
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
    if (!IsFixedLocal(kernel, kernel.arrays[array]) || LooksUp(kernel.body, buffer) ||
        buffer->tile != Buffer::Tile::kNone)
      continue;
    auto [passes, least] = PassesOf(kernel, array);
    std::optional<Kernel> best;
    for (const int64_t bytes : kRowPads) {
      const int64_t pad = bytes / ScalarBytes(buffer->scalar);
      for (size_t first = 1;
           first < std::max<size_t>(buffer->shape.size(), 2) && pad > 0 && passes > least;
           ++first) {
        Kernel padded = WithPaddedRows(kernel, array, first, pad);
        if (!KeepsTilesAligned(padded, array) ||
            padded.arrays[array].buffer->bytes() > *buffer->bytes() / 2 * 3 ||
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

void DoubleLocalTiles(Kernel& kernel, Gpu gpu) { const Doubler doubler(kernel, gpu); }

void ReuseLocalMemory(Kernel& kernel) { ShareMemoryIn(kernel, kernel.body, /*repeats=*/false); }

}  // namespace sketchsat::ir::gpu
