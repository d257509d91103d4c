#include <utility>

#include "absl/container/flat_hash_set.h"
#include "sketchsat/codegen/ir/lanes.h"
#include "sketchsat/codegen/passes/passes.h"
#include "sketchsat/cost/any_machine.h"
#include "sketchsat/lang/primitives.h"

namespace sketchsat::ir {
namespace {

// So few values are combined as scalars, and more than the most are no vector loop's.
constexpr int64_t kScalarParts = 4;
constexpr int64_t kMostParts = 256;

// The element at `index` in the row that `load` reads from.
Expr InRow(const ExprNode& load, const Size& index) {
  std::vector<Size> indices = load.indices;
  indices.back() = index;
  return Load(load.buffer, std::move(indices));
}

// The elements of that row as one value.
Expr ByHalves(Op op, const ExprNode& load) {
  std::vector<Expr> parts;
  for (int64_t i = 0; i < load.buffer->shape.back().constant_part(); ++i) {
    parts.push_back(InRow(load, i));
  }
  return CombinedByHalves(op, std::move(parts));
}

class LaneCombiner {
 public:
  explicit LaneCombiner(Function& function) : lane_(function.next_var++) { Visit(function.body); }

 private:
  void Visit(Block& block) {
    for (Stmt& stmt : std::exchange(block, {})) {
      if (stmt.is_loop(LoopKind::kVec)) {
        for (const Stmt& simple : stmt.body) in_vectors_.insert(simple.buffer);
      } else if (CombinesRow(stmt)) {
        Stmt store = std::move(stmt.body[0]);
        const ExprNode& step = *store.value;
        store.value =
            Operation(step.op, step.type, {step.args[0], Halved(step.op, step.args[1], block)});
        stmt = std::move(store);
      } else if (stmt.is_simple()) {
        stmt.value = WithTreesHalved(stmt.value, block);
      } else {
        Visit(stmt.body);
        Visit(stmt.otherwise);
      }
      block.push_back(std::move(stmt));
    }
  }

  // Whether it is a load from a row of partial results that are worth keeping in vectors.
  bool IsPartialResult(const ExprNode& load) const {
    if (load.op != Op::kAt || load.indices.empty() || !in_vectors_.contains(load.buffer))
      return false;
    const int64_t count = load.buffer->shape.back().constant().value_or(0);
    return load.buffer->role == Buffer::Role::kAccumulator && count > kScalarParts &&
           count <= kMostParts && count % 2 == 0 && load.type != Scalar::kBool;
  }

  // Whether it is a loop that ends a reduction, by combining such a row into a scalar.
  bool CombinesRow(const Stmt& stmt) const {
    const Loop& loop = stmt.loop;
    if (!loop.info.auxiliary || !loop.info.associative || stmt.body.size() != 1) return false;
    const Stmt& store = stmt.body[0];
    if (!store.is(Stmt::Kind::kStore) || !store.indices.empty() || !Commutes(store.value->op))
      return false;
    const Expr& part = store.value->args[1];
    return Equal(store.value->args[0], Load(store.buffer)) && IsPartialResult(*part) &&
           loop.begin == 0 && loop.end == part->buffer->shape.back() &&
           part->indices.back() == Size::Index(loop.var) && !Mentions(InRow(*part, 0), loop.var);
  }

  // Short loops have been unrolled to what ByHalves gives.
  Expr WithTreesHalved(const Expr& expr, Block& out) {
    Expr first = expr;
    while (Commutes(expr->op) && first->op == expr->op) first = first->args[0];
    if (first != expr && IsPartialResult(*first) && Equal(expr, ByHalves(expr->op, *first))) {
      return Halved(expr->op, first, out);
    }
    size_t arg = 0;
    return MapArgs(expr, [&](const Expr& part) {
      return IsLazy(*expr, arg++) ? part : WithTreesHalved(part, out);
    });
  }

  // The same value as ByHalves, from loops that are appended to `out`.
  Expr Halved(Op op, Expr row, Block& out) const {
    const Scalar type = row->type;
    const Size lane = Size::Index(lane_);
    int64_t count = row->buffer->shape.back().constant_part();
    const auto fill = [&](Expr value) {
      const BufferRef parts = MakeBuffer(
          {.role = Buffer::Role::kAccumulator, .name = "parts", .scalar = type, .shape = {count}});
      out.push_back(Declare(parts));
      out.push_back(For({.var = lane_, .end = count, .trips = count, .info = {LoopKind::kVec}},
                        {Store(parts, {lane}, std::move(value))}));
      row = Load(parts, {0});
    };
    // An accumulator that is read in pieces of a vector does not stay in registers.
    if (count * ScalarBytes(type) % (int64_t{2} * kAnyMachine.widest_vector_bytes()) != 0) {
      fill(InRow(*row, lane));
    }
    while (count > kScalarParts && count % 2 == 0) {
      count /= 2;
      fill(Operation(op, type, {InRow(*row, lane), InRow(*row, lane + count)}));
    }
    return ByHalves(op, *row);
  }

  VarId lane_;
  absl::flat_hash_set<BufferRef> in_vectors_;  // what the kVec loops so far have written
};

}  // namespace

void CombineLanes(Function& function) { const LaneCombiner combiner(function); }

}  // namespace sketchsat::ir
