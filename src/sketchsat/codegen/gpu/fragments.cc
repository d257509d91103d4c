#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/tile_product.h"
#include "sketchsat/codegen/gpu/warps.h"
#include "sketchsat/codegen/ir/lanes.h"

namespace sketchsat::ir::gpu {
namespace {

using Tile = Buffer::Tile;

// With more than this, a warp's fragments are far beyond its registers.
constexpr int64_t kMostFragmentBytes = 1 << 20;

// How an access in a nest meets an array. An array can be fragments if all its accesses agree.
struct TileAccess {
  std::array<size_t, 2> dimensions{};  // along which the rows and the columns of the tile lie
  // Where the valid elements end in those. What lies beyond is then never read, so that an
  // operation on a whole fragment may change it.
  std::array<std::optional<Size>, 2> limits{};
  std::array<std::optional<Owner>, kDimensions> warps{};

  friend bool operator==(const TileAccess&, const TileAccess&) = default;
};

// Finds the arrays that only nests of tiles use, each nest whole tiles that are its warp's own.
class FragmentFinder {
 public:
  explicit FragmentFinder(const Kernel& kernel) : position_(kernel.facts) { Visit(kernel.body); }

  absl::flat_hash_map<BufferRef, std::optional<TileAccess>> arrays;

 private:
  void Visit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (stmt.is(Stmt::Kind::kDeclare) && MayBeFragments(*stmt.buffer)) {
        arrays[stmt.buffer];
        declared_in_[stmt.buffer] = position_.bound();
      }
      ForEachOwnAccess(stmt, [&](const Access& access) { arrays.erase(access.buffer); });
      if (const std::optional<TileNest> nest = AsTileNest(stmt)) {
        position_.ForEachAccess({&stmt, 1}, [&](const Access& access) { Note(access, *nest); });
      } else if (stmt.is_loop(LoopKind::kFragment)) {
        ForEachAccess(stmt.body, [&](const Access& access) { arrays.erase(access.buffer); });
      } else {
        position_.Inside(stmt, [&] { Visit(stmt.body); });
        Visit(stmt.otherwise);
      }
    }
  }

  static bool MayBeFragments(const Buffer& buffer) {
    return buffer.scalar == Scalar::kF32 && buffer.shape.size() >= 2 &&
           buffer.space != Space::kLocal &&
           buffer.bytes().value_or(kMostFragmentBytes) < kMostFragmentBytes;
  }

  void Note(const Access& access, const TileNest& nest) {
    const auto known = arrays.find(access.buffer);
    if (known == arrays.end()) return;
    std::optional<TileAccess> next = Describe(access, nest);
    // A read may stop anywhere.
    if (next && known->second && !access.writes) next->limits = known->second->limits;
    if (next && known->second.value_or(*next) == *next) {
      known->second = next;
    } else {
      arrays.erase(known);
    }
  }

  std::optional<TileAccess> Describe(const Access& access, const TileNest& nest) const {
    const auto moves = [&](const Stmt& x) {
      return x.binds_index() && Mentions(access.indices, x.loop.var);
    };
    if (AnyStmt(nest.body, moves) || LooksUp(nest.body, access.buffer)) return std::nullopt;
    TileAccess tile;
    for (const size_t side : {0, 1}) {
      const Loop& loop = side == 0 ? nest.rows : nest.columns;
      const auto along = [&](const Size& index) { return index.Mentions(loop.var); };
      if (std::ranges::count_if(access.indices, along) != 1) return std::nullopt;
      tile.dimensions[side] = std::ranges::find_if(access.indices, along) - access.indices.begin();
      const Size first = access.indices[tile.dimensions[side]] - Size::Index(loop.var);
      if (along(first) || DivideMonomials(first, kTileSide).remainder != 0) return std::nullopt;
      if (loop.end != loop.trips) tile.limits[side] = first + loop.EarlyEnd();
    }
    const Axes warps = position_.bound() & ~declared_in_.at(access.buffer);
    for (int level = 0; level < kDimensions; ++level) {
      if (!warps[WarpAxis(level)]) continue;
      tile.warps[level] = position_.OwnerOf(access.indices, WarpAxis(level));
      if (tile.warps[level]->kind != Owner::Kind::kByIndex) return std::nullopt;
    }
    return tile;
  }

  Position position_;
  absl::flat_hash_map<BufferRef, Axes> declared_in_;
};

class FragmentWriter {
 public:
  explicit FragmentWriter(Kernel& kernel) : kernel_(kernel), position_(kernel.facts) {
    const FragmentFinder finder(kernel);
    for (const auto& [array, access] : finder.arrays) {
      if (access) AddFragments(array, access->dimensions);
    }
    Visit(kernel.body);
  }

 private:
  struct Fragments {
    BufferRef buffer;
    std::array<size_t, 2> dimensions;
  };

  BufferRef AddFragments(const BufferRef& array, std::array<size_t, 2> dimensions) {
    Buffer tiles = *array;
    tiles.space = Space::kPrivate;
    tiles.tile = Tile::kSums;
    for (const size_t d : dimensions) tiles.shape[d] = CeilDiv(tiles.shape[d], kTileSide);
    return (fragments_[array] = {MakeBuffer(std::move(tiles)), dimensions}).buffer;
  }

  bool IsInFragments(const Expr& expr) const { return fragments_.contains(expr->buffer); }

  // The fragment that holds an element.
  Expr FragmentOf(const Expr& element) const {
    const Fragments& fragments = fragments_.at(element->buffer);
    std::vector<Size> indices = element->indices;
    for (const size_t d : fragments.dimensions) {
      indices[d] = DivideMonomials(indices[d], kTileSide).quotient;
    }
    return Load(fragments.buffer, std::move(indices));
  }

  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (AsksForProduct(stmt)) {
        const TileNest nest = *AsTileNest(stmt);
        WriteProduct(nest, *AsTileProduct(stmt), UnlessEmpty(nest, block));
      } else if (const std::optional<TileNest> nest = AsTileNest(stmt)) {
        WriteElements(*nest, block);
      } else {
        if (stmt.is_loop(LoopKind::kFragment)) stmt.loop.info.kind = LoopKind::kLane;
        if (fragments_.contains(stmt.buffer)) stmt.buffer = fragments_.at(stmt.buffer).buffer;
        position_.Inside(stmt, [&] { Visit(stmt.body); });
        Visit(stmt.otherwise);
        block.push_back(std::move(stmt));
      }
    }
  }

  // The block for code that may run only if the nest has steps, as a load of one operand may.
  Block& UnlessEmpty(const TileNest& nest, Block& block) const {
    std::vector<Size> tests = {nest.rows.EarlyEnd() - 1, nest.columns.EarlyEnd() - 1};
    std::erase_if(tests, [&](const Size& x) { return position_.facts().ProvesNonNegative(x); });
    return tests.empty() ? block : block.emplace_back(If(NonNegative(tests), {})).body;
  }

  // `target = value` for a whole tile, whose rows and columns have these indices.
  static Stmt ByWarp(VarId rows, VarId columns, const Expr& target, Expr value) {
    const auto around = [](VarId var, Stmt body) {
      const LoopInfo info{.kind = LoopKind::kFragment, .auxiliary = true};
      return For({.var = var, .end = kTileSide, .trips = kTileSide, .info = info},
                 {std::move(body)});
    };
    return around(rows, around(columns, Store(target->buffer, target->indices, std::move(value))));
  }
  static Stmt ByWarp(const TileNest& nest, const Expr& target, Expr value) {
    return ByWarp(nest.rows.var, nest.columns.var, target, std::move(value));
  }

  // The element of a new stage at these indices.
  static Expr Stage(Scalar scalar, VarId slow, VarId fast, Block& out) {
    out.push_back(Declare(MakeBuffer({.name = "stage",
                                      .scalar = scalar,
                                      .shape = {kTileSide, kTileSide},
                                      .space = Space::kLocal,
                                      .tile = Tile::kStage})));
    return Load(out.back().buffer, {Size::Index(slow), Size::Index(fast)});
  }

  // A nest without a product. Lanes run it on stages, unless it only fills or copies a fragment.
  void WriteElements(const TileNest& nest, Block& out) {
    const Loop& rows = nest.rows;
    const Loop& columns = nest.columns;
    const Block& body = nest.body;
    if (body.size() == 1 && body[0].is(Stmt::Kind::kStore) && fragments_.contains(body[0].buffer)) {
      const Expr target = FragmentOf(Load(body[0].buffer, body[0].indices));
      const Expr& value = body[0].value;
      if (IsInFragments(value)) return out.push_back(ByWarp(nest, target, FragmentOf(value)));
      if (!Mentions(value, rows.var) && !Mentions(value, columns.var) && !LoadsElement(value)) {
        return out.push_back(ByWarp(nest, target, value));
      }
    }
    ExprMap<Expr> stages;
    Block after;
    ForEachAccess(body, [&](const Access& access) {
      const Expr element = Load(access.buffer, access.indices);
      if (!IsInFragments(element)) return;
      Expr& stage = stages[element];
      const auto overwrites = [&](const Stmt& x) { return &x.indices == &access.indices; };
      if (!stage) {
        stage = Stage(Scalar::kF32, rows.var, columns.var, out);
        if (std::ranges::none_of(body, overwrites)) {
          out.push_back(ByWarp(nest, stage, FragmentOf(element)));
        }
      }
      if (access.writes) after.push_back(ByWarp(nest, FragmentOf(element), stage));
    });
    Block staged = body;
    MapAccesses(staged, [&](BufferRef& buffer, std::vector<Size>& indices) {
      const auto stage = stages.find(Load(buffer, indices));
      if (stage == stages.end()) return;
      buffer = stage->second->buffer;
      indices = stage->second->indices;
    });
    out.push_back(ForLanes(rows.var, rows.end, kTileSide,
                           {ForLanes(columns.var, columns.end, kTileSide, std::move(staged))}));
    std::ranges::move(after, std::back_inserter(out));
  }

  void WriteProduct(const TileNest& nest, TileProduct product, Block& out) {
    const Block& finish = product.finish;
    const bool in_place = IsInFragments(product.start) && finish.size() == 1 &&
                          finish[0].is(Stmt::Kind::kStore) &&
                          Equal(finish[0].value, Load(product.sum)) &&
                          Equal(Load(finish[0].buffer, finish[0].indices), product.start);
    Expr sums = product.start;
    if (!in_place) {
      sums = Load(MakeBuffer({.name = "sums", .shape = {kTileSide, kTileSide}}),
                  {Size::Index(nest.rows.var), Size::Index(nest.columns.var)});
      out.push_back(Declare(AddFragments(sums->buffer, {0, 1})));
      WriteElements({nest.rows, nest.columns, {Store(sums->buffer, sums->indices, product.start)}},
                    out);
    }
    const Expr stage = Stage(Scalar::kF16, 0, 0, out);
    const size_t declared = out.size() - 1;
    const Expr left = LoadOperand(product.left, nest.rows, product.steps, true, stage->buffer, out);
    const Expr right =
        LoadOperand(product.right, product.steps, nest.columns, false, stage->buffer, out);
    if (!AnyStmt(std::span(out).subspan(declared + 1),
                 [&](const Stmt& x) { return x.buffer == stage->buffer; })) {
      out.erase(out.begin() + static_cast<ptrdiff_t>(declared));
    }
    const Expr term =
        Operation(Op::kMul, Scalar::kF32, {As(Scalar::kF32, left), As(Scalar::kF32, right)});
    const Expr target = FragmentOf(sums);
    out.push_back(ByWarp(nest, target, Operation(Op::kAdd, Scalar::kF32, {target, term})));
    if (in_place) return;
    MapAccesses(product.finish, [&](BufferRef& buffer, std::vector<Size>& indices) {
      if (buffer != product.sum) return;
      buffer = sums->buffer;
      indices = sums->indices;
    });
    WriteElements({nest.rows, nest.columns, product.finish}, out);
  }

  // By how many elements a load moves in a step of the loop, if that is always the same.
  static std::optional<Size> StrideOf(const Expr& value, const Loop& loop) {
    if (value->op != Op::kAt) return std::nullopt;
    const std::optional<Size::Linear> linear =
        value->buffer->Offset(value->indices).LinearIn(loop.var);
    if (!linear || linear->coefficient.last_index() >= 0) return std::nullopt;
    return linear->coefficient;
  }

  // Gives the fragment. A whole tile comes straight from its array, if the printer's test of its
  // alignment passes. Any other is made in the stage, with zeros past its ends.
  Expr LoadOperand(const Expr& value, const Loop& rows, const Loop& columns, bool is_left,
                   const BufferRef& stage, Block& out) {
    const std::optional<Size> down = StrideOf(value, rows);
    const std::optional<Size> across = StrideOf(value, columns);
    const bool by_rows = across == Size(1) || down != Size(1);
    const Tile tile = is_left ? (by_rows ? Tile::kLeftByRows : Tile::kLeftByColumns)
                              : (by_rows ? Tile::kRightByRows : Tile::kRightByColumns);
    Expr fragment = Load(
        MakeBuffer({.name = is_left ? "left" : "right", .scalar = Scalar::kF16, .tile = tile}));
    out.push_back(Declare(fragment->buffer));

    std::vector<Size> within;
    std::vector<Size> whole;
    for (const Loop* loop : {&rows, &columns}) {
      const Size index = Size::Index(loop->var);
      if (loop->begin != 0) within.push_back(index - loop->begin);
      if (loop->end != kTileSide) within.push_back(loop->end - 1 - index);
      const Size end = loop->trips == kTileSide ? loop->EarlyEnd() : loop->end;
      whole.insert(whole.end(), {-loop->begin, end - kTileSide});
    }
    const VarId slow = by_rows ? rows.var : columns.var;
    const VarId fast = by_rows ? columns.var : rows.var;
    const Expr cell = Load(stage, {Size::Index(slow), Size::Index(fast)});
    const Expr padded =
        Operation(Op::kIf, Scalar::kF16, {NonNegative(within), value, Literal(Scalar::kF16, 0, 0)});
    Block staged = {
        ForLanes(slow, kTileSide, kTileSide,
                 {ForLanes(fast, kTileSide, kTileSide, {Store(stage, cell->indices, padded)})}),
        ByWarp(rows.var, columns.var, fragment, cell)};

    const Expr is_whole = NonNegative(whole);
    const bool may_be_whole = is_whole->op != Op::kLiteral || is_whole->integer != 0;
    if (may_be_whole && is_whole->op == Op::kLiteral && IsAlignedTile(value, slow, fast)) {
      out.push_back(ByWarp(rows.var, columns.var, fragment, value));
    } else if (may_be_whole && down && across && (by_rows ? across : down) == Size(1) &&
               IsInMemory(value->buffer)) {
      out.push_back(
          If(is_whole, {ByWarp(rows.var, columns.var, fragment, value)}, std::move(staged)));
    } else {
      std::ranges::move(staged, std::back_inserter(out));
    }
    return fragment;
  }

  // Whether an array is sure to be in global or in local memory, as a tile that is loaded must be.
  bool IsInMemory(const BufferRef& buffer) const {
    return buffer->space == Space::kLocal || std::ranges::count(kernel_.buffers, buffer) != 0;
  }

  const Kernel& kernel_;
  Position position_;
  absl::flat_hash_map<BufferRef, Fragments> fragments_;
};

}  // namespace

void UseFragments(Kernel& kernel) { const FragmentWriter writer(kernel); }

}  // namespace sketchsat::ir::gpu
