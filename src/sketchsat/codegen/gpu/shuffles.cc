#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sketchsat/codegen/gpu/owners.h"
#include "sketchsat/codegen/gpu/warps.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir::gpu {
namespace {

// Rewrites the reads of one array. The loops of lanes that write it are the only ones between its
// declaration and those writes, and each step of them has its own elements.
class ArrayInLanes {
 public:
  ArrayInLanes(BufferRef array, int64_t width, Position& position, VarId& next_var)
      : array_(std::move(array)), width_(width), position_(position), next_var_(next_var) {}

  // Whether it is such an array, and a shuffle can serve each read outside those loops.
  bool Qualifies(const Block& scope) {
    const auto all = [&](const auto& test) { return AllAccesses(scope, nullptr, 0, test); };
    return all([&](const Access& access, const Stmt* loop, int depth) {
             return depth == 0 ? !access.writes : depth == 1 && IsOwn(access, loop->loop);
           }) &&
           owner_ && all([&](const Access& access, const Stmt* /*loop*/, int depth) {
             return (position_.bound() & kWarpAxes) == warps_ &&
                    (depth > 0 || Source(access.indices));
           });
  }

  void Rewrite(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      rows_.clear();
      if (stmt.value) stmt.value = WithShuffles(stmt.value, block);
      if (!stmt.is_loop(LoopKind::kLane)) {
        position_.Inside(stmt, [&] { Rewrite(stmt.body); });
        Rewrite(stmt.otherwise);
      }
      block.push_back(std::move(stmt));
    }
  }

 private:
  // `test` also gets the innermost loop of lanes around the access, and how many there are.
  bool AllAccesses(const Block& block, const Stmt* loop, int depth,
                   absl::FunctionRef<bool(const Access&, const Stmt*, int)> test) {
    bool holds = true;
    for (const Stmt& stmt : block) {
      ForEachOwnAccess(stmt, [&](const Access& access) {
        holds = holds && (access.buffer != array_ || test(access, loop, depth));
      });
      const bool lanes = IsSpreadOver(stmt, LoopKind::kLane);
      position_.Inside(stmt, [&] {
        holds =
            holds && AllAccesses(stmt.body, lanes ? &stmt : loop, depth + (lanes ? 1 : 0), test);
      });
      holds = holds && AllAccesses(stmt.otherwise, loop, depth, test);
    }
    return holds;
  }

  bool IsOwn(const Access& access, const Loop& loop) {
    const Owner owner = position_.OwnerOf(access.indices, LaneAxis(0));
    if (!owner_) {
      owner_ = owner;
      lanes_ = loop.trips.constant().value_or(0);
      warps_ = position_.bound() & kWarpAxes;
    }
    return owner.kind == Owner::Kind::kByIndex && owner == *owner_ && loop.trips == lanes_ &&
           lanes_ > 0 && lanes_ <= width_;
  }

  // The indices of the element that is `steps` lanes further.
  std::vector<Size> Moved(std::vector<Size> indices, const Size& steps) const {
    indices[owner_->dimension] = indices[owner_->dimension] + owner_->stride * steps;
    return indices;
  }

  // The lane that holds an element, if every lane can safely read the like of it.
  std::optional<Size> Source(const std::vector<Size>& indices) const {
    const Facts& facts = position_.facts();
    const Size step = facts.Simplify(FloorDiv(indices[owner_->dimension], owner_->stride));
    const Size source = facts.Simplify(Mod(step, lanes_));
    for (const int64_t lane : {int64_t{0}, lanes_ - 1}) {
      const std::vector<Size> other = Moved(indices, lane - source);
      for (size_t d = 0; d < other.size(); ++d) {
        if (!InRange(other[d], array_->shape[d], facts)) return std::nullopt;
      }
    }
    return source;
  }

  bool IsLoad(const Expr& expr) const { return expr->op == Op::kAt && expr->buffer == array_; }

  // Whether `expr` combines all the lanes' values in the order in which shuffles do.
  bool CombinesAll(const Expr& expr, const Expr& first) const {
    if (first == expr || !IsLoad(first) || Source(first->indices) != Size(0)) return false;
    std::vector<Expr> parts;
    parts.reserve(lanes_);
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      parts.push_back(Load(array_, Moved(first->indices, lane)));
    }
    return Equal(expr, CombinedByHalves(expr->op, std::move(parts)));
  }

  Expr WithShuffles(const Expr& expr, Block& out) {
    Expr first = expr;
    // A logical operator would skip its shuffle in some lanes.
    const bool may_combine = Commutes(expr->op) && !IsLogical(expr->op);
    while (may_combine && first->op == expr->op) first = first->args[0];
    if (CombinesAll(expr, first)) {
      const BufferRef total = Gather(first->indices, out);
      const BufferRef other = Variable(Buffer::Role::kValue, "other");
      const Expr both = Operation(expr->op, expr->type, {Load(total), Load(other)});
      out.push_back(Shuffle(0, lanes_, {Declare(other, Load(total)), Store(total, {}, both)}));
      return Load(total);
    }
    if (!IsLoad(expr)) return MapArgs(expr, [&](const Expr& x) { return WithShuffles(x, out); });
    const Size source = *Source(expr->indices);
    const std::vector<Size> row = Moved(expr->indices, -source);
    BufferRef& own = rows_[Load(array_, row)];
    if (!own) own = Gather(row, out);
    const BufferRef value = Variable(Buffer::Role::kScratch, "part");
    out.push_back(Declare(value));
    out.push_back(Shuffle(source, source + 1, {Store(value, {}, Load(own))}));
    return Load(value);
  }

  BufferRef Variable(Buffer::Role role, const char* name) const {
    return MakeBuffer({.role = role, .name = name, .scalar = array_->scalar});
  }

  // A scalar in which each lane has its element, given that of the first.
  BufferRef Gather(const std::vector<Size>& first, Block& out) {
    BufferRef own = Variable(Buffer::Role::kAccumulator, "own");
    const VarId lane = next_var_++;
    out.push_back(Declare(own));
    out.push_back(Store(own, {}, Literal(own->scalar, 0, 0)));
    out.push_back(ForLanes(lane, lanes_, lanes_,
                           {Store(own, {}, Load(array_, Moved(first, Size::Index(lane))))}));
    return own;
  }

  Stmt Shuffle(const Size& begin, const Size& end, Block body) {
    Stmt shuffle = ForLanes(next_var_++, end, width_, std::move(body));
    shuffle.loop.begin = begin;
    shuffle.loop.info.associative = true;
    return shuffle;
  }

  BufferRef array_;
  int64_t width_;  // how many lanes its loops have
  Position& position_;
  VarId& next_var_;
  std::optional<Owner> owner_;
  int64_t lanes_ = 0;  // the trips of its loops
  Axes warps_;         // of the loops around its accesses
  ExprMap<BufferRef> rows_;
};

// `levels` are the lanes that loops in the block can still share.
void ShuffleIn(Block& block, std::span<const int64_t> levels, Position& position, VarId& next_var) {
  if (levels.empty()) return;
  int64_t width = 1;
  for (const int64_t lanes : levels) width *= lanes;
  std::vector<BufferRef> arrays;
  for (Stmt& stmt : block) {
    if (stmt.is(Stmt::Kind::kDeclare) && !stmt.buffer->shape.empty() &&
        stmt.buffer->space != Space::kLocal && stmt.buffer->tile == Buffer::Tile::kNone) {
      arrays.push_back(stmt.buffer);
    }
    const auto inner = levels.subspan(IsSpreadOver(stmt, LoopKind::kLane) ? 1 : 0);
    position.Inside(stmt, [&] { ShuffleIn(stmt.body, inner, position, next_var); });
    ShuffleIn(stmt.otherwise, levels, position, next_var);
  }
  for (const BufferRef& array : arrays) {
    const bool out_of_reach = AnyStmt(block, [&](const Stmt& x) {
      const auto looks_up = [&](const ExprNode& node) {
        return node.buffer == array && (node.op == Op::kLookup || IsByWholeWarp(x));
      };
      const auto uses = [&](const Stmt& y) { return y.value && AnyNode(y.value, looks_up); };
      return IsByWholeWarp(x) ? AnyStmt(x.body, uses) : uses(x);
    });
    ArrayInLanes rewriter(array, width, position, next_var);
    if (!out_of_reach && rewriter.Qualifies(block)) rewriter.Rewrite(block);
  }
}

}  // namespace

void UseShuffles(Kernel& kernel, VarId& next_var) {
  Position position(kernel.facts);
  const auto levels = std::span(kernel.lanes).first((kernel.axes & kLaneAxes).count());
  ShuffleIn(kernel.body, levels, position, next_var);
}

}  // namespace sketchsat::ir::gpu
