#include <algorithm>
#include <utility>

#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/codegen/passes/spare_steps.h"
#include "sketchsat/cost/any_machine.h"

namespace sketchsat::ir {
namespace {

// In how many lengths each side of a tile is written, at the most.
constexpr int64_t kLengths = 4;
// A tile of fewer vectors waits for their latency, so it is no faster.
constexpr int64_t kLeastVectors = 4;

// A fold and the loops in it, each all of the last one's body but for values, down to a kVec loop.
// Empty if `fold` has another form, or if each spare lane would take time of its own.
std::vector<Stmt*> RegisterTileOf(Stmt& fold) {
  if (!fold.is(Stmt::Kind::kLoop) || !fold.loop.ordered || fold.is_loop(LoopKind::kUnroll))
    return {};
  std::vector<Stmt*> nest = {&fold};
  while (!nest.back()->is_loop(LoopKind::kVec)) {
    Block& body = nest.back()->body;
    const auto inner = std::ranges::find_if_not(body, &Stmt::names_value);
    if (body.end() - inner != 1 || !inner->is(Stmt::Kind::kLoop)) return {};
    nest.push_back(&*inner);
  }
  return KeepsToVectors(*nest.back()) ? nest : std::vector<Stmt*>();
}

// A tile with one of its loops cut short.
struct SmallerTile {
  size_t depth = 0;  // of that loop
  int64_t length = 0;
  int64_t vectors = 0;
  Expr suffices;
};

class Padding {
 public:
  explicit Padding(Function& function) : spare_(FindLoopsWithSpareSteps(function)) {
    FindOperands(function.body);
    absl::erase_if(spare_, [&](const Stmt* loop) {
      return AnyStmt(loop->body, [&](const Stmt& stmt) {
        return stmt.is(Stmt::Kind::kStore) && !operands_.contains(stmt.buffer);
      });
    });
    for (const Stmt* loop : spare_) {
      ForEachAccess(loop->body, [&](const Access& access) {
        if (!access.writes) return;
        const auto along = std::ranges::find(access.indices, Size::Index(loop->loop.var));
        padded_.emplace(access.buffer, along - access.indices.begin());
      });
    }
    Visit(function.body);
  }

 private:
  bool IsPartial(const std::vector<Stmt*>& nest) const {
    return std::ranges::any_of(nest, [&](const Stmt* loop) { return spare_.contains(loop); });
  }

  void FindOperands(Block& block) {
    for (Stmt& stmt : block) {
      if (IsPartial(RegisterTileOf(stmt))) {
        ForEachAccess(stmt.body, [&](const Access& access) { operands_.insert(access.buffer); });
      }
      FindOperands(stmt.body);
      FindOperands(stmt.otherwise);
    }
  }

  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (const std::vector<Stmt*> nest = RegisterTileOf(stmt); IsPartial(nest)) {
        Append(block, PadTile(stmt, nest));
        continue;
      }
      Pad(stmt);
      Visit(stmt.body);
      Visit(stmt.otherwise);
      block.push_back(std::move(stmt));
    }
  }

  // What takes the place of the fold.
  Block PadTile(const Stmt& fold, const std::vector<Stmt*>& nest) {
    const std::vector<SmallerTile> smaller = SmallerTiles(nest);
    const bool ends_short = nest.back()->loop.end.Mentions(fold.loop.var);
    for (Stmt* loop : nest) Pad(*loop);
    // With so many copies of the tile, unrolled folds would keep the C compiler busy for seconds.
    for (Stmt* loop : nest) {
      if (loop->loop.ordered && smaller.size() > 1) loop->loop.info.kind = LoopKind::kPlain;
    }
    Function tiles;
    tiles.body = {fold};
    for (const SmallerTile& tile : smaller) {
      Block copy = Clone({fold});
      Stmt* side = copy.data();
      for (size_t depth = 0; depth < tile.depth; ++depth) side = &side->body.back();
      side->loop.end = tile.length;
      tiles.body = {If(tile.suffices, std::move(copy), std::move(tiles.body))};
    }
    // Lanes that run along the fold need their masks in its last step alone.
    if (ends_short) SeparateEdges(tiles);
    return std::move(tiles.body);
  }

  // The largest first.
  std::vector<SmallerTile> SmallerTiles(const std::vector<Stmt*>& nest) const {
    const Stmt& vector = *nest.back();
    const int lanes =
        kAnyMachine.widest_vector_bytes() / ScalarBytes(vector.body.back().value->type);
    const auto units = [&](const Stmt* side) {
      return CeilDiv(side->loop.trips, side == &vector ? lanes : 1).constant().value_or(1);
    };
    int64_t vectors = 1;
    for (const Stmt* side : nest) {
      if (side->loop.ordered || side->loop.info.kind < LoopKind::kUnroll) continue;
      // So large a tile is not in registers, and not worth more code.
      if (units(side) > 4 * kAnyMachine.vector_registers / vectors) return {};
      vectors *= std::max<int64_t>(units(side), 1);
    }
    std::vector<SmallerTile> tiles;
    for (size_t depth = 0; depth < nest.size(); ++depth) {
      const Stmt* side = nest[depth];
      const Size end = side->loop.EarlyEnd();
      const auto moves_end = [&](const Stmt* other) { return end.Mentions(other->loop.var); };
      if (!spare_.contains(side) || std::ranges::any_of(nest, moves_end)) continue;
      const int64_t step = (units(side) + kLengths - 1) / kLengths;
      for (int64_t kept = step; kept < units(side); kept += step) {
        const int64_t length = side == &vector ? kept * lanes : kept;
        const int64_t size = vectors / units(side) * kept;
        if (size >= kLeastVectors) {
          tiles.push_back({depth, length, size, NonNegative({{length - end}})});
        }
      }
    }
    std::ranges::stable_sort(tiles, std::greater(), &SmallerTile::vectors);
    return tiles;
  }

  // Lets the loop run to its trips, if it has spare steps.
  void Pad(Stmt& stmt) {
    if (spare_.erase(&stmt) == 0) return;
    Loop& loop = stmt.loop;
    if (stmt.is_loop(LoopKind::kVec)) {
      for (Stmt& simple : stmt.body) simple.value = Masked(simple.value, loop);
    } else {
      RepeatLastStep(stmt.body, loop);
    }
    loop.end = loop.trips;
  }

  bool HasRoom(const BufferRef& buffer, size_t dimension, const Loop& loop) const {
    return padded_.contains({buffer, dimension}) &&
           (buffer->shape[dimension] - loop.trips).constant().value_or(-1) >= 0;
  }

  // Clamps the loop's index, except where it is that of a padded dimension.
  void RepeatLastStep(Block& body, const Loop& loop) const {
    const Size index = Size::Index(loop.var);
    const Size clamped = Min(index, loop.EarlyEnd() - 1);
    Substitute(body, loop.var, clamped);
    MapAccesses(body, [&](BufferRef& buffer, std::vector<Size>& indices) {
      for (size_t i = 0; i < indices.size(); ++i) {
        if (indices[i] == clamped && HasRoom(buffer, i, loop)) indices[i] = index;
      }
    });
  }

  // `expr` with no load that leaves its array in the lanes past the loop's end.
  Expr Masked(const Expr& original, const Loop& loop) const {
    Expr expr = MapArgs(original, [&](const Expr& arg) { return Masked(arg, loop); });
    if (!expr->buffer) return expr;
    const Size lane = Size::Index(loop.var);
    const Size last = loop.EarlyEnd() - 1;
    bool inside = true;
    for (size_t i = 0; i < expr->indices.size(); ++i) {
      const Size& index = expr->indices[i];
      inside &= !index.Mentions(loop.var) || (index == lane && HasRoom(expr->buffer, i, loop));
    }
    if (inside) return expr;
    return Operation(Op::kIf, expr->type,
                     {NonNegative({{last - lane}}), expr, Literal(expr->type, 0, 0)});
  }

  absl::flat_hash_set<const Stmt*> spare_;   // the loops that are still to be padded
  absl::flat_hash_set<BufferRef> operands_;  // what partial register tiles read and write
  absl::flat_hash_set<std::pair<BufferRef, size_t>> padded_;  // arrays, and in which dimensions
};

}  // namespace

void PadTiles(Function& function) { const Padding padding(function); }

}  // namespace sketchsat::ir
